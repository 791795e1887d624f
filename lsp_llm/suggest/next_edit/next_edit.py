"""A change that might be the user's next one, and how sure of it we are."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from lsp_llm.semantics.references import ReferenceQuery
from lsp_llm.text.change import Change
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Snapshot, Span

Kind = Literal[
    "rename", "repeat", "signature", "sibling", "import", "leftover", "pair", "error", "rewrite"
]
Evidence = Mapping[str, float]

SURE, LIKELY = 0.95, 0.85


@dataclass(frozen=True)
class NextEdit:
    """One edit in one file. One that changes nothing is a plain jump to its place."""

    change: Change
    kind: Kind
    confidence: float = field(compare=False)
    evidence: Evidence = field(default_factory=dict, compare=False)
    """What the confidence was worked out from, unless a rule settles it."""
    placeholder: Span | None = None
    """A part of the new text that stands in for a value, which a model or the user writes."""
    question: ReferenceQuery | None = None
    """It holds only if the other language server says yes to this."""
    message: str = ""
    """The error that it repairs or leads to."""

    @property
    def snapshot(self) -> Snapshot:
        return self.change.files[0].base

    @property
    def edit(self) -> Edit:
        return self.change.files[0].edits[0]

    @property
    def is_jump(self) -> bool:
        return self.change.is_empty

    def meets(self, snapshot: Snapshot, span: Span) -> bool:
        edit, is_same_file = self.edit, self.snapshot.uri == snapshot.uri
        return is_same_file and edit.start <= span.end and span.start <= edit.old_end
