"""Just enough of each language to tell brackets from the text of strings and comments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from lsp_llm.text.snapshot import Snapshot

CLOSER_OF = {"(": ")", "[": "]", "{": "}"}
CLOSERS = (")", "]", "}")
DEFINITION = re.compile(
    r"^[ \t]*(?:(?:async|export|default|pub)[ \t]+)*"
    r"(?:(?:def|class|function|fn|func|impl|interface)[ \t]+[\w(]+[(:<]?|@\w)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Span:
    """A kind of string or comment. One that `end`s with a line end is a line comment."""

    start: str
    end: str
    multiline: bool = False


@dataclass(frozen=True)
class Syntax:
    spans: tuple[Span, ...]
    literal: str = r"'(?:\\.|[^\\'\n])'"
    """Matches what is skipped whole: characters, or regular expressions."""
    prose: bool = False


_DOUBLE, _SINGLE, _BACKTICK = Span('"', '"'), Span("'", "'"), Span("`", "`", True)
_TRIPLE = (Span('"""', '"""', True), Span("'''", "'''", True))
BLOCK_COMMENT = Span("/*", "*/", True)
_SLASHES = (Span("//", "\n"), BLOCK_COMMENT)
_REGEX = r"(?:(?<=[(,=:!])|(?<=[,=:&|] ))/(?![/*>])(?:\\.|[^\\/\n]){1,200}/"
_FAMILIES = {
    "python py pyi toml ruby rb shellscript sh bash zsh yaml yml r perl pl elixir ex exs julia jl "
    "make makefile dockerfile cmake": Syntax((*_TRIPLE, _DOUBLE, _SINGLE, Span("#", "\n"))),
    "javascript javascriptreact typescript typescriptreact js jsx mjs cjs ts tsx mts cts vue "
    "svelte php dart groovy css scss": Syntax((_DOUBLE, _SINGLE, _BACKTICK, *_SLASHES), _REGEX),
    "go c h cpp cc hpp rust rs java kotlin kt csharp cs swift scala zig json jsonc": Syntax(
        (_TRIPLE[0], _DOUBLE, _BACKTICK, *_SLASHES)
    ),
    "lua sql": Syntax((_DOUBLE, _SINGLE, Span("--", "\n"))),
    "haskell hs elm": Syntax((_DOUBLE, Span("--", "\n"))),
    "lisp elisp el clojure clj scheme scm": Syntax((_DOUBLE, Span(";", "\n"))),
    "markdown md mdx rmd quarto qmd restructuredtext rst txt": Syntax((_DOUBLE,), prose=True),
}
_BY_NAME = {name: syntax for names, syntax in _FAMILIES.items() for name in names.split()}
_UNKNOWN = Syntax((_DOUBLE, _SINGLE))


def syntax_of(snapshot: Snapshot) -> Syntax:
    name = (snapshot.path or PurePosixPath(snapshot.uri)).name.lower()
    return _BY_NAME.get(snapshot.language) or _BY_NAME.get(name.rpartition(".")[2], _UNKNOWN)


def scan(text: str, syntax: Syntax, inside: Span | None) -> Iterator[tuple[int, str, Span | None]]:
    """Yields the brackets, line ends and edges of spans: offset, text, and the span open after."""
    code, position = _code_pattern(syntax), 0
    spans = {span.start: span for span in syntax.spans}
    while match := (_span_pattern(inside) if inside else code).search(text, position):
        position, mark = match.end(), match[0]
        if match.lastgroup == "skipped":
            continue
        if inside is None:
            inside = spans.get(mark)
        elif mark != "\n" or not inside.multiline:
            inside = None
        yield match.start(), mark, inside


def span_after(text: str, syntax: Syntax, inside: Span | None) -> Span | None:
    marks = list(scan(text, syntax, inside))
    return marks[-1][2] if marks else inside


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


@cache
def _code_pattern(syntax: Syntax) -> re.Pattern[str]:
    starts = "|".join(re.escape(span.start) for span in syntax.spans)
    first = re.escape("".join(span.start[0] for span in syntax.spans))
    apostrophe = r"(?<=\w\w)(?<!\b[rbf][rbf])'(?=\w)"
    # The lookahead only saves time: most characters fail it at once.
    return re.compile(
        rf"(?=[][(){{}}\n'/{first}])"
        rf"(?:(?P<skipped>{syntax.literal}|{apostrophe})|{starts}|[][(){{}}\n])"
    )


@cache
def _span_pattern(span: Span) -> re.Pattern[str]:
    return re.compile(rf"(?P<skipped>\\.)|{re.escape(span.end)}|\n")
