"""The background thread that keeps the index in step with the editor and the disk."""

import logging
import os
import threading
import time
from collections.abc import Sequence
from itertools import islice
from pathlib import Path, PurePath

from lsp_llm.syntax.languages import language_of
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace import reading
from lsp_llm.workspace.index import Index, Source
from lsp_llm.workspace.patterns import IgnoreRules
from lsp_llm.workspace.scope import Scope, path_of, real_path
from lsp_llm.workspace.walking import may_enter, walk
from lsp_llm.workspace.watching import Watch

logger = logging.getLogger(__name__)

MEMORY_CAP = 128 * 1024 * 1024
_MAX_FOLDERS = 4000
_SETTLE_SECONDS = 0.3
_SLICE_SECONDS = 0.001


class _ClosedError(Exception):
    """Unwinds the thread from wherever it is."""


class Indexer:
    def __init__(self, roots: Sequence[Path], scope: Scope) -> None:
        self.index = Index()
        self.has_scanned = False
        """Whether every file has been read once."""
        self._roots, self._scope = roots, scope
        self._thread = threading.Thread(target=self._run, name="workspace-index", daemon=True)
        # Shared with other threads, under `_wake`.
        self._wake = threading.Condition()
        self._edits: dict[str, tuple[float, Snapshot | None]] = {}
        self._changes: set[Path] = set()
        self._busy, self._closed = True, False
        # The thread's own.
        self._open: dict[str, Source] = {}
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._folders: dict[Path, IgnoreRules] = {}
        self._watch: Watch | None = None
        self._slice_start = 0.0

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        with self._wake:
            self._closed = True
            self._wake.notify_all()

    def edited(self, uri: str, snapshot: Snapshot | None) -> None:
        """None closes the document. A burst of keys is indexed once, when it has settled."""
        with self._wake:
            due = time.monotonic() + (_SETTLE_SECONDS if snapshot and uri in self._open else 0)
            if uri not in self._edits or snapshot is None:
                self._wake.notify_all()
            self._edits[uri] = (due, snapshot)

    def wait_until_idle(self, timeout: float | None) -> bool:
        with self._wake:
            return self._wake.wait_for(
                lambda: self._closed or not (self._busy or self._edits or self._changes), timeout
            )

    def _changed(self, paths: set[Path]) -> None:
        with self._wake:
            self._changes |= paths
            self._wake.notify_all()

    def _run(self) -> None:
        try:
            self._index_edits()
            self._scan()
            self.has_scanned = True
            while True:
                self._apply(self._wait_for_work())
                self._index_edits()
        except _ClosedError:
            pass
        except Exception:
            logger.exception("Indexing the workspace stopped")
        finally:
            self.close()
            if self._watch:
                self._watch.stop()

    def _wait_for_work(self) -> set[Path]:
        with self._wake:
            self._busy = False
            self._wake.notify_all()
            while not self._closed:
                delays = [due - time.monotonic() for due, _ in self._edits.values()]
                if self._changes or min(delays, default=1) <= 0:
                    changes, self._changes, self._busy = self._changes, set(), True
                    return changes
                self._wake.wait(min(delays, default=None))
        raise _ClosedError

    def _pause(self) -> None:
        """Lets go of the GIL every millisecond, and for longer while the user types."""
        if self._closed:
            raise _ClosedError
        if time.perf_counter() - self._slice_start > _SLICE_SECONDS:
            time.sleep(_SLICE_SECONDS * (4 if self._edits else 0.1))
            self._slice_start = time.perf_counter()

    def _index_edits(self) -> None:
        with self._wake:
            ready = [uri for uri, (due, _) in self._edits.items() if due <= time.monotonic()]
            edits = [(uri, self._edits.pop(uri)[1]) for uri in ready]
        for uri, snapshot in edits:
            if snapshot:
                source = self._open[uri] = source_of(snapshot, self._scope)
                self._stamps.pop(source.key, None)
                self._put(source, path_of(snapshot), snapshot.text)
            elif closed := self._open.pop(uri, None):
                self.index.put(closed, "", self._pause)
                self._index_file(Path(closed.key))

    def _apply(self, changes: set[Path]) -> None:
        if any(map(self._reshapes_tree, changes)):
            self._scan(rewatch=not changes.isdisjoint(self._folders))
            return
        for path in sorted(changes):
            if os.path.islink(path):  # noqa: PTH114 (Path.is_symlink can raise)
                self._follow_secret(path)
            self._index_file(path)

    def _reshapes_tree(self, path: Path) -> bool:
        self._pause()
        if path.name == ".gitignore" or path in self._folders:
            return True
        rules = self._folders.get(path.parent)
        return rules is not None and reading.is_folder(path) and may_enter(path, rules, self._scope)

    def _scan(self, *, rewatch: bool = False) -> None:
        """Reads only what changed. New watches call for a second pass, for what they missed."""
        while True:
            watched, self._folders = self._folders, {}
            gone = set(self._stamps)
            for folder in islice(walk(self._roots, self._scope), _MAX_FOLDERS):
                self._folders[folder.path] = folder.rules
                self._pause()
                for name in folder.links:
                    self._follow_secret(folder.path / name)
                for name in folder.files:
                    self._index_edits()
                    self._index_file(path := folder.path / name)
                    gone.discard(str(path))
            for key in gone:
                self._index_file(Path(key))
            if not rewatch and self._folders.keys() == watched.keys():
                return
            if self._watch:
                self._watch.stop()
            self._watch, rewatch = Watch(list(self._folders), self._changed), False

    def _follow_secret(self, link: Path) -> None:
        if target := self._scope.note_link(link):
            self._put(_source(str(target), target, self._scope), target, "")

    def _index_file(self, path: Path) -> None:
        self._pause()
        key, rules = str(path), self._folders.get(path.parent)
        if any(source.key == key for source in self._open.values()):
            return
        wanted = rules is not None and not rules.ignores(path, is_folder=False)
        stamp = reading.stamp_of(path) if wanted else None
        if stamp == self._stamps.get(key):
            return
        known = self._stamps.pop(key, None)
        text = None
        if stamp and self.index.size < MEMORY_CAP:
            self._stamps[key] = stamp
            if not reading.is_skipped_file(path.name) and not self._scope.excludes(path):
                text = reading.read_text(path) if real_path(path) == path else None
        if text or known:
            self._put(_source(key, path, self._scope), path, text or "")

    def _put(self, source: Source, path: PurePath, text: str) -> None:
        fit = not reading.is_skipped_file(path.name) and reading.looks_authored(text)
        kept = text if fit and not self._scope.excludes(path, text) else ""
        self.index.put(source, kept, self._pause)


def source_of(snapshot: Snapshot, scope: Scope) -> Source:
    key = str(real_path(snapshot.path)) if snapshot.path else snapshot.uri
    return _source(key, path_of(snapshot), scope)


def _source(key: str, path: PurePath, scope: Scope) -> Source:
    return Source(key, scope.locate(path)[1], language_of(path.name).lineage)
