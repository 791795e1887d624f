"""The background thread that keeps the index in step with the editor and the disk."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import NamedTuple

from lsp_llm.config.sources import WORKSPACE_FILE
from lsp_llm.files import reading
from lsp_llm.files.paths import path_of, real_path
from lsp_llm.files.roots import Roots
from lsp_llm.secrets.exclusions import Exclusions
from lsp_llm.secrets.folder_rules import FolderRules
from lsp_llm.secrets.gate import without_secrets
from lsp_llm.secrets.gitignore import IgnoreRules
from lsp_llm.syntax.languages import language_of
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.documents import key_of
from lsp_llm.workspace.index import Index, Source
from lsp_llm.workspace.skeleton_cache import SkeletonCache
from lsp_llm.workspace.walking import FolderContents, is_former_name, list_folder, may_enter
from lsp_llm.workspace.watching import watch_for

logger = logging.getLogger(__name__)

MEMORY_CAP = 128 * 1024 * 1024
_MAX_FOLDERS = 4000
_SETTLE_SECONDS = 0.3
_LONGEST_SETTLE_SECONDS = 3.0
_CHARACTERS_A_SETTLING_SECOND = 70_000
_SLICE_SECONDS = 0.001


class _ClosedError(Exception):
    """Unwinds the thread from wherever it is."""


@dataclass
class _IndexedFolder:
    """A folder that is indexed and watched."""

    rules: IgnoreRules
    settings: tuple[FolderRules, ...]
    inode: int
    files: set[str]
    children: set[Path]


class _Origin(NamedTuple):
    """What a file's text in the index was taken from."""

    text: Snapshot | reading.FileStamp
    settings: tuple[FolderRules, ...]
    rules: IgnoreRules | None = None
    """None for an open document, which is indexed whatever they say."""


