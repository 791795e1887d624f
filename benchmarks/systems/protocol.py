"""What the replay needs from a system."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from benchmarks.machine import ProcessTree
from lsp_llm.evaluation.holes import Hole
from lsp_llm.evaluation.keyboard import Plugin

THREADS = 2
N_CTX = 4096


@dataclass(frozen=True)
class Setup:
    model: Path
    root: Path
    """The workspace: a scratch copy of one project."""
    popup: bool
    """The editor is Helix, with a popup, and not Neovim, with ghost text."""


@dataclass(frozen=True)
class Prefill:
    started: float
    """By `time.time`. Work is charged to what started it, however long it ran."""
    tokens: int
    """The prompt tokens that the model evaluated, those from a cache left out."""


class System(Plugin, Protocol):
    """A running server whose model is loaded, and its plugin."""

    processes: ProcessTree
    longest_timer: float
    """A system that has been idle for this many seconds stays so until the next key."""

    def visit(self, hole: Hole) -> None:
        """Puts the cursor in the hole, opening its file unless it is open."""

    def rest(self) -> None:
        """Says that the cursor rests, so that work may start ahead of a request."""

    def leave(self) -> None:
        """Closes the current file without saving."""

    def prefills(self) -> list[Prefill]:
        """One for each request to the model that has ended."""

    def close(self) -> None: ...


Launcher = Callable[[Setup], System]
