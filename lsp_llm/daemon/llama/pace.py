"""How much of the machine one step takes: its threads, and its length."""

import time
from contextlib import suppress
from pathlib import Path

import psutil

from lsp_llm.daemon.llama.native import MAX_BATCH
from lsp_llm.models.hardware import physical_cores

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
        self._cpus = list(range(psutil.cpu_count() or 1))
        with suppress(AttributeError):  # macOS has no affinity.
            self._cpus = psutil.Process().cpu_affinity()
        self._sampled_at, self._worked = time.monotonic(), time.process_time()
        self._idle = self._idle_seconds()

    def count(self) -> int:
        now = time.monotonic()
        if (elapsed := now - self._sampled_at) >= LOAD_WINDOW_SECONDS:
            worked, idle = time.process_time(), self._idle_seconds()
            ours = worked - self._worked
            if elapsed - ours < STALE_SECONDS:
                free = (ours + idle - self._idle) / elapsed
                self._count = max(1, min(self.most, round(free)))
            self._sampled_at, self._worked, self._idle = now, worked, idle
        if self._count < self.most and _alone_on_the_machine():
            self._count = self.most
        return self._count

    def _idle_seconds(self) -> float:
        times = psutil.cpu_times(percpu=True)
        ours = [times[cpu] for cpu in self._cpus] if max(self._cpus) < len(times) else times
        return float(sum(cpu.idle + getattr(cpu, "iowait", 0.0) for cpu in ours))


def _alone_on_the_machine() -> bool:
    """Whether only this thread wants to run now, which tells at once that a burst has ended."""
    try:
        return " 1/" in LOAD_AVERAGE.read_text("ascii")
    except OSError:  # Only Linux says.
        return False
