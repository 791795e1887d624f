"""The code that an action works on."""

import re

from lsp_llm.syntax.outline import outline
from lsp_llm.text.lines import whole_lines
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import LINE_END, unix_lines

_NOT_BLANK = re.compile(r"[^\s\ufeff]")
_TOP_LEVEL = re.compile(r"\n\r?\n(?=[^\s)\]}])")
REACH = 50_000
MOST_LINES_TO_FIX = 40
"""The more a model must copy, the longer it takes and the more it gets wrong."""


def surroundings(text: str, span: Span, reach: int = REACH) -> Span:
    """As much around a span as is worth parsing: all of a text, unless it is very large.

    It runs from one top-level statement to another if it can, and so starts outside any string.
    """
    if len(text) <= 4 * reach:
        return Span(0, len(text))
    start, end = max(span.start - reach, 0), min(span.end + reach, len(text))
    for boundary in (_TOP_LEVEL, LINE_END):
        if (
            start
            and (first := boundary.search(text, start, span.start + 1))
            and first.end() <= span.start
        ):
            start = first.end()
            break
    last = _TOP_LEVEL.search(text, span.end + reach // 2, end)
    return Span(start, last.end() if last else end)


def code_at(snapshot: Snapshot, selected: Span, *, whole: bool = False) -> Span:
    """What a selection stands for: its lines, or if it is a cursor, the block around that.

    Part of one line stands for itself, or with `whole`, for its block.
    """
    chosen, lines = selected.of(snapshot.text).strip(), whole_lines(snapshot.text, selected)
    if len(chosen) > 1:
        if LINE_END.search(chosen) or chosen == lines.of(snapshot.text).strip():
            return lines
        if not whole:
            return selected
    return enclosing_block(snapshot, selected.start)


def enclosing_block(snapshot: Snapshot, offset: int, *, outermost: bool = False) -> Span:
    """The innermost definition around `offset`, or else the top-level statement there."""
    text, structure = snapshot.text, outline(snapshot)
    line = whole_lines(text, Span(offset, offset))
    here = code_from(line.start, text, structure.comments)
    around = [
        each.span for each in structure.definitions if each.span.start <= here < each.span.end
    ]
    statements = structure.statements_at(here)[-1:]
    if outermost:
        around = [*around[:1], *statements]
        found = around and [Span(min(s.start for s in around), max(s.end for s in around))]
    else:
        found = around[-1:] or statements
    block = whole_lines(text, found[0] if found else line)
    # Blank lines between two blocks belong to neither.
    if not line.of(text).strip() and not block.start < offset < block.end:
        return Span(offset, offset)
    return block


def block_to_fix(snapshot: Snapshot, fault: Span) -> Span:
    """The function that has a fault. Of a long one, the largest statement that is short enough."""
    text = snapshot.text
    lines = whole_lines(text, fault)
    block = enclosing_block(snapshot, lines.start)
    structure = outline(snapshot)
    inner = structure.statements_at(code_from(lines.start, text, structure.comments))
    for span in (block, *(whole_lines(text, each) for each in reversed(inner))):
        is_short = unix_lines(span.of(text)).count("\n") < MOST_LINES_TO_FIX
        if is_short and block.start <= span.start <= lines.start < span.end:
            return Span(span.start, max(span.end, lines.end))
    # A fault past the last line, such as a missing closer, belongs to the code before it.
    if not lines.of(text).strip() and (before := text[: lines.start].rstrip()):
        return block_to_fix(snapshot, Span(len(before) - 1, len(before)))
    return lines


def code_from(offset: int, text: str, comments: list[Span]) -> int:
    """The next character of code: a comment belongs to what follows it."""
    ends = dict(comments)
    while (found := _NOT_BLANK.search(text, offset)) and found.start() in ends:
        offset = ends[found.start()]
    return found.start() if found else offset
