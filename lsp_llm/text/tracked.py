"""Spans that keep their place in a document while it is edited."""

from dataclasses import dataclass

from lsp_llm.text.edit import Change
from lsp_llm.text.snapshot import Span


@dataclass(eq=False)
class Tracked:
    """A span that moves with the text. An empty one stays before what is inserted at it."""

    span: Span
    touched: bool = False
    """Whether text inside it has changed."""

    def follow(self, change: Change) -> None:
        self.span, touched = change.followed(self.span)
        self.touched |= touched
