"""The one description of how text changes. Whatever follows a place in a document uses it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isqrt

from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import shared_ends


@dataclass(frozen=True, slots=True)
class Edit:
    """At `start`, the text `old` gave way to `new`."""

    start: int
    old: str
    new: str

    @property
    def old_end(self) -> int:
        return self.start + len(self.old)

    @property
    def new_end(self) -> int:
        return self.start + len(self.new)

    def applied_to(self, text: str) -> str:
        return "".join((text[: self.start], self.new, text[self.old_end :]))

    def narrowed(self) -> "Edit":
        """Without what stayed the same: editors replace a whole line to change a word of it."""
        if not (self.old and self.new):
            return self
        head, tail = shared_ends(self.old, self.new)
        old, new = (text[head : len(text) - tail] for text in (self.old, self.new))
        return Edit(self.start + head, old, new)

    def touches(self, span: Span) -> bool:
        """Whether it changes text inside the span. Text inserted at either end is outside."""
        return self.start < span.end and span.start < self.old_end

    def moved(self, span: Span) -> Span:
        """Where a span is afterwards.

        What replaces a part of it belongs to it. An empty one stays before what is inserted at it.
        """
        growth = len(self.new) - len(self.old)
        if span.end <= self.start:
            return span
        if span.start >= self.old_end:
            return Span(span.start + growth, span.end + growth)
        return Span(min(span.start, self.start), max(span.end + growth, self.new_end))


class _Run:
    """Consecutive edits, summed up so that a span which is clear of them passes all at once."""

    def __init__(self, edits: Sequence[Edit]) -> None:
        self.edits = edits
        self.start = min(edit.start for edit in edits)
        self.end = self.growth = 0
        for edit in edits:
            self.end = max(self.end, edit.old_end - self.growth)
            self.growth += len(edit.new) - len(edit.old)


@dataclass(frozen=True)
class Change:
    """One step from a version of a document to the next."""

    before: Snapshot
    after: Snapshot
    edits: tuple[Edit, ...]
    """Each is narrowed, and applies to the text that the one before it left."""
    cursor: int | None = None
    """The end of the last text that the editor wrote; None if it sent the whole document."""

    def moved(self, span: Span) -> Span:
        """Where a span of `before` is in `after`."""
        return self.followed(span)[0]

    def followed(self, span: Span) -> tuple[Span, bool]:
        """Where a span of `before` is in `after`, and whether any edit touched it."""
        touched = False
        for run in self._runs:
            if span.start > run.end:
                span = Span(span.start + run.growth, span.end + run.growth)
            elif span.end > run.start:
                for edit in run.edits:
                    touched = touched or edit.touches(span)
                    span = edit.moved(span)
        return span, touched

    @cached_property
    def _runs(self) -> list[_Run]:
        size = isqrt(len(self.edits)) + 1
        return [_Run(self.edits[at : at + size]) for at in range(0, len(self.edits), size)]
