"""Starting the installed lsp-llm, away from the user's settings, history and logs."""

import shutil
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import psutil

from benchmarks.client import COMMAND, Client
from harness import CACHE
from lsp_llm.engine.local.host import DAEMON_MODULE

MODEL = "granite-4.0-350m"
LOGS = "server-*.log"
LAST_LOG = CACHE / "lsp-llm.log"


@cache
def pull(model: str) -> Path:
    return Path(subprocess.check_output([*COMMAND, "pull", model], text=True).splitlines()[-1])


@contextmanager
def started(command: Sequence[str] = COMMAND) -> Iterator[tuple[Client, Path]]:
    """A server that is yet to be initialized, and the folder that holds all it writes."""
    with Client(command) as running:
        try:
            yield running, running.home
        finally:
            running.hang_up()
            for log in running.home.rglob(LOGS):
                shutil.copy(log, LAST_LOG)


def daemons_of(home: Path) -> list[psutil.Process]:
    """The daemons whose socket lies in the folder, whoever started them."""
    commands = (each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"])
    return [
        each
        for each in commands
        if DAEMON_MODULE in each.info["cmdline"] and each.info["cmdline"][-1].startswith(str(home))
    ]


def seconds_to_initialize() -> float:
    launched = time.monotonic()
    with started() as (running, _):
        running.initialize()
        return time.monotonic() - launched


def trigger_characters(command: Sequence[str]) -> tuple[str, ...]:
    with started(command) as (running, _):
        popup = running.initialize("helix")["capabilities"]["completionProvider"]
        return tuple(popup.get("triggerCharacters", ()))
