"""Text to insert at the cursor. Ghost text and a popup item are views of it."""

from dataclasses import dataclass, replace
from typing import Self

from lsp_llm.learning.acceptance import PredictedAcceptance
from lsp_llm.text.change import Change
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Snapshot


@dataclass(frozen=True)
class Suggestion:
    """A change that is one insertion."""

    change: Change
    predicted: PredictedAcceptance | None = None
    """Why it is shown unasked. What becomes of it teaches when to show the next."""

    @classmethod
    def at(
        cls,
        snapshot: Snapshot,
        offset: int,
        text: str,
        predicted: PredictedAcceptance | None = None,
    ) -> Self:
        return cls(Change.of(snapshot, Edit(offset, "", text)), predicted)

    @property
    def id(self) -> str:
        return self.change.id

    @property
    def offset(self) -> int:
        return self.change.files[0].edits[0].start

    @property
    def text(self) -> str:
        return self.change.files[0].edits[0].new

    def grown_to(self, longer: Self) -> Self:
        """The longer one, under this one's id."""
        return replace(longer, change=replace(longer.change, id=self.id))
