"""Tokens and delimiters as Pygments sees them, for the languages that have no grammar here."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, Literal, NamedTuple

from lsp_llm.syntax import delimiters
from lsp_llm.syntax.delimiters import Delimiter
from lsp_llm.syntax.languages import UNKNOWN, Language
from lsp_llm.syntax.limits import TimeBudget

if TYPE_CHECKING:
    from pygments.lexer import Lexer

Role = Literal["code", "string", "comment", "atom", "tag", "keyword", "function", "class", "error"]

_SECONDS_PER_CHARACTER = 30e-6
_PIECES_BETWEEN_CHECKS = 8
_PERL_HEREDOC = re.compile(r"""(?<=[ (])<<~?["']?([A-Za-z_]\w*)""")

# The first that a token's type starts with counts.
_ROLES: dict[str, Role] = {
    "Comment.Preproc": "code",
    "Comment": "comment",
    "Literal.String.Interpol": "code",
    "Literal.String.Char": "atom",
    "Literal.String.Symbol": "atom",
    "Literal.String": "string",
    "Keyword.Constant": "code",
    "Keyword.Type": "code",
    "Keyword": "keyword",
    "Operator.Word": "keyword",
    "Name.Tag": "tag",
    "Name.Function": "function",
    "Name.Class": "class",
    "Error": "error",
}


class Token(NamedTuple):
    """A stretch of text, and the part that it plays."""

    role: Role
    start: int
    end: int


def tokens_of(language: Language, text: str) -> Iterator[Token]:
    """A text's tokens, as Pygments reads them.

    Neighbours of one role are joined, since lexers cut a string or a comment into pieces.
    """
    start = 0
    pieces = _pieces(_lexer(language), text.replace("\r", "\n") + "\n")
    for role, run in groupby(pieces, key=lambda piece: _role(piece[1], piece[2])):
        end = start + sum(len(value) for _, _, value in run)
        yield Token(role, start, min(end, len(text)))
        start = end


def _pieces(lexer: "Lexer", text: str) -> Iterator[tuple[int, object, str]]:
    """Some texts make a lexer search all the rest at each step. Then the rest is plain code."""
    budget, offset = TimeBudget(_SECONDS_PER_CHARACTER), 0
    for count, piece in enumerate(lexer.get_tokens_unprocessed(text), 1):
        if count % _PIECES_BETWEEN_CHECKS == 0 and budget.is_spent_at(offset):
            yield offset, None, text[offset:]
            return
        yield piece
        offset += len(piece[2])


def is_keyword(tokens: Iterable[Token], offset: int) -> bool:
    return any(role == "keyword" and start <= offset < end for role, start, end in tokens)


def delimiters_of(language: Language, text: str, tokens: Iterable[Token]) -> list[Delimiter]:
    """A text's delimiters, in order.

    A string that has code inside it comes from the lexer in several runs.
    """
    found: list[Delimiter] = []
    opened: list[Delimiter] = []

    def add(*new: Delimiter | None) -> None:
        for delimiter in filter(None, new):
            found.append(delimiter)
            if delimiter.opens:
                opened.append(delimiter)
            else:
                delimiters.take_opener(opened, delimiter)

    for role, start, end in tokens:
        if found and end <= found[-1].start:
            continue
        if role == "comment":
            add(*_comments(text, start, end))
        elif role == "string":
            start, end = _trimmed(text, start, end)
            if not (opened and opened[-1].kind == "string") and text[start:end] not in "([{":
                add(delimiters.string_opener(text, start, end))
            if opened and opened[-1].kind == "string":
                add(delimiters.string_closer(text, opened[-1], start, end))
        elif role == "error" and text[start] in "\"'`" and not language.prose:
            opener = delimiters.string_opener(text, start, end)
            add(opener, opener and delimiters.implied_end(text, opener))
        elif role == "tag":
            add(*_tags(text, start, end))
        elif role == "code" and (heredoc := _unended_heredoc(language, text, start, end)):
            add(*delimiters.brackets_in(text, start, heredoc.start))
            add(heredoc, delimiters.implied_end(text, heredoc))
        elif role != "atom":
            add(*delimiters.brackets_in(text, start, end))
    return found


def _unended_heredoc(language: Language, text: str, start: int, end: int) -> Delimiter | None:
    """Perl's lexer reads one as code until its last line is there."""
    at = text.find("<<", start, end) if language.name == "perl" else -1
    found = _PERL_HEREDOC.match(text, at) if at >= 0 else None
    return Delimiter(*found.span(), "string", found[1], opens=True) if found else None


def _comments(text: str, start: int, end: int) -> tuple[Delimiter, Delimiter]:
    return delimiters.comment_ends(text, *_trimmed(text, start, end))


def _tags(text: str, start: int, end: int) -> Iterator[Delimiter | None]:
    """Some lexers count the `<` to the tag's name, and others leave it before."""
    first = max(start - (2 if text.endswith("</", 0, start) else 1), 0)
    return (delimiters.tag_at(text, at) for at in range(first, end) if text[at] == "<")


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    run = text[start:end]
    return end - len(run.lstrip()), start + len(run.rstrip("\r\n"))


def _role(kind: object, value: str) -> Role:
    role = _role_of_type(kind)
    # TeX's `\(` and Lisp's `\)` are one word each.
    return "atom" if role == "code" and len(value) == 2 and value[0] == "\\" else role


@cache
def _role_of_type(kind: object) -> Role:
    name = str(kind).removeprefix("Token.")
    return next((role for start, role in _ROLES.items() if name.startswith(start)), "code")


@cache
def _lexer(language: Language) -> "Lexer":
    from pygments.lexers import get_lexer_by_name

    # Most languages write their strings and brackets as C does.
    name = "c" if language is UNKNOWN else language.name
    return get_lexer_by_name(name, handlecodeblocks=False)
