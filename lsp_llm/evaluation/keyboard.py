"""Sets the typist in front of a running system, with the clock going."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any, Protocol

from lsp_llm.evaluation.typist import KEY_SECONDS, PAUSE_SECONDS, Filling

REST_SECONDS = 6
"""How long the cursor rests in a hole before the first key."""
PATIENCE_SECONDS = 120


class Plugin(Protocol):
    """What shows suggestions in an editor."""

    def edit(self, filling: Filling) -> None: ...

    def ask(self) -> Future[Any]:
        """Requests a suggestion at the cursor. A superseded request may never finish."""

    def showing(self) -> str:
        """The suggestion that stands at this moment."""


def sleep_until(moment: float) -> None:
    time.sleep(max(moment - time.monotonic(), 0))


@dataclass
class Keyboard:
    """Makes each edit, and lets the typist look when the key's time, or the pause, is over."""

    plugin: Plugin
    pass_time: Callable[[float], None] = sleep_until
    """Returns at a `time.monotonic` moment, or sooner if that can change nothing."""
    waiting: bool = False
    """The typist waits for every answer, however long it takes."""
    waits: list[float] = field(default_factory=list)
    """The seconds from each key to its first reply; infinite if the typist had gone on.

    Where that reply was empty and a suggestion came after it, they run until the typist looked.
    """

    def look(self, filling: Filling, after_pause: bool) -> str:
        if after_pause:
            # The editor asks again near the pause's end, and leaves the reply a key's time.
            self.pass_time(time.monotonic() + PAUSE_SECONDS - KEY_SECONDS)
        started = time.monotonic()
        self.plugin.edit(filling)
        reply = self.plugin.ask()
        left = PATIENCE_SECONDS if self.waiting else started + KEY_SECONDS - time.monotonic()
        answered = wait([reply], max(left, 0)).done
        if self.waiting and not answered:
            raise TimeoutError(f"No reply came in {PATIENCE_SECONDS} s.")
        waited, first = time.monotonic() - started if answered else math.inf, self.plugin.showing()
        self.pass_time(started + KEY_SECONDS)
        seen = self.plugin.showing()
        if not after_pause:
            self.waits.append(max(waited, KEY_SECONDS) if seen and not first else waited)
        return seen
