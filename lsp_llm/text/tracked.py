"""Spans that keep their place in a document while it is edited."""

from dataclasses import dataclass

from lsp_llm.text.delta import Delta
from lsp_llm.text.snapshot import Span


@dataclass(eq=False)
class Tracked:
    """A span that moves with the text. An empty one stays before what is inserted at it."""

    span: Span
    touched: bool = False
    """Whether text inside it has changed."""

    def follow(self, delta: Delta) -> None:
        self.span, touched = delta.followed(self.span)
        self.touched |= touched
