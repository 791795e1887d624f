"""What an action is asked about."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from lsp_llm.edit.proposal import plain
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import unix_lines


@dataclass(frozen=True)
class Target:
    """Some code in a document, and what the user and their editor say of it."""

    snapshot: Snapshot
    span: Span
    """At first the editor's selection. `CodeAction.resolve` makes it the code to work on."""
    path: str
    diagnostics: tuple[str, ...] = ()
    faults: tuple[Span, ...] = ()
    """Where the diagnostics are."""
    instruction: str = ""

    @property
    def code(self) -> str:
        return self.span.of(self.snapshot.text)

    @property
    def language(self) -> str:
        """The editor's id for it, safe to put after a fence."""
        return re.sub(r"[^\w+#.-]", "", self.snapshot.language)

    @property
    def is_selection(self) -> bool:
        """In Helix, a bare cursor is a selection of one character."""
        return len(self.code.strip()) > 1

    def plain(self) -> "Target":
        """The same in the document's plain text."""
        text = self.snapshot.text
        span, *faults = (
            Span(*(len(plain(text[:offset])) for offset in each))
            for each in (self.span, *self.faults)
        )
        snapshot = replace(self.snapshot, text=plain(text))
        return replace(self, snapshot=snapshot, span=span, faults=tuple(faults))

    def within(self, window: Span) -> "Target":
        """The same in a document that has only this part of the text."""

        def moved(span: Span) -> Span:
            return Span(*(min(max(at, window.start), window.end) - window.start for at in span))

        snapshot = replace(self.snapshot, text=window.of(self.snapshot.text))
        return replace(
            self, snapshot=snapshot, span=moved(self.span), faults=(*map(moved, self.faults),)
        )

    @cached_property
    def faulty_lines(self) -> frozenset[int]:
        """The lines of the code that have a diagnostic, counted from 0."""

        def line(offset: int) -> int:
            before = self.snapshot.text[self.span.start : min(offset, self.span.end)]
            return unix_lines(before).count("\n")

        inside = (f for f in self.faults if f.start <= self.span.end and self.span.start <= f.end)
        return frozenset(n for f in inside for n in range(line(f.start), line(f.end) + 1))
