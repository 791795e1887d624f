"""How much of the machine one step takes: its threads, and its length."""

import time
from contextlib import suppress

import psutil

from lsp_llm.engine.local.native import MAX_BATCH
from lsp_llm.models.hardware import physical_cores

SHORT_STEP_SECONDS = 0.06
LONG_STEP_SECONDS = 0.6
ATTENTION_TILE = 64
"""llama.cpp's fast CPU attention only runs on batches of at least this many tokens."""
LOAD_WINDOW_SECONDS = 0.4


class StepSize:
    """Batch sizes from the measured speed. Long batches are faster for each token."""

    def __init__(self) -> None:
        self._tokens_per_second = {False: 120.0, True: 100.0}

    def tokens(self, *, short: bool) -> int:
        seconds = SHORT_STEP_SECONDS if short else LONG_STEP_SECONDS
        size = min(int(self._tokens_per_second[short] * seconds), MAX_BATCH)
        unit = ATTENTION_TILE if size >= ATTENTION_TILE else 4
        return max(size // unit, 1) * unit

    def record(self, tokens: int, seconds: float, *, short: bool) -> None:
        if tokens >= self.tokens(short=short):
            self._tokens_per_second[short] = tokens / seconds


class FreeCores:
    """Threads wait for each other at every layer, so one that shares its core stalls them all."""

    def __init__(self) -> None:
        self.most = self._count = physical_cores()
        self._cpus = list(range(psutil.cpu_count() or 1))
        with suppress(AttributeError):  # macOS has no affinity.
            self._cpus = psutil.Process().cpu_affinity()
        self._sampled_at = time.monotonic()
        self._spare = self._spare_seconds()

    def count(self) -> int:
        now = time.monotonic()
        if now - self._sampled_at >= LOAD_WINDOW_SECONDS:
            spare = self._spare_seconds()
            free = (spare - self._spare) / (now - self._sampled_at)
            self._count = max(1, min(self.most, round(free)))
            self._sampled_at, self._spare = now, spare
        return self._count

    def _spare_seconds(self) -> float:
        """CPU time that no other program wanted: idle, or spent by us."""
        times = psutil.cpu_times(percpu=True)
        ours = [times[cpu] for cpu in self._cpus] if max(self._cpus) < len(times) else times
        return time.process_time() + sum(cpu.idle + getattr(cpu, "iowait", 0.0) for cpu in ours)
