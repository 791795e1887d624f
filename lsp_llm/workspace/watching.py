"""Reports changes in a set of folders, through the operating system's notifications."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

logger = logging.getLogger(__name__)

# watchfiles holds the GIL while it sets up a batch of watches.
_BATCH = 500
_STEP_MS, _LONGEST_GATHERING_MS = 200, 1600
_RETIRING_SECONDS = (_LONGEST_GATHERING_MS + 2 * _STEP_MS) / 1000

Report = Callable[[set[str]], None]
"""Is given paths as text: as a `Path` on Windows, a name equals the one that it was renamed to."""


def watch_for(roots: Collection[Path], report: Report) -> "Watch | TreeWatch":
    """The kind of watch that suits this system."""
    return TreeWatch(roots, report) if sys.platform in ("win32", "darwin") else Watch(report)


class TreeWatch:
    """Watches each root with all below it, and passes on what concerns the added folders.

    On Windows a watch keeps the folders above it from being renamed, and on macOS each new one
    makes the system start all the others again.
    """

    def __init__(self, roots: Collection[Path], report: Report) -> None:
        self._roots = frozenset(roots)
        self._report = report
        self._folders: set[Path] = set()
        self._watch = Watch(self._sift, recursive=True)

    def add(self, folders: Collection[Path]) -> None:
        self._folders.update(folders)
        if roots := self._roots.intersection(folders):
            self._watch.add(roots)

    def remove(self, folders: Collection[Path]) -> None:
        self._folders.difference_update(folders)
        self._watch.remove(self._roots.intersection(folders))

    def stop(self) -> None:
        self._watch.stop()

    def _sift(self, names: set[str]) -> None:
        if wanted := set(filter(self._concerns_us, names)):
            self._report(wanted)

    def _concerns_us(self, name: str) -> bool:
        return (path := Path(name)).parent in self._folders or path in self._roots


class Watch:
    """Watches each folder on its own: on Linux, a recursive watch would enter `node_modules`."""

    def __init__(self, report: Report, *, recursive: bool = False) -> None:
        self._report, self._recursive = report, recursive
        self._batches: list[_Batch] = []

    def add(self, folders: Collection[Path]) -> None:
        """Returns once the watches are in place. A folder that was made anew needs a new one."""
        self.remove(folders)
        # Each batch takes a thread, so one that has room is replaced by a fuller one.
        smallest = min(self._batches, key=lambda batch: len(batch.folders), default=None)
        replaced = smallest if smallest and len(smallest.folders) + len(folders) <= _BATCH else None
        wanted = [*filter(_has_a_plain_name, folders), *(replaced.folders if replaced else ())]
        for start in range(0, len(wanted), _BATCH):
            batch = _Batch(wanted[start : start + _BATCH], self._report, self._recursive)
            self._batches.append(batch)
        if replaced:
            self._batches.remove(replaced)
            replaced.retire()

    def remove(self, folders: Collection[Path]) -> None:
        for batch in list(self._batches):
            batch.folders = batch.folders.difference(folders)
            if not batch.folders:
                self._batches.remove(batch)
                batch.retire()

    def stop(self) -> None:
        for batch in self._batches:
            batch.ends_at = 0


class _Batch:
    """A thread that watches some folders. It is also what tells watchfiles when to stop."""

    def __init__(self, folders: Sequence[Path], report: Report, recursive: bool) -> None:
        self.folders = frozenset(folders)
        self.ends_at = float("inf")
        self._report, self._recursive = report, recursive
        self._in_place = threading.Event()
        self._may_have_missed = False
        # Not a daemon: native code that wakes up in a finalized interpreter aborts it.
        threading.Thread(target=self._run, name="workspace-watch", daemon=False).start()
        self._in_place.wait()

    def retire(self) -> None:
        """Ends once it has had the time to report what it has gathered."""
        self.ends_at = time.monotonic() + _RETIRING_SECONDS

    def is_set(self) -> bool:
        """watchfiles asks this at each step, the first time when the watches are in place."""
        self._in_place.set()
        if self._may_have_missed:
            self._may_have_missed = False
            self._report(set(map(str, self.folders)))
        return time.monotonic() >= self.ends_at or not threading.main_thread().is_alive()

    def _run(self) -> None:
        try:
            while self._watch_until_fault():
                self._may_have_missed = True
        finally:
            self._in_place.set()

    def _watch_until_fault(self) -> bool:
        """True if it is worth starting again."""
        from watchfiles import watch

        folders = self.folders
        try:
            for changes in watch(
                *folders,
                watch_filter=None,
                recursive=self._recursive,
                debounce=_LONGEST_GATHERING_MS,
                step=_STEP_MS,
                rust_timeout=0,
                stop_event=self,
                force_polling=False,
                ignore_permission_denied=True,
            ):
                self._report({path for _, path in changes})
        except (OSError, RuntimeError) as error:
            if vanished := {folder for folder in folders if not os.path.isdir(folder)}:  # noqa: PTH112
                self.folders -= vanished
                self._report(set(map(str, vanished)))
                return bool(self.folders)
            # watchfiles gives up at a name that is not UTF-8, and drops what it had gathered.
            if "decode path" in str(error):
                return True
            logger.warning("Some folders are not watched for changes: %s", type(error).__name__)
        return False


def _has_a_plain_name(folder: Path) -> bool:
    try:
        str(folder).encode()
    except UnicodeEncodeError:
        logger.warning("A folder is not watched for changes, since its name is not UTF-8.")
        return False
    return True
