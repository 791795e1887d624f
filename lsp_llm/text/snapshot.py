"""A document at one version, and a stretch of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


@dataclass(frozen=True)
class Snapshot:
    """A document at one version. Places in it are offsets into `text`."""

    uri: str
    text: str
    version: int = 0
    language: str = ""
    """The editor's id for the language, if it gave one."""
    path: Path | None = None


class Span(NamedTuple):
    """The text from one offset up to another."""

    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]
