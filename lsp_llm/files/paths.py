"""Telling that two names mean one file, on the disks of Windows and macOS, which ignore case."""

import ctypes
import os
import re
import sys
from functools import cache
from pathlib import Path, PurePath, PurePosixPath
from urllib.parse import unquote

from lsp_llm.text.snapshot import Snapshot

_LONGEST_PATH = 4096
_BEFORE_A_DRIVE = re.compile(r"^/(?=[A-Za-z]:/)")
_IN_FUGITIVE = re.compile(
    r"/\.git(?:(?P<module>/modules(?:/[^/]+)+?)|(?:/[^/]+)*?)//?(?:[0-9a-f]{40,64}|[0-3])(?=/)"
)


def real_path(path: PurePath) -> Path:
    """The path without links, and in the case that the disk has it in."""
    try:
        real = Path(os.path.realpath(path))
        return as_on_disk(real) if sys.platform == "darwin" else real
    except (OSError, ValueError):
        return Path(path)


def names_of(path: PurePath) -> list[PurePath]:
    """The path as it is given, and without links if that differs."""
    return list(dict.fromkeys([path, real_path(path)])) if isinstance(path, Path) else [path]


def path_of(snapshot: Snapshot) -> PurePath:
    """Documents that are not on disk (`untitled:`, `git:`) go by the path in their URI."""
    if snapshot.path:
        return snapshot.path.absolute()
    name = unquote(re.split(r"[?#]", snapshot.uri.partition(":")[2])[0])
    name = _IN_FUGITIVE.sub(lambda found: (found["module"] or "").replace("/modules/", "/"), name)
    return PurePosixPath(re.sub("^/+", "/", name))


def on_this_disk(path: PurePath) -> Path | None:
    """The file that the path of a URI such as `git:/c:/shop/a.py` stands for, if it can be one."""
    if isinstance(path, Path):
        return path
    found = Path(_BEFORE_A_DRIVE.sub("", str(path)) if os.name == "nt" else path)
    return found if found.is_absolute() and not found.drive.startswith(os.sep) else None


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
