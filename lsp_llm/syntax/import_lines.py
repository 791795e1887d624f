"""Takes the imports out of a piece of code, and adds to a file those that it lacks."""

import re
from collections.abc import Iterable, Iterator

from lsp_llm.syntax import imports
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.embedded import preamble_end
from lsp_llm.syntax.languages import Language
from lsp_llm.syntax.outline import outline_of
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Span

_REQUIRE = r"""(?:const|let|var|local) [\w{}:, ]+= require\(? ?["'][^"'\n]+["']\)?(?:\.\w+)*;?"""
_NOT_IN_THE_OUTLINE = {
    "python": r"from __future__ import .+",
    "js": _REQUIRE,
    "lua": _REQUIRE,
    "ruby": r"require(?:_relative)? \S+",
    "php": r"use [\w\\]+(?: as \w+)?;",
}
_WITHOUT_A_GRAMMAR = r"@?import [^\s(]\S*(?: as \w+)?"
_ANY = re.compile("import|include|require|using|use ")
_SORTED = re.compile(r"import |from |use (?!\S*\\)")
"""The statements that `imports.adding` knows the place of."""
_HEADING = re.compile(r"""(?:\s*(?:package [\w.]+;?|namespace \S+;|["']use strict["'];?)\n)*""")
_LISTS = (
    re.compile(r"(from \S+ import )\(?([\w\s,]+)\)?()"),
    re.compile(r"(import \{ ?)([\w\s,]+?),?( ?\} from .*)"),
)


def import_spans(language: Language, text: str) -> list[Span]:
    """The imports that stand at the margin, each without its line end."""
    if not _ANY.search(text):
        return []
    structure = outline_of(language, text)
    spans = {Span(s.start, s.start + len(s.of(text).rstrip())) for s in structure.imports}
    shape = _NOT_IN_THE_OUTLINE.get(language.lineage) if language.grammar else _WITHOUT_A_GRAMMAR
    if shape and not language.prose:
        lines = (Span(*found.span()) for found in re.finditer(rf"(?m)^{shape}$", text))
        quoted = [*structure.strings, *structure.comments]
        spans |= {line for line in lines if not any(a < line.start < z for a, z in quoted)}
    return sorted(each for each in spans if text[each.start - 1 : each.start] in "\n")


def without_imports(language: Language, code: str) -> tuple[str, list[str]]:
    """The code that is left, and the imports."""
    spans = import_spans(language, code)
    statements = [span.of(code) for span in spans]
    for span in reversed(spans):
        code = code[: span.start] + code[span.end :].partition("\n")[2]
    return code.strip("\n"), statements


def with_imports(language: Language, text: str, statements: Iterable[str]) -> str:
    """Line ends are `\\n`."""
    present = None
    for statement in (each for whole in statements for each in _one_by_one(language, whole)):
        present = present or import_spans(language, text)
        if not any(_names(statement) <= _names(span.of(text)) for span in present):
            text, present = _adding(language, text, statement, present).applied_to(text), None
    return text


def _adding(language: Language, text: str, statement: str, present: list[Span]) -> Edit:
    if language.grammar and _SORTED.match(statement) and language.name != "php":
        edit = imports.adding(Code(language, text), statement)
        # After a syntax error, an inner import can pass for one of the file's.
        if not present or edit.start <= text.find("\n", present[-1].end) or len(text) == edit.start:
            return edit
    if present:
        return Edit(present[-1].end, "", f"\n{statement}")
    heading = _HEADING.match(text, preamble_end(text))
    start = heading.end() if heading else 0
    return Edit(
        start, "", f"\n{statement}\n" if text.startswith("\n", start) else f"{statement}\n\n"
    )


def _one_by_one(language: Language, statement: str) -> Iterator[str]:
    """So that a name which the file has already is not imported again."""
    if language.name == "go":
        specs = re.findall(r'(?:[\w.]+ )?"[^"\n]+"', statement.removeprefix("import"))
        yield from (f"import {spec}" for spec in specs)
    elif found := next(filter(None, (each.fullmatch(statement) for each in _LISTS)), None):
        names = filter(None, map(str.strip, found[2].split(",")))
        yield from (found[1] + name + found[3] for name in names)
    else:
        yield statement


def _names(statement: str) -> set[str]:
    return set(re.findall(r"\w+", statement)) - {"const", "let", "var"}
