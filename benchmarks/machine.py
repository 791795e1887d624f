"""What the machine is, and what a tree of processes does on it. Needs Linux's /proc."""

import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

import psutil

POLL_SECONDS = 0.004
QUIET_POLLS = 3


def hardware() -> str:
    cpu = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", cpu)
    vectors = [flag for flag in ("avx2", "avx512f", "asimd") if flag in cpu.split()]
    return (
        f"{name[1] if name else platform.machine()} ({', '.join(vectors)}), "
        f"{len(os.sched_getaffinity(0))} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB; "
        f"Python {platform.python_version()}, llama-cpp-python {version('llama-cpp-python')}"
    )


class ProcessTree:
    """A process and its descendants as they are now, so make it once the model has loaded.

    `plugin_is_working` tells of work that is on its way to them from this process.
    """

    def __init__(self, pid: int, plugin_is_working: Callable[[], bool] = lambda: False) -> None:
        self.pid = pid
        self._plugin_is_working = plugin_is_working
        root = psutil.Process(pid)
        self._processes = [root, *root.children(recursive=True)]
        self._last_runnable = Path(f"/proc/{pid}/stat")

    def cpu_seconds(self) -> float:
        times = [process.cpu_times() for process in self._processes]
        return sum(spent.user + spent.system for spent in times)

    def resident_bytes(self) -> int:
        return sum(process.memory_info().rss for process in self._processes)

    def is_working(self) -> bool:
        # The thread that worked a moment ago most likely still does: one read, not dozens.
        if self._plugin_is_working() or _is_runnable(self._last_runnable):
            return True
        for process in self._processes:
            for thread in Path(f"/proc/{process.pid}/task").iterdir():
                if _is_runnable(stat := thread / "stat"):
                    self._last_runnable = stat
                    return True
        return False

    def wait_until_idle(self, deadline: float, longest_timer: float = 0) -> None:
        """Returns at a `monotonic` time, or once nothing has run for longer than any timer."""
        quiet, last_work = 0, time.monotonic()
        while (left := deadline - time.monotonic()) > 0:
            if left < longest_timer:
                time.sleep(left)
                return
            quiet = 0 if self.is_working() else quiet + 1
            if not quiet:
                last_work = time.monotonic()
            if quiet >= QUIET_POLLS and time.monotonic() - last_work > longest_timer:
                return
            time.sleep(min(POLL_SECONDS if quiet else 2 * POLL_SECONDS, left))


def _is_runnable(stat: Path) -> bool:
    with suppress(FileNotFoundError, ProcessLookupError):  # The thread may have ended.
        return stat.read_bytes().rpartition(b") ")[2][:1] in (b"R", b"D")
    return False


@contextmanager
def busy_core() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            yield
        finally:
            spinner.kill()
