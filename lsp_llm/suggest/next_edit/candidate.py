"""An edit that might be the next one, and how sure of it we are."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Span

Kind = Literal["rename", "repeat", "signature", "sibling", "import", "leftover"]

Evidence = Mapping[str, float]

SURE, LIKELY = 0.95, 0.8


@dataclass(frozen=True)
class Candidate:
    """An edit that one of the finders put forward, with the reasons for it."""

    page: Page
    edit: Edit
    kind: Kind
    confidence: float
    evidence: Evidence = field(default_factory=dict)
    """What the confidence was worked out from, unless the case is plain."""
    blank: Span | None = None
    """A part of the new text that is only a stand-in, which a model may write better."""

    def overlaps(self, other: "Candidate") -> bool:
        one, two = self.edit, other.edit
        return self.page is other.page and one.start <= two.old_end and two.start <= one.old_end
