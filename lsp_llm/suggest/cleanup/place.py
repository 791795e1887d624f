"""What surrounds the cursor, read once from a bounded window of the document."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from lsp_llm.suggest.cleanup.syntax import (
    BLOCK_COMMENT,
    CLOSER_OF,
    CLOSERS,
    DEFINITION,
    Span,
    Syntax,
    indent_of,
    scan,
    span_after,
    syntax_of,
)
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import unix_lines

_BEFORE, _AFTER = 3000, 1500
_INDENT = re.compile(r"[ \t]*")


class Cut(NamedTuple):
    """Where a rule ends the suggestion. Unless `final`, more text may lift the cut."""

    at: int
    final: bool = True


class Bracket(NamedTuple):
    """A bracket open at the cursor, and whether the text after the cursor closes it."""

    closer: str
    closed: bool


@dataclass(frozen=True)
class Place:
    """All text here has `\\n` line ends."""

    syntax: Syntax
    line_end: str
    above: list[str]
    head: str
    """The cursor's line up to the cursor."""
    rest: str
    """The cursor's line from the cursor on."""
    below: list[str]
    """The lines that follow, without blank ones or trailing spaces."""
    inside: Span | None
    span_closed: bool
    brackets: list[Bracket]
    indent_unit: str
    """One level of indentation; empty if the document does not tell."""

    @property
    def mid_line(self) -> bool:
        return bool(self.rest.strip())


def place_at(snapshot: Snapshot, offset: int) -> Place:
    before = snapshot.text[max(offset - _BEFORE, 0) : offset]
    return _read(before, snapshot.text[offset : offset + _AFTER], syntax_of(snapshot))


@lru_cache(maxsize=4)
def _read(before: str, after: str, syntax: Syntax) -> Place:
    line_end = re.search(r"\r\n|\n|\r(?=.)", after) or re.search(r"\r\n|\n|\r", before)
    truncated = len(before) == _BEFORE
    before, after = unix_lines(before), unix_lines(after)
    if truncated:
        before = _from_code(before[before.find("\n") + 1 :], syntax)
    *above, head = before.split("\n")
    rest, *below = after.split("\n")
    inside, openers = _openers(before, syntax)
    span_closed = inside is not None and _closes(inside, after, syntax)
    in_comment = inside is not None and inside.end == "\n"
    closers = _closers(after, syntax, inside if span_closed or in_comment else None)
    return Place(
        syntax=syntax,
        line_end=line_end[0] if line_end else "\n",
        above=above,
        head=head,
        rest=rest,
        below=[line.rstrip() for line in below if line.strip()],
        inside=inside,
        span_closed=span_closed,
        brackets=_pair(openers, closers, len(before) - len(head)),
        indent_unit=_indent_unit([*above, head, *below]),
    )


def _from_code(window: str, syntax: Syntax) -> str:
    """Drops the start of a window, which may lie in a long string or comment."""
    if BLOCK_COMMENT in syntax.spans and re.match(r"[ \t]+\*[\s/]", window):
        return BLOCK_COMMENT.start + window
    if definition := DEFINITION.search(window):
        return window[definition.start() :]
    for span in syntax.spans:
        if span.multiline and len(span.end) > 1 and _closes(span, window, syntax):
            beyond = window.partition(span.end)[2]
            if re.match(r"[ \t),]*\n", beyond):
                return beyond
    return window


class _Opener(NamedTuple):
    closer: str
    offset: int
    indent: int


class _Closer(NamedTuple):
    mark: str
    indent: int | None
    """Of its line; None on the cursor's line."""
    leads: bool


def _openers(before: str, syntax: Syntax) -> tuple[Span | None, list[_Opener]]:
    stack: list[_Opener] = []
    inside, indent = None, _indent_at(before, 0)
    for offset, mark, inside in scan(before, syntax, None):  # noqa: B007 (the last is returned)
        if mark == "\n":
            indent = _indent_at(before, offset + 1)
        elif mark in CLOSER_OF:
            stack.append(_Opener(CLOSER_OF[mark], offset, indent))
        elif stack and mark == stack[-1].closer:
            # A brace after a wrapped condition belongs to the statement's first line.
            indent = min(indent, stack.pop().indent)
    return inside, stack


def _closers(after: str, syntax: Syntax, inside: Span | None) -> list[_Closer]:
    closers, depth, line_start = [], 0, 0
    for offset, mark, _ in scan(after, syntax, inside):
        if mark == "\n":
            line_start = offset + 1
        elif mark in CLOSER_OF:
            depth += 1
        elif mark in CLOSERS and depth:
            depth -= 1
        elif mark in CLOSERS:
            indent = _indent_at(after, line_start)
            leads = after.startswith(CLOSERS, line_start + indent)
            closers.append(_Closer(mark, indent if line_start else None, leads))
    return closers


def _pair(openers: list[_Opener], closers: list[_Closer], line_start: int) -> list[Bracket]:
    """Pairs by indentation too, or an outer block's end would pass for a missing inner one."""
    closed = [False] * len(openers)
    for index in reversed(range(len(openers))):
        if closers and _fits(openers[index], closers[0]):
            closed[index], closers = True, closers[1:]
    # In `f(g(|)` the one closer may as well be f's, which leaves g to the suggestion.
    for outer in range(len(openers) - 1, 0, -1):
        first, second = openers[outer - 1], openers[outer]
        if first.offset >= line_start and first.closer == second.closer and not closed[outer - 1]:
            del closed[outer - 1]
            closed.append(False)
    return [Bracket(opener.closer, flag) for opener, flag in zip(openers, closed, strict=True)]


def _fits(opener: _Opener, closer: _Closer) -> bool:
    if closer.mark != opener.closer:
        return False
    if closer.indent is None:
        return True
    return closer.indent >= opener.indent if closer.leads else closer.indent > opener.indent


def _closes(span: Span, after: str, syntax: Syntax) -> bool:
    """Whether the next delimiter ends this span, rather than belongs to a later one."""
    if span.end == "\n":
        return False
    if not span.multiline:
        rest = after.partition("\n")[0]
        still_open = span_after(rest, syntax, span)
        return still_open is None or still_open.end == "\n" or still_open.multiline
    body, found, beyond = after.partition(span.end)
    if span.start != span.end:
        return bool(found) and span.start not in body
    opens = re.match(r"\w", beyond) or re.search(r"(?:[=(] ?|:\n\s*)[rbf]?\Z", body[-80:])
    return bool(found) and ("\n" not in body or not opens)


def _indent_at(text: str, line_start: int) -> int:
    match = _INDENT.match(text, line_start)
    return len(match[0]) if match else 0


def _indent_unit(lines: list[str]) -> str:
    indented = [line for line in lines if indent_of(line) and not line.lstrip().startswith("*")]
    indents = {indent_of(line) for line in indented if line.strip()} or set(indented)
    kinds = {indent[0] for indent in indents}
    if kinds == {" "}:
        return min(indents, key=len)[:4]
    return "\t" if kinds == {"\t"} else ""
