"""One replacement in a text."""

from dataclasses import dataclass

from lsp_llm.text.snapshot import Span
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

    @property
    def span(self) -> Span:
        """Where the old text is."""
        return Span(self.start, self.old_end)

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
