"""Running other programs, and telling the user how they are getting on."""

import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

Command = Sequence[str | Path]

QUESTION_SECONDS = 15
LINES_OF_A_FAILURE = 20


class InstallError(Exception):
    """Something went wrong that the message explains to the user."""


class CommandError(InstallError):
    """A program failed. The message ends with the last of its output."""

    def __init__(self, status: int, output: str) -> None:
        self.status, self.output = status, output
        ending = f"It was ended by signal {-status}." if status < 0 else f"Its status was {status}."
        super().__init__("\n    ".join([ending, *output.splitlines()[-LINES_OF_A_FAILURE:]]))


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def command_line(words: Sequence[str]) -> str:
    """The line to paste into a shell, or into PowerShell."""
    if sys.platform == "win32":
        line = subprocess.list2cmdline(words)
        return f"& {line}" if line.startswith('"') else line
    return shlex.join(words)


def ask(*command: str | Path) -> str:
    """What a program prints, or nothing if it is missing, fails or hangs."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=QUESTION_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace").strip()


def run(
    command: Command,
    environment: Mapping[str, str],
    progress: Callable[[str], str | None] = lambda line: None,
) -> str:
    """Runs a program for its output. `progress` turns a line of that into a status, if it can."""
    lines, status = [], "working"
    with (
        subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process,
        _showing(lambda: status),
    ):
        try:
            for line in process.stdout or ():
                lines.append(line)
                status = progress(line) or status
        except BaseException:
            _end_with_its_children(process.pid)
            raise
    if process.returncode:
        raise CommandError(process.returncode, "".join(lines).strip())
    return "".join(lines).strip()


def _end_with_its_children(pid: int) -> None:
    if sys.platform == "win32":
        ask("taskkill", "/F", "/T", "/PID", str(pid))
    else:
        with suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGTERM)


@contextmanager
def _showing(status: Callable[[], str]) -> Iterator[None]:
    """Repeats the status: in place on a terminal, and more rarely in a log."""
    on_terminal, began, done = sys.stderr.isatty(), time.monotonic(), threading.Event()

    def repeat() -> None:
        while not done.wait(1 if on_terminal else 10):
            minutes, seconds = divmod(int(time.monotonic() - began), 60)
            line = f"  {minutes}:{seconds:02} {status()}"
            print(f"{line:<60.60}\r" if on_terminal else f"{line}\n", end="", file=sys.stderr)
            sys.stderr.flush()
        if on_terminal:
            print(" " * 60, end="\r", file=sys.stderr, flush=True)

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
