"""Text as words and marks, which is all that comparing two edits needs to know of a language."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lsp_llm.text.edit import Edit
from lsp_llm.text.strings import shared_ends

OPENERS, CLOSERS, QUOTES = ("(", "[", "{"), (")", "]", "}"), ('"', "'", "`")

_TOKEN = re.compile(r"\w+|[=!]==?|[<>:+|-]=|[-=]>|::|&&|\|\||\.\.\.|\n|\S")
_TOKEN_OR_BLANK = re.compile(rf"{_TOKEN.pattern}|[^\S\n]+")


class Tokens(NamedTuple):
    """The tokens of a stretch of text, and where each starts. A line end is one; blanks are not."""

    texts: tuple[str, ...]
    starts: tuple[int, ...]

    def end(self, index: int) -> int:
        return self.starts[index] + len(self.texts[index])


def tokens_of(text: str, start: int = 0, end: int | None = None) -> Tokens:
    found = list(_TOKEN.finditer(text, start, len(text) if end is None else end))
    return Tokens(tuple([each[0] for each in found]), tuple([each.start() for each in found]))


def is_word(token: str) -> bool:
    return token[:1].isalnum() or token[:1] == "_"


def is_name(token: str) -> bool:
    return token.isidentifier()


def depth_change(tokens: Sequence[str]) -> int:
    return sum((token in OPENERS) - (token in CLOSERS) for token in tokens)


def is_balanced(tokens: Sequence[str]) -> bool:
    """Whether every bracket and quote has its partner among the tokens."""
    depth = 0
    for token in tokens:
        if (depth := depth + (token in OPENERS) - (token in CLOSERS)) < 0:
            return False
    return depth == 0 and not any(tokens.count(quote) % 2 for quote in QUOTES)


def group_end(tokens: Sequence[str], index: int) -> int:
    """The index after the token, or after the bracket or string that it opens."""
    if tokens[index] in QUOTES:
        for at in range(index + 1, len(tokens)):
            if tokens[at] == tokens[index] and tokens[at - 1] != "\\":
                return at + 1
    elif tokens[index] in OPENERS:
        depth = 0
        for at in range(index, len(tokens)):
            if not (depth := depth + (tokens[at] in OPENERS) - (tokens[at] in CLOSERS)):
                return at + 1
    return index + 1


def smallest(edit: Edit) -> Edit:
    """Without the whole tokens that stay the same at its ends."""
    old, new = _TOKEN_OR_BLANK.findall(edit.old), _TOKEN_OR_BLANK.findall(edit.new)
    head, tail = shared_ends(old, new)
    gone, come = ("".join(tokens[head : len(tokens) - tail]) for tokens in (old, new))
    return Edit(edit.start + sum(map(len, old[:head])), gone, come)
