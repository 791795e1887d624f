"""The one type for what is offered. Ghost text, a popup item and a next edit are views of it."""

import uuid
from dataclasses import dataclass, field, replace
from typing import Self

from lsp_llm.learning.acceptance import PredictedAcceptance
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Span


@dataclass(frozen=True)
class Suggestion:
    """Text to put in place of a span of a document. It keeps its id while the user types on."""

    uri: str
    span: Span
    text: str
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    predicted: PredictedAcceptance | None = None
    """Why it is shown unasked. What becomes of it teaches when to show the next."""

    def after(self, edit: Edit) -> Self | None:
        """What is left to offer once `edit` is made; None if the edit overrules it."""
        if self.span.start == self.span.end == edit.start and not edit.old:
            if not self.text.startswith(edit.new):
                return None
            cursor = Span(edit.new_end, edit.new_end)
            return replace(self, span=cursor, text=self.text.removeprefix(edit.new))
        if edit.start <= self.span.end and self.span.start <= edit.old_end:
            return None
        return replace(self, span=edit.moved(self.span))
