"""Definitions as their users need to see them: headers and fields, without bodies or comments."""

import textwrap
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lsp_llm.syntax.definitions import Definition, outside_functions
from lsp_llm.syntax.languages import Language
from lsp_llm.syntax.outline import Outline, outline_of
from lsp_llm.text.lines import line_before
from lsp_llm.text.snapshot import Span

LONGEST = 480


class Declaration(NamedTuple):
    """A definition that is not local to a function."""

    name: Span
    span: Span
    is_type: bool
    inherits: bool


class Skeleton(NamedTuple):
    """What an index needs of a text's outline, as offsets alone."""

    starts: Sequence[int] = ()
    """Of every definition, the local ones too."""
    declarations: Sequence[Declaration] = ()
    omitted: Sequence[Span] = ()

    def summary_of(self, declaration: Declaration, text: str) -> str:
        """In whole lines."""
        return _summary(text, declaration.span, self.omitted)


def skeleton_of(language: Language, text: str, pause: Callable[[], None]) -> Skeleton:
    outline = outline_of(language, text, pause)
    declarations = []
    for each in outside_functions(outline.definitions):
        start = text.index(each.name, each.span.start)
        name = Span(start, start + len(each.name))
        declarations.append(Declaration(name, each.span, each.kind == "class", each.inherits))
    starts = [each.span.start for each in outline.definitions]
    return Skeleton(starts, declarations, _omitted(outline, text))


def summary_of(definition: Definition, outline: Outline, text: str) -> str:
    return _summary(text, definition.span, _omitted(outline, text))


def _omitted(outline: Outline, text: str) -> list[Span]:
    bodies = [each.body for each in outline.definitions if each.body and each.kind == "function"]
    docstrings = [span for span in outline.strings if _stands_alone(span, text)]
    return sorted(bodies + outline.comments + docstrings)


def _stands_alone(span: Span, text: str) -> bool:
    return text[span.end : span.end + 1] == "\n" and text.startswith(('"""', "'''"), span.start)


def _summary(text: str, span: Span, omitted: Sequence[Span]) -> str:
    margin = line_before(text[max(span.start - LONGEST, 0) : span.start], LONGEST)
    kept, position = "" if margin.strip() else margin, span.start
    index = bisect_left(omitted, (span.start, 0))
    while index < len(omitted) and omitted[index].start < span.end and len(kept) < 2 * LONGEST:
        kept += text[position : omitted[index].start]
        position = omitted[index].end
        index = bisect_left(omitted, (position, 0), index + 1)
    kept += text[position : min(span.end, position + 2 * LONGEST)]
    lines = "".join(f"{line.rstrip()}\n" for line in kept.split("\n") if line.strip())
    lines = textwrap.dedent(lines)
    return lines[: lines.rfind("\n", 0, LONGEST) + 1]
