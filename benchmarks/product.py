"""Starting the installed lsp-llm, away from the user's settings, history and logs."""

import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import psutil

from lsp_llm.engine.local.host import DAEMON_MODULE
from tests.support import client
from tests.support.llama_source import CACHE

MODEL = "granite-4.0-350m"
COMMAND = (client.COMMAND,)
LOGS = "server-*.log"
LAST_LOG = CACHE / "lsp-llm.log"


@cache
def pull(model: str) -> Path:
    return Path(subprocess.check_output([*COMMAND, "pull", model], text=True).splitlines()[-1])


def folders_in(home: str) -> dict[str, str]:
    return {f"XDG_{kind}_HOME": f"{home}/{kind}" for kind in ("CONFIG", "DATA", "STATE")}


@contextmanager
def started(command: Sequence[str] = COMMAND) -> Iterator[tuple[client.Client, Path]]:
    """A server that is yet to be initialized, and the folder that holds all it writes."""
    with tempfile.TemporaryDirectory() as home:
        try:
            with client.Client(command=command, env=folders_in(home)) as running:
                yield running, Path(home)
        finally:
            for log in Path(home).rglob(LOGS):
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
