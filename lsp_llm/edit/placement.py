"""Finds where a piece of code, such as a block from a chat, belongs in a file."""

import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

from lsp_llm.edit.blocks import enclosing_block
from lsp_llm.edit.code import extract_code, indent_like, margin
from lsp_llm.edit.proposal import Proposal, hull
from lsp_llm.edit.target import Target
from lsp_llm.errors import RequestError
from lsp_llm.syntax.definitions import Definition, outside_functions
from lsp_llm.syntax.outline import outline
from lsp_llm.text.lines import whole_lines
from lsp_llm.text.markdown import fenced
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import unix_lines

_Placing = Callable[[Target, str], Proposal]
_BLOCK = re.compile(r"^(?:```|~~~)", re.MULTILINE)
"""An indented fence, as in a docstring, is part of bare code."""


def applied(target: Target, answer: str, rewrite: _Placing, write: _Placing) -> Proposal:
    """The checked edit that puts an answer within the target or, if that is empty, in its file."""
    answer = answer if _BLOCK.search(answer) else fenced(answer)
    if not (code := extract_code(answer)):
        raise RequestError("The answer has no code to apply.")
    if target.code.strip():
        return rewrite(target, answer)
    snapshot, cursor = target.snapshot, target.span.start
    new = replace(snapshot, text=textwrap.dedent(code))
    defined = _outermost(new)
    pairs = [(old, each) for each in defined if (old := _namesake(each, snapshot, cursor))]
    if pairs and _is_only(new, defined) and len(pairs) == len(defined):
        span, code = _spliced(snapshot, new, pairs)
        return rewrite(replace(target, span=span), fenced(code))
    edits = []
    for edit in _attempts(target, answer, new, [old for old, _ in pairs], rewrite, write):
        if not edit.objection:
            return edit
        edits.append(edit)
    return edits[-1]


def _attempts(
    target: Target,
    answer: str,
    new: Snapshot,
    namesakes: list[Definition],
    rewrite: _Placing,
    write: _Placing,
) -> Iterator[Proposal]:
    """As a diff or a part of the whole file; then over its namesakes, or else as new code."""
    snapshot, text = target.snapshot, target.snapshot.text
    whole = whole_lines(text, Span(0, len(text)))
    if whole.of(text).strip():
        yield _narrowed(rewrite(replace(target, span=whole), answer))
    if namesakes:
        span = Span(min(e.span.start for e in namesakes), max(e.span.end for e in namesakes))
        code = fenced(_without_known_imports(new, snapshot))
        yield rewrite(replace(target, span=whole_lines(text, span)), code)
    elif _outermost(new):
        block = enclosing_block(snapshot, target.span.start, outermost=True)
        code = fenced(_without_known_imports(new, snapshot))
        yield write(replace(target, span=block), code)
    else:
        yield write(target, answer)


def _outermost(snapshot: Snapshot) -> list[Definition]:
    found: list[Definition] = []
    for each in outline(snapshot).definitions:
        if not found or each.span.start >= found[-1].span.end:
            found.append(each)
    return found


def _namesake(new: Definition, snapshot: Snapshot, cursor: int) -> Definition | None:
    """Of several, the nearest to the cursor. A method may come without its class."""
    known = outside_functions(outline(snapshot).definitions)
    named = [each for each in known if each.name == new.name and new.owner in ("", each.owner)]
    return min(named, key=lambda e: max(e.span.start - cursor, cursor - e.span.end), default=None)


def _is_only(new: Snapshot, defined: list[Definition]) -> bool:
    """Whether a text has nothing but these definitions."""
    ends = [0, *(offset for each in defined for offset in each.span), len(new.text)]
    return not any(new.text[start:end].strip() for start, end in list(pairwise(ends))[::2])


def _spliced(
    snapshot: Snapshot, new: Snapshot, pairs: list[tuple[Definition, Definition]]
) -> tuple[Span, str]:
    """The lines from the first old definition to the last, and those with each one replaced."""
    text = snapshot.text
    parts: list[str] = []
    places = sorted((whole_lines(text, old.span), each.span) for old, each in pairs)
    start = done = places[0][0].start
    for place, source in places:
        if place.start >= done:
            old = place.of(text)
            parts += text[done : place.start], indent_like(source.of(new.text), old, margin(old))
            done = place.end
    return Span(start, done), unix_lines("".join(parts))


def _without_known_imports(new: Snapshot, snapshot: Snapshot) -> str:
    known = {each.of(snapshot.text).strip() for each in outline(snapshot).imports}
    return "\n".join(line for line in new.text.split("\n") if line not in known)


def _narrowed(proposal: Proposal) -> Proposal:
    """To the lines that it changes."""
    if not (edits := proposal.file.edits):
        return proposal
    span = Span(edits[0].start, edits[-1].old_end)
    text = proposal.file.base.text
    span = hull(*(whole_lines(text, Span(offset, offset)) for offset in span))
    return replace(proposal.with_file(replace(proposal.file, depends_on=span)), span=span)
