"""Whether a process still runs in an environment, whichever release of lsp-llm that holds."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from installer.environment import program


def is_in_use(environment: Path) -> bool:
    """True also where that cannot be told."""
    if sys.platform == "win32":
        return _is_running(program(environment, "python"))
    commands = _command_lines()
    return not commands or os.fsencode(f"/{environment.name}/") in commands


def _is_running(executable: Path) -> bool:
    """Windows lets nobody open a running program for writing."""
    try:
        executable.open("r+b").close()
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return False


def _command_lines() -> bytes:
    if sys.platform == "linux":
        lines = []
        for file in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):  # It has ended.
                lines.append(file.read_bytes())
        return b"".join(lines)
    # With the variables: macOS's Python starts itself anew, and notes its first path in one.
    flags = "-axwwE" if sys.platform == "darwin" else "-axww"
    with suppress(OSError, subprocess.CalledProcessError):
        return subprocess.check_output(["/bin/ps", flags, "-o", "command"])
    return b""
