"""How much of the machine one step takes: its threads, and its length."""

from pathlib import Path

from lsp_llm.daemon.llama.native import MAX_BATCH
from lsp_llm.models.hardware import OtherLoad, physical_cores

SHORT_STEP_SECONDS = 0.06
LONG_STEP_SECONDS = 0.6
ATTENTION_TILE = 64
"""llama.cpp's fast CPU attention only runs on batches of at least this many tokens."""
LOAD_WINDOW_SECONDS = 0.4
STALE_SECONDS = 2
"""What other programs did during a longer rest of ours says nothing about the next step."""
LOAD_AVERAGE = Path("/proc/loadavg")


class StepSize:
    """Batch sizes from the measured speed. Long batches are faster for each token."""

    def __init__(self) -> None:
        self._tokens_per_second = {False: 120.0, True: 100.0}

    def tokens(self, *, short: bool) -> int:
        seconds = SHORT_STEP_SECONDS if short else LONG_STEP_SECONDS
        size = min(int(self._tokens_per_second[short] * seconds), MAX_BATCH)
        unit = ATTENTION_TILE if size >= ATTENTION_TILE else 4
        return max(size // unit, 1) * unit

    def last_tokens(self, *, short: bool) -> int:
        """The last step also takes a remainder that would be too small for the fast attention."""
        size = self.tokens(short=short)
        return size if short else min(size + ATTENTION_TILE - 1, MAX_BATCH)

    def record(self, tokens: int, seconds: float, *, short: bool) -> None:
        if tokens >= self.tokens(short=short):
            self._tokens_per_second[short] = tokens / seconds


class FreeCores:
    """Finds how many cores other programs leave to the model.

    Threads wait for each other at every layer, so one that shares its core stalls them all.
    """

    def __init__(self) -> None:
        self.most = self._count = physical_cores()
        self._load = OtherLoad()

    def count(self) -> int:
        if (load := self._load).seconds >= LOAD_WINDOW_SECONDS:
            if load.seconds - load.our_seconds < STALE_SECONDS:
                self._count = max(1, min(self.most, round(load.free_cpus())))
            self._load = OtherLoad()
        if self._count < self.most and _alone_on_the_machine():
            self._count = self.most
        return self._count


def _alone_on_the_machine() -> bool:
    """Whether only this thread wants to run now, which tells at once that a burst has ended."""
    try:
        return " 1/" in LOAD_AVERAGE.read_text("ascii")
    except OSError:  # Only Linux says.
        return False
