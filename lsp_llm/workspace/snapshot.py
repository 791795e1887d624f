from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Snapshot:
    """A document at one version. Places in it are offsets into `text`."""

    uri: str
    text: str
    version: int = 0
    language: str = ""
    path: Path | None = None
