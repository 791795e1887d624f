"""A folder of adapters: the active one, and earlier ones to go back to.

The active file is only ever replaced whole, so readers need no lock. Writers hold one.
"""

import hashlib
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lsp_llm.config.learning import LearningSettings
from lsp_llm.config.paths import data_dir
from lsp_llm.files import replace_file

ACTIVE = "active_logit_bias.json"
UNDONE = "undone_logit_bias.json"
KEPT = 10

_UNFINISHED = "unfinished_logit_bias.json"
_CHECKED = "checked-1.txt"
"""The hashes of the files that need no repair. A release with new repairs takes a new name."""
_KEPT_NAME = re.compile(r"logit_bias_(\d+)\.json")
# Searched for and not parsed, so that a damaged file is recognized as well.
_FROM_HISTORY = re.compile(rb'"history_mark":\s*[1-9]')


def folder_for(settings: LearningSettings, home: Path) -> Path:
    """The folder in use: the one that the settings name, or else the model's own `home`."""
    return _chosen_folder(settings) or home


def all_folders(settings: LearningSettings) -> list[Path]:
    folders = [*(data_dir() / "adapters").glob("*"), _chosen_folder(settings)]
    return [folder for folder in folders if folder and folder.is_dir()]


@contextmanager
def locked() -> Iterator[None]:
    """Held only while files change, so it is worth waiting for."""
    import filelock  # Slow to import, and the server's start does not need it.

    data_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    with filelock.FileLock(data_dir() / "adapters.lock"):
        yield


def activate(folder: Path, adapter: bytes) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    active = folder / ACTIVE
    if active.exists() and not _copy_of_active(folder):
        _write(_next_name(folder), active.read_bytes())
    _write(active, adapter)
    # The adapter is in force whatever happens now, and a missing copy is made the next time.
    with suppress(OSError):
        _write(_next_name(folder), adapter)
        for old in kept(folder)[:-KEPT]:
            old.unlink()


def roll_back(folder: Path) -> bool:
    """Activates the adapter before the active one, or none. False if none is active."""
    active = folder / ACTIVE
    if not active.exists():
        return False
    earlier = kept(folder)
    if copy := _copy_of_active(folder):
        earlier = earlier[: earlier.index(copy)]
    else:
        _write(folder / UNDONE, active.read_bytes())
    _fall_back_to(folder, earlier)
    if copy:
        copy.replace(folder / UNDONE)
    return True


def reset(folder: Path) -> None:
    for file in _files(folder):
        file.unlink()
    (folder / _CHECKED).unlink(missing_ok=True)


def forget_history(folder: Path) -> None:
    """Removes every adapter that learned from the history, or was built on one that did."""
    tainted = [file for file in _files(folder) if _FROM_HISTORY.search(file.read_bytes())]
    for file in tainted:
        file.unlink()
    if tainted:
        (folder / _CHECKED).unlink(missing_ok=True)
    if folder / ACTIVE in tainted:
        _fall_back_to(folder, kept(folder))


def kept(folder: Path) -> list[Path]:
    """The adapters kept for rollback, the oldest first."""
    files = [file for file in folder.glob("*.json") if _KEPT_NAME.fullmatch(file.name)]
    return sorted(files, key=_time_in_name)


def unchecked(folder: Path) -> list[list[Path]]:
    """The files that may need a repair, with those of the same contents together."""
    copies = defaultdict(list)
    for file in _files(folder):
        copies[_hash_of(file)].append(file)
    checked = _checked_hashes(folder)
    return [files for digest, files in copies.items() if digest not in checked]


def is_checked(file: Path) -> bool:
    return _hash_of(file) in _checked_hashes(file.parent)


def mark_checked(folder: Path, adapter: bytes) -> None:
    """If this fails, the adapter is only checked again."""
    present = _checked_hashes(folder) & set(map(_hash_of, _files(folder)))
    hashes = sorted({*present, hashlib.sha256(adapter).hexdigest()})
    with suppress(OSError):
        _write(folder / _CHECKED, "".join(f"{each}\n" for each in hashes).encode())


def remove_unfinished(folder: Path) -> None:
    """What a writer left when it was killed."""
    (folder / _UNFINISHED).unlink(missing_ok=True)


def rewrite(copies: list[Path], adapter: bytes) -> None:
    for file in copies:
        _write(file, adapter)


def _checked_hashes(folder: Path) -> set[str]:
    with suppress(OSError):
        return set((folder / _CHECKED).read_text("ascii", "replace").split())
    return set()


def _hash_of(file: Path) -> str | None:
    with suppress(OSError):
        return hashlib.sha256(file.read_bytes()).hexdigest()
    return None


def _chosen_folder(settings: LearningSettings) -> Path | None:
    if settings.adapter_dir is None:
        return None
    return data_dir() / os.path.expanduser(settings.adapter_dir)  # noqa: PTH111 (unknown users)


def _files(folder: Path) -> list[Path]:
    named = [folder / name for name in (ACTIVE, UNDONE, _UNFINISHED)]
    return [file for file in named if file.exists()] + kept(folder)


def _fall_back_to(folder: Path, earlier: list[Path]) -> None:
    if earlier:
        _write(folder / ACTIVE, earlier[-1].read_bytes())
    else:
        (folder / ACTIVE).unlink(missing_ok=True)


def _copy_of_active(folder: Path) -> Path | None:
    active = (folder / ACTIVE).read_bytes()
    return next((file for file in reversed(kept(folder)) if file.read_bytes() == active), None)


def _time_in_name(file: Path) -> int:
    return int(file.stem.rpartition("_")[2])


def _next_name(folder: Path) -> Path:
    """Later than all others, even within one second or after the clock was set back."""
    moment = max([int(time.time()), *(_time_in_name(file) + 1 for file in kept(folder))])
    return folder / f"logit_bias_{moment}.json"


def _write(path: Path, data: bytes) -> None:
    unfinished = path.with_name(_UNFINISHED)
    try:
        unfinished.touch(mode=0o600)
        with unfinished.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        replace_file(unfinished, path)
    finally:
        with suppress(OSError):
            unfinished.unlink()
