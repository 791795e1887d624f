"""Telling that two names mean one file, on the disks of Windows and macOS, which ignore case."""

import ctypes
import os
import sys
from functools import cache
from pathlib import Path, PurePath

_LONGEST_PATH = 4096


def ignores_case() -> bool:
    return sys.platform in ("win32", "darwin")


def folded(name: str) -> str:
    """What all the names of one file have in common."""
    return name.lower() if ignores_case() else name


def below(folder: PurePath, path: PurePath, *, any_case: bool = False) -> str | None:
    r"""The way from a folder to a path in it, parted by `/`. None if the path is elsewhere.

    The two may be of different kinds: `C:\shop` holds the path of `git:/c:/shop/a.py`.
    """
    outer, inner = _steps(folder), _steps(path)
    fold = str.lower if any_case else folded
    if not path.root or fold("/".join(outer)) != fold("/".join(inner[: len(outer)])):
        return None
    return "/".join(inner[len(outer) :])


def as_on_disk(path: Path) -> Path:
    """On macOS, Python's `realpath` keeps the case that it is given, and the system's does not."""
    found = ctypes.create_string_buffer(_LONGEST_PATH)
    if _system_library().realpath(bytes(path), found):
        return Path(os.fsdecode(found.value))
    return as_on_disk(path.parent) / path.name if path.name else path


def _steps(path: PurePath) -> list[str]:
    return [step for step in path.as_posix().split("/") if step]


@cache
def _system_library() -> ctypes.CDLL:
    library = ctypes.CDLL(None)
    library.realpath.restype = ctypes.c_void_p
    return library