class Indexer:
    """Builds the index, and then does work in proportion to each change."""

    def __init__(self, roots: Sequence[Path], exclusions: Exclusions, *, watch: bool) -> None:
        self.index = Index()
        self.has_scanned = False
        """Whether every file has been read once."""
        self._roots, self._exclusions = roots, exclusions
        self._indexed: dict[str, _Origin] = {}
        self._thread = threading.Thread(target=self._run, name="workspace-index", daemon=True)
        # Shared with other threads, under `_wake`.
        self._wake = threading.Condition()
        self._edits: dict[str, tuple[float, Snapshot | None]] = {}
        self._changes: set[str] = set()
        self._busy, self._closed = True, False
        # The thread's own.
        self._open: dict[str, Source] = {}
        self._folders: dict[Path, _IndexedFolder] = {}
        # A method would make a cycle, which keeps a closed index until a rare full collection.
        report = partial(_post, self._wake, self._changes)
        self._watch = watch_for(roots, report) if watch else None
        self._slice_start = 0.0
        self._cache = SkeletonCache()

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        with self._wake:
            self._closed = True
            self._wake.notify_all()

    def edited(self, uri: str, snapshot: Snapshot | None) -> None:
        """None closes the document. A burst of keys is indexed once, when it has settled."""
        with self._wake:
            due = time.monotonic() + (_settling(snapshot) if snapshot and uri in self._open else 0)
            if uri not in self._edits or snapshot is None:
                self._wake.notify_all()
            self._edits[uri] = (due, snapshot)

    def wait_until_idle(self, timeout: float | None) -> bool:
        with self._wake:
            return self._wake.wait_for(
                lambda: self._closed or not (self._busy or self._edits or self._changes), timeout
            )

    def state_of(self, key: str) -> Hashable:
        """The document, or the stamps of the file and its ignore files; and its settings files."""
        if not (origin := self._indexed.get(key)):
            return None
        return (origin.text, origin.rules.stamps) if origin.rules else origin.text, origin.settings

    def rules_for(self, key: str) -> IgnoreRules | None:
        """The ignore rules under which a file was indexed."""
        origin = self._indexed.get(key)
        return origin.rules if origin else None

    def _run(self) -> None:
        try:
            self._index_edits()
            with self._cache.opened():
                self._survey(self._roots)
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

    def _wait_for_work(self) -> set[str]:
        with self._wake:
            self._busy = False
            self._wake.notify_all()
            while not self._closed:
                delays = [due - time.monotonic() for due, _ in self._edits.values()]
                if self._changes or min(delays, default=1) <= 0:
                    changes, self._busy = self._changes.copy(), True
                    self._changes.clear()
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
                self._index_document(snapshot)
            elif closed := self._open.pop(uri, None):
                self._indexed.pop(closed.key, None)
                self.index.put(closed, "", self._pause)
                self._index_file(Path(closed.key))

    def _index_document(self, snapshot: Snapshot) -> None:
        source = self._open[snapshot.uri] = source_of(snapshot, self._exclusions.roots)
        settings = self._exclusions.rules_for(path_of(snapshot))
        self._indexed.pop(source.key, None)
        self._put(source, path_of(snapshot), snapshot.text)
        self._indexed[source.key] = _Origin(snapshot, settings)

    def _apply(self, changes: set[str]) -> None:
        folders = set()
        for path in map(Path, sorted(changes)):
            if is_former_name(path):
                self._drop(path)
                self._index_file(path, exists=False)
                continue
            if os.path.islink(path):  # noqa: PTH114 (Path.is_symlink can raise)
                self._follow_secret(path)
            if path.name in (".gitignore", WORKSPACE_FILE):
                folders.add(path.parent)
            if path in self._folders or reading.is_folder(path):
                folders.add(path)
            self._index_file(path)
        self._survey(sorted(folders))

    def _survey(self, folders: Sequence[Path]) -> None:
        """Lists these again, and what is new below them. New watches call for a second pass."""
        fresh = {*self._list(folders), *(each for each in folders if each in self._folders)}
        while fresh and self._watch:
            self._watch.add(fresh)
            fresh = self._list(sorted(fresh))

    def _list(self, folders: Iterable[Path]) -> set[Path]:
        """Goes breadth first, so that every root has its share of the cap. Returns what is new."""
        waiting, seen, fresh = deque(folders), set(), set()
        while waiting:
            if (path := waiting.popleft()) in seen:
                continue
            seen.add(path)
            self._pause()
            if not (folder := self._read_folder(path)):
                self._drop(path)
                continue
            old = self._folders.get(path)
            if old is None or old.inode != folder.inode:
                fresh.add(path)
            rules = old and (old.rules.stamps, old.settings)
            is_same = path not in fresh and rules == (folder.rules.stamps, folder.settings)
            self._take_in(folder)
            waiting += (
                each for each in folder.children if not is_same or each not in self._folders
            )
        return fresh

    def _read_folder(self, path: Path) -> FolderContents | None:
        """None for a folder that is not to be indexed."""
        if path not in self._folders and len(self._folders) >= _MAX_FOLDERS:
            return None
        if path in self._roots:
            return list_folder(path, IgnoreRules.above(path), self._exclusions)
        parent = self._folders.get(path.parent)
        if parent is None or not may_enter(path, parent.rules, self._exclusions):
            return None
        parent.children.add(path)
        return list_folder(path, parent.rules, self._exclusions)

    def _take_in(self, folder: FolderContents) -> None:
        path = folder.path
        known = self._folders.setdefault(
            path, _IndexedFolder(folder.rules, folder.settings, folder.inode, set(), set())
        )
        known.rules, known.settings, known.inode = folder.rules, folder.settings, folder.inode
        for child in known.children.difference(folder.children):
            self._drop(child)
        for name in folder.links:
            self._follow_secret(path / name)
        for name in (*known.files.difference(folder.files), *folder.files):
            self._index_edits()
            self._index_file(path / name)

    def _drop(self, top: Path) -> None:
        """Takes a folder and all below it out of the index."""
        if parent := self._folders.get(top.parent):
            parent.children.discard(top)
        waiting, dropped = [top], set()
        while waiting:
            if known := self._folders.pop(path := waiting.pop(), None):
                dropped.add(path)
                waiting += known.children
                for name in known.files:
                    self._index_file(path / name)
        if dropped and self._watch:
            self._watch.remove(dropped)

    def _follow_secret(self, link: Path) -> None:
        if target := self._exclusions.note_link(link):
            self._put(_source(str(target), target, self._exclusions.roots), target, "")

    def _index_file(self, path: Path, *, exists: bool = True) -> None:
        self._pause()
        key, folder = str(path), self._folders.get(path.parent)
        origin = self._indexed.get(key)
        has_new_rules = origin and folder and origin.settings != folder.settings
        if origin and isinstance(origin.text, Snapshot):
            if has_new_rules:
                self._index_document(origin.text)
            return
        wanted = exists and folder is not None and not folder.rules.ignores(path, is_folder=False)
        stamp = reading.stamp_of(path) if wanted else None
        known = origin and origin.text
        if stamp != known or has_new_rules:
            self._indexed.pop(key, None)
            stamp = stamp if self.index.size < MEMORY_CAP else None
            if (text := self._read(path) if stamp else None) or known:
                self._put(_source(key, path, self._exclusions.roots), path, text or "")
        if folder and stamp:
            self._indexed[key] = _Origin(stamp, folder.settings, folder.rules)
            folder.files.add(path.name)
        elif folder:
            folder.files.discard(path.name)

    def _read(self, path: Path) -> str | None:
        if reading.is_skipped_file(path.name) or self._exclusions.excludes(path):
            return None
        return reading.read_text(path) if real_path(path) == path else None

    def _put(self, source: Source, path: PurePath, text: str) -> None:
        fit = not reading.is_skipped_file(path.name) and reading.looks_authored(text)
        kept = text if fit and not self._exclusions.excludes(path, text) else ""
        kept = without_secrets(kept, path, self._exclusions)
        self.index.put(source, kept, self._pause, self._cache.skeleton_of)


def _post(wake: threading.Condition, changes: set[str], paths: set[str]) -> None:
    with wake:
        changes |= paths
        wake.notify_all()


def _settling(snapshot: Snapshot) -> float:
    """The pause after which a document is indexed again. A long one outlasts a short pause."""
    seconds = len(snapshot.text) / _CHARACTERS_A_SETTLING_SECOND
    return min(max(seconds, _SETTLE_SECONDS), _LONGEST_SETTLE_SECONDS)


def source_of(snapshot: Snapshot, roots: Roots) -> Source:
    return _source(key_of(snapshot), path_of(snapshot), roots)


def _source(key: str, path: PurePath, roots: Roots) -> Source:
    return Source(key, roots.locate(path)[1], language_of(path.name).lineage)
