"""What an action is asked about."""

import re
from dataclasses import dataclass
from functools import cached_property

from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import unix_lines

_REMOVAL = re.compile(
    r"\b(?:remov|delet|drop|strip|simplif|short|concise|inlin|merg|combin|dedup|clean|unused"
    r"|unreachable|redundant|duplicate|unnecessary|useless|never (?:used|read)"
    r"|not (?:used|accessed))",
    re.IGNORECASE,
)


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

    @property
    def concern(self) -> str:
        """All that says what the edit is to be about."""
        return "\n".join(filter(None, (self.instruction, *self.diagnostics)))

    @property
    def asks_for_removal(self) -> bool:
        return _REMOVAL.search(self.concern) is not None

    @cached_property
    def faulty_lines(self) -> frozenset[int]:
        """The lines of the code that have a diagnostic, counted from 0."""

        def line(offset: int) -> int:
            before = self.snapshot.text[self.span.start : min(offset, self.span.end)]
            return unix_lines(before).count("\n")

        inside = (f for f in self.faults if f.start <= self.span.end and self.span.start <= f.end)
        return frozenset(n for f in inside for n in range(line(f.start), line(f.end) + 1))
