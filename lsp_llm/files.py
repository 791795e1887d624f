"""Replacing a file and finding a program, in ways that are safe on Windows too."""

import contextlib
import os
import shutil
import sys
import time
from collections.abc import Iterable
from pathlib import Path

_PAUSES_SECONDS = (0.01, 0.05, 0.2, 0.5, 1, 1)


def replace_file(draft: Path, target: Path) -> None:
    """Windows refuses while a reader or a virus scanner has either open, which is seldom long."""
    for pause in _PAUSES_SECONDS if sys.platform == "win32" else ():
        with contextlib.suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(pause)
    draft.replace(target)


def find_program(name: str, folders: Iterable[str | Path] | None = None) -> Path | None:
    """Looks on PATH by default. Windows would try the working directory first, whoever's it is."""
    file = f"{name}.exe" if sys.platform == "win32" else name
    paths = (Path(folder, file) for folder in folders or os.get_exec_path())
    return next((path for path in paths if path.is_absolute() and shutil.which(str(path))), None)
