"""How the same text is spelled between different quotes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lsp_llm.syntax.languages import Language
from lsp_llm.text.snapshot import Span

_LITERAL = re.compile(
    r"""(?P<prefix>(?<!\w)[A-Za-z]{1,2}|[$@]{1,2})?(?P<quote>\"{3}|'{3}|["'`])"""
    r"""(?P<content>(?:\\.|(?!(?P=quote))[^\\\n])*+)(?P=quote)"""
)
_DOLLAR = ("bash", "fish", "php", "perl", "kotlin", "groovy", "dart", "julia", "docker", "tcl")
_RAW_IN_SINGLE_QUOTES = ("bash", "toml", "yaml", "sql", "powershell")
_DOUBLES_SINGLE_QUOTES = ("yaml", "sql", "powershell")
_FIELD = {"%": re.compile(r"%[(sdvq]"), "{": re.compile(r"(?<![$#])\{\w*(?:[:!][^{}]*)?\}")}


class QuoteMarks(NamedTuple):
    """What a piece of text stands between. All is empty for a bare value."""

    prefix: str = ""
    quote: str = ""
    doubled: str = ""
    """The signs that a format string has to double."""


class StringLiteral(NamedTuple):
    prefix: str
    quote: str
    content: Span


def literals_in(text: str) -> Iterator[StringLiteral]:
    """Those that end on their line, by their shape alone: the text may be a few lines of a file."""
    for found in _LITERAL.finditer(text):
        yield StringLiteral(
            (found["prefix"] or "").lower(), found["quote"], Span(*found.span("content"))
        )


def quotes_at(language: Language, text: str, value: Span) -> QuoteMarks:
    """Those around a value, which may be spelled wrongly for them."""
    start = text.rfind("\n", 0, value.start) + 1
    line = text[start : value.start] + " " + text[value.end :].partition("\n")[0]
    for prefix, quote, content in literals_in(line):
        if content.start <= value.start - start < content.end:
            rest, after = content.of(line), line[content.end + len(quote) :]
            is_argument = after.lstrip().startswith((",", "%", ".format"))
            has_braces = "f" in prefix if language.name == "python" else "$" in prefix
            is_macro = language.name == "rust" and line[: content.start].endswith('!("')
            fields = [sign for sign, field in _FIELD.items() if is_argument and field.search(rest)]
            braces = "{}" if has_braces or is_macro or "{" in fields else ""
            return QuoteMarks(prefix, quote, braces + "%" * ("%" in fields))
    return QuoteMarks()


def respelled(language: Language, value: str, old: QuoteMarks, new: QuoteMarks) -> str | None:
    """A value that stood between some quotes, for others. None if they cannot hold it."""
    if old == new or re.fullmatch(r"[\w.+/=-]*", value):
        return value
    was, now = _escapes(language, old), _escapes(language, new)
    if not new.quote and re.search(r"[^\w.+/=@-]|^@", value):
        return None
    plain = {escaped: sign for sign, escaped in was.items() if escaped}
    pieces = re.findall(
        "|".join([*map(re.escape, plain), r"\\." if "\\" in was else ".", "."]), value
    )
    spelled = []
    for piece in pieces:
        if piece not in plain and len(piece) > 1:  # An escape such as \n, which keeps its meaning.
            spelled.append(piece if "\\" in now else None)
        else:
            sign = plain.get(piece, piece)
            spelled.append(now.get(sign, sign))
    return None if None in spelled else "".join(map(str, spelled))


def _escapes(language: Language, quotes: QuoteMarks) -> dict[str, str | None]:
    """Each sign that cannot stand as it is, and its spelling if it has one."""
    name, quote = language.name, quotes.quote[:1]
    found: dict[str, str | None] = {sign: sign * 2 for sign in quotes.doubled}
    if not quote:
        return found
    if "@" in quotes.prefix or (quote == "'" and name in _DOUBLES_SINGLE_QUOTES):
        return found | {quote: quote * 2}
    is_raw = "r" in quotes.prefix or (quote == "`" and name == "go")
    if is_raw or (quote == "'" and name in _RAW_IN_SINGLE_QUOTES) or name in ("html", "xml"):
        return found | {quote: None}
    signs = "\\" + quote
    if quote == "`" or (name in _DOLLAR and (quote == '"' or name == "dart")):
        signs += {"bash": "$`", "perl": "$@"}.get(name, "$")
    elif quote == '"' and name in ("ruby", "elixir", "crystal"):
        signs += "#"
    return found | {sign: "\\" + sign for sign in signs}
