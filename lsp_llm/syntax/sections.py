"""A file as the stretches that make sense on their own: its functions, and what is between."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from lsp_llm.syntax.definitions import Definition, outside_functions
from lsp_llm.syntax.outline import Outline
from lsp_llm.text.lines import line_before, whole_lines
from lsp_llm.text.snapshot import Span

_PARAGRAPH = re.compile(r"\S(?:.|\n(?![ \t]*\n)){0,1500}.*")


class FileSection(NamedTuple):
    """Whole lines: a definition with the comments above it, or a paragraph of other text."""

    span: Span
    definition: Definition | None = None


def sections(structure: Outline, text: str) -> list[FileSection]:
    """In order, without the imports. A type's section ends where its first method starts.

    The text has `\\n` line ends.
    """
    above = {
        line_end + 1: each.start - len(margin)
        for each in structure.comments
        if not (margin := line_before(text, each.start)).strip()
        and (line_end := text.find("\n", each.end - 1)) >= 0
    }

    def start_of(definition: Definition) -> int:
        start = definition.span.start - len(line_before(text, definition.span.start))
        while start in above:
            start = above[start]
        return start

    starts = {start_of(each): each for each in outside_functions(structure.definitions)}
    imports = sorted(structure.imports)
    found: list[FileSection] = []
    for start, following in pairwise([*sorted({0, *starts}), len(text)]):
        if definition := starts.get(start):
            end = min(definition.span.end, following)
            found.append(FileSection(whole_lines(text, Span(start, end)), definition))
            start = found[-1].span.end
        found += _paragraphs(text, Span(start, following), imports)
    return found


def _paragraphs(text: str, span: Span, imports: list[Span]) -> Iterator[FileSection]:
    for found in _PARAGRAPH.finditer(text, *span):
        above = bisect_right(imports, found.start(), key=lambda each: each.start)
        if not above or imports[above - 1].end <= found.start():
            yield FileSection(whole_lines(text, Span(*found.span())))
