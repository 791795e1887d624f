"""What slow work on a model tells the user."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Progress:
    """How far a download, a conversion or a load has come."""

    stage: Literal["downloading", "converting", "loading"]
    message: str
    fraction: float | None = None


@dataclass(frozen=True)
class Notice:
    """Something to say once, such as a fallback to another model."""

    message: str


Report = Callable[[Progress | Notice], None]
