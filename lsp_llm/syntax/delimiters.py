"""Whatever comes in pairs: brackets, tags, and the two ends of a string or a comment."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

Kind = Literal["bracket", "string", "comment", "tag"]

CLOSER_OF = {"(": ")", "[": "]", "{": "}", "<": ">"}
CLOSING_BRACKETS = (")", "]", "}")
BLOCK_COMMENTS = {
    "/*": "*/",
    "<!--": "-->",
    "--[[": "]]",
    "(*": "*)",
    "{-": "-}",
    "#|": "|#",
    "#=": "=#",
    "<#": "#>",
    "=begin": "=end",
}

_ENDLESS_ELEMENTS = frozenset(
    ("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr")
)
_BRACKET = re.compile(r"[][(){}]")
_QUOTE = re.compile(
    r"""[A-Za-z@$:8]{0,3}(?P<hashes>#*)(?P<quote>"{3}|'{3}|`{3}|["'`])"""
    r"|\[(?P<level>=*)\[|(?:%[a-zA-Z]?(?=\W))?(?P<other>\$\$|[/$(\[{<|!])"
)
_TAG = re.compile(r"<(/?)([\w:.-]*)(?:\s[^<]*)?(?<!/)>")


class Delimiter(NamedTuple):
    """One end of a pair. An end that is only implied, as a line comment's is, has no width."""

    start: int
    end: int
    kind: Kind
    closer: str
    """The text that ends the pair, by which its two ends know each other."""
    opens: bool

    @property
    def is_text(self) -> bool:
        """Whether the pair holds text, and not code."""
        return self.kind in ("string", "comment")

    @property
    def may_stay_open(self) -> bool:
        """Whether it starts one of HTML's elements that need no end."""
        return self.kind == "tag" and self.closer[2:-1].lower() in _ENDLESS_ELEMENTS

    def shifted(self, by: int) -> "Delimiter":
        return self._replace(start=self.start + by, end=self.end + by)


def take_opener(opened: list[Delimiter], closing: Delimiter) -> Delimiter | None:
    """Removes the opener that `closing` pairs with, and the tags inside it that need no end."""
    for index in reversed(range(len(opened))):
        if opened[index].closer == closing.closer:
            opener = opened[index]
            opened[index:] = [inner for inner in opened[index + 1 :] if inner.kind != "tag"]
            return opener
        if opened[index].kind == closing.kind == "bracket":
            break
    return None


def left_open(delimiters: Iterable[Delimiter]) -> list[Delimiter]:
    """The openers that nothing among `delimiters` closes, the outermost first."""
    opened: list[Delimiter] = []
    for delimiter in delimiters:
        if delimiter.opens:
            opened.append(delimiter)
        else:
            take_opener(opened, delimiter)
    return opened


def brackets_in(text: str, start: int, end: int) -> Iterator[Delimiter]:
    """The brackets in a stretch that a parser has found to be code."""
    for found in _BRACKET.finditer(text, start, end):
        mark = found[0]
        yield Delimiter(*found.span(), "bracket", CLOSER_OF.get(mark, mark), mark in CLOSER_OF)


def string_opener(text: str, start: int, end: int) -> Delimiter | None:
    """How a literal begins. None for one without quotes, such as a Lisp character."""
    if not (found := _QUOTE.match(text, start, end)):
        return None
    if found["quote"]:
        closer = found["quote"] + found["hashes"]
    elif found["other"]:
        closer = CLOSER_OF.get(found["other"], found["other"])
    else:
        closer = f"]{found['level']}]"
    return Delimiter(start, found.end(), "string", closer, opens=True)


def string_closer(text: str, opener: Delimiter, start: int, end: int) -> Delimiter | None:
    """The end of the opener's literal, if the stretch finishes with it and perhaps some flags."""
    at = text.rfind(opener.closer, max(start, opener.end), end)
    beyond = at + len(opener.closer)
    if at < 0 or not (beyond == end or (opener.closer == "/" and text[beyond:end].isalpha())):
        return None
    return Delimiter(at, beyond, "string", opener.closer, opens=False)


def implied_end(text: str, opener: Delimiter) -> Delimiter:
    """Where a string ends that was never closed: with its line, unless it is made for several."""
    is_verbatim = "@" in text[opener.start : opener.end]
    end = text.find("\n", opener.end) if opener.closer in ('"', "'") and not is_verbatim else -1
    end = len(text) if end < 0 else end
    return Delimiter(end, end, "string", opener.closer, opens=False)


def comment_ends(text: str, start: int, end: int) -> tuple[Delimiter, Delimiter]:
    """The two ends of a stretch that a parser has found to be a comment."""
    body = text[start:end].rstrip("\r\n")
    end = start + len(body)
    for opener, closer in BLOCK_COMMENTS.items():
        if body.startswith(opener) and body.endswith(closer):
            return (
                Delimiter(start, start + len(opener), "comment", closer, opens=True),
                Delimiter(end - len(closer), end, "comment", closer, opens=False),
            )
    return (
        Delimiter(start, start + 1, "comment", "\n", opens=True),
        Delimiter(end, end, "comment", "\n", opens=False),
    )


def tag_at(text: str, start: int) -> Delimiter | None:
    """The start or end tag that begins here. None for one that closes itself."""
    found = _TAG.match(text, start)
    return found and Delimiter(start, found.end(), "tag", f"</{found[2]}>", opens=not found[1])
