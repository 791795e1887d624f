"""The one description of how text changes. Whatever follows a place in a document uses it."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class Change:
    """One step from a version of a document to the next."""

    before: Snapshot
    after: Snapshot
    edits: tuple[Edit, ...]
    """Each is narrowed, and applies to the text that the one before it left."""
