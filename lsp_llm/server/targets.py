"""From the editor's selection and diagnostics to the code that an action works on."""

from dataclasses import replace

from lsprotocol import types as lsp

from lsp_llm.edit.actions import Target
from lsp_llm.edit.blocks import block_to_fix, enclosing_block
from lsp_llm.server.document import Document
from lsp_llm.server.session import Session
from lsp_llm.text.lines import whole_lines
from lsp_llm.text.snapshot import Span


def selection(document: Document, selected: lsp.Range) -> Span | None:
    span = document.span(selected)
    # In Helix the cursor is a selection of one character.
    return span if len(span.of(document.snapshot.text).strip()) > 1 else None


def target_at(
    session: Session,
    document: Document,
    selected: lsp.Range,
    diagnostics: tuple[str, ...],
    *,
    widen: bool = False,
) -> Target:
    """The code to act on. With `widen`, a selection within one line stands for its block."""
    snapshot = document.snapshot
    span = selection(document, selected)
    if span:
        lines = whole_lines(snapshot.text, span)
        chosen = snapshot.text[span.start : span.end].strip()
        within_line = "\n" not in chosen and chosen != snapshot.text[slice(*lines)].strip()
        if not within_line:
            span = lines
        elif widen:
            span = None
    span = span or enclosing_block(snapshot, document.offset(selected.start))
    return Target(snapshot, span, session.workspace.locate(snapshot)[1], diagnostics)


def narrowed_to_faults(target: Target, cursor: Span, faults: list[Span]) -> Target:
    """What Fix works on: the code that has the diagnostics, and no more than was selected."""
    snapshot, text = target.snapshot, target.snapshot.text
    lines = whole_lines(text, cursor)
    # Editors also send the diagnostics of the rest of the line, or of the whole screen.
    faults = [each for each in faults if each.start <= lines.end and lines.start <= each.end]
    blocks = [block_to_fix(snapshot, each) for each in faults or [cursor]]
    start, end = min(each.start for each in blocks), max(each.end for each in blocks)
    if cursor.of(text).strip() == lines.of(text).strip() and len(lines.of(text).strip()) > 1:
        span = Span(max(start, lines.start), min(end, lines.end))
        return replace(target, span=span if faults and span.of(text).strip() else lines)
    return replace(target, span=Span(start, end), faults=tuple(faults or [cursor]))
