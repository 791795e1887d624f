"""What happened to a document between two versions. Whatever keeps a place in it follows this."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import Self

from lsp_llm.text.diff import edits_between
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Snapshot, Span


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
class Delta:
    """One step from a version of a document to the next."""

    before: Snapshot
    after: Snapshot
    edits: tuple[Edit, ...]
    """Each is narrowed, and applies to the text that the one before it left."""
    cursor: int | None = None
    """The end of the last text that the editor wrote; None if it sent the whole document."""

    @classmethod
    def between(cls, before: Snapshot, after: Snapshot) -> Self:
        """For versions whose edits are not known."""
        return cls(before, after, tuple(edits_between(before.text, after.text)))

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
