"""Replacing a file, telling that one has changed, and finding a program, on Windows too."""

import contextlib
import os
import shutil
import sys
import time
from collections.abc import Hashable, Iterable
from pathlib import Path

_PAUSES_SECONDS = (0.01, 0.05, 0.2, 0.5, 1, 1)


def replace_file(temporary: Path, target: Path) -> None:
    """Windows refuses while a reader or a virus scanner has either open, which is seldom long."""
    for pause in _PAUSES_SECONDS if sys.platform == "win32" else ():
        with contextlib.suppress(PermissionError):
            temporary.replace(target)
            return
        time.sleep(pause)
    temporary.replace(target)


def file_stamp(path: Path) -> Hashable:
    """Differs once the file has been changed or replaced. None if there is no file."""
    with contextlib.suppress(OSError, ValueError):
        status = path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size
    return None


def find_program(name: str, folders: Iterable[str | Path] | None = None) -> Path | None:
    """Looks on PATH by default. Windows would try the working directory first, whoever's it is."""
    file = f"{name}.exe" if sys.platform == "win32" else name
    paths = (Path(folder, file) for folder in folders or os.get_exec_path())
    return next((path for path in paths if path.is_absolute() and shutil.which(str(path))), None)
