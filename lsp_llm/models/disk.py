"""Sharing a disk with other editors, and with a limit on its space."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from lsp_llm.errors import ModelError
from lsp_llm.models.progress import Progress, Report


def format_size(size: int) -> str:
    if size >= 1e9:
        return f"{size / 1e9:.1f} GB"
    return f"{size / 1e6:.0f} MB" if size >= 1e6 else f"{size / 1e3:.0f} kB"


def require_space(folder: Path, needed: int, variable: str) -> None:
    """Refuses work that would fill the disk. `variable` is the one that moves the folder."""
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise ModelError(
            f"The model needs {format_size(needed)} in {folder}, but {format_size(free)} is free. "
            f"Free some space, or set {variable} to a folder on another disk."
        )


@contextmanager
def exclusively(lock_file: Path, report: Report, waiting: Progress) -> Iterator[None]:
    """Holds a lock that the system releases if this process is killed."""
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(lock_file)
    try:
        lock.acquire(timeout=0)
    except filelock.Timeout:
        report(waiting)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
