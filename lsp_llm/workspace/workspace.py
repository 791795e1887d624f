"""What the rest of the server knows of the user's project."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath

from lsp_llm.config.settings import ContextSettings
from lsp_llm.files import reading
from lsp_llm.files.paths import on_this_disk, path_of, real_path
from lsp_llm.secrets.credentials import is_source
from lsp_llm.secrets.exclusions import Scope
from lsp_llm.secrets.gate import Gate, secrets_in, without_secrets
from lsp_llm.secrets.gitignore import IgnoredFiles
from lsp_llm.secrets.patches import quoted_lines
from lsp_llm.syntax.languages import language_of
from lsp_llm.text.delta import Delta
from lsp_llm.text.recent import RecentEdit, RecentEdits
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace import search, walking
from lsp_llm.workspace.index import Source
from lsp_llm.workspace.indexer import Indexer, source_of
from lsp_llm.workspace.quotes import Quote, Quotes
from lsp_llm.workspace.reloads import Reloads
from lsp_llm.workspace.search import Chunk

__all__ = ["Chunk", "Stamp", "Workspace"]

_MOST_FILES_LISTED = 50_000
_NAME_REACH = 200
"""How far before an edit the name of a credential may stand."""


@dataclass(frozen=True)
class Stamp:
    """The state of what a prompt was made from. It differs once the prompt is out of date."""

    files: tuple[str, ...]
    revisions: tuple[int | None, ...]
    cells: tuple[tuple[str, int], ...]
    has_scanned: bool
    quotes: tuple[Quote, ...] = field(compare=False)


class Workspace:
    """The open documents, their recent edits and the index of all files.

    Call it from one thread. Only `wait_until_indexed` waits for the index.
    """

    def __init__(self, roots: Sequence[Path], settings: ContextSettings) -> None:
        self._documents: dict[str, Snapshot] = {}
        self._uris: dict[str, str] = {}
        """By its key in the index, each open document."""
        self._notebooks: dict[str, list[str]] = {}
        self.edits = RecentEdits()
        self._started = False
        self._reloads = Reloads()
        self._set_up(roots, settings)
        self._set_up_gate(settings)

    def configure(self, roots: Sequence[Path], settings: ContextSettings) -> None:
        """Starts from an empty index, so that a newly excluded file is gone at once."""
        if (tuple(roots), settings.workspace, settings.exclude) != self._configuration:
            self._indexer.close()
            self._set_up(roots, settings)
        self._set_up_gate(settings)

    def start(self) -> None:
        if not self._started:
            self._started = True
            self._indexer.start()

    def wait_until_indexed(self, timeout: float | None = None) -> bool:
        """Starts indexing if need be. False if the time ran out."""
        self.start()
        return self._indexer.wait_until_idle(timeout)

    @property
    def has_scanned(self) -> bool:
        return self._indexer.has_scanned

    def close(self) -> None:
        self._indexer.close()

    def update(self, snapshot: Snapshot) -> None:
        if snapshot.uri not in self._documents:
            self._uris[source_of(snapshot, self._scope).key] = snapshot.uri
        self._documents[snapshot.uri] = snapshot
        self._indexer.edited(snapshot.uri, snapshot)
        self._reloads.note(snapshot)

    def record(self, delta: Delta) -> None:
        """Adds a change to the recent edits, if the user made it. Call it before `update`."""
        if self._reloads.is_reload(delta):
            self.edits.forget(delta.after.uri)
        else:
            self.edits.record(delta)

    def closed(self, uri: str) -> None:
        self.edits.forget(uri)
        self._reloads.forget(uri)
        self._documents.pop(uri, None)
        self._uris = {key: each for key, each in self._uris.items() if each != uri}
        self._indexer.edited(uri, None)

    def arrange_notebook(self, notebook_uri: str, cell_uris: Sequence[str]) -> None:
        """Notes the order of a notebook's code cells. A closed notebook has none."""
        if cell_uris:
            self._notebooks[notebook_uri] = list(cell_uris)
        else:
            self._notebooks.pop(notebook_uri, None)

    def cells_around(self, snapshot: Snapshot) -> tuple[list[Snapshot], list[Snapshot]]:
        """The code cells before and after this one that a model may read, in their order."""

        def readable(uris: Sequence[str]) -> list[Snapshot]:
            cells = (self._documents[uri] for uri in uris if uri in self._documents)
            return [cell for cell in cells if not self.is_excluded(cell)]

        for uris in self._notebooks.values():
            if snapshot.uri in uris:
                index = uris.index(snapshot.uri)
                return readable(uris[:index]), readable(uris[index + 1 :])
        return [], []

    def is_excluded(self, snapshot: Snapshot) -> bool:
        return self.objection_to(snapshot) is not None

    def objection_to(self, snapshot: Snapshot) -> str | None:
        """Why no model may read a document, if none may."""
        return self._scope.objection(path_of(snapshot), snapshot.text)

    def may_quote(self, snapshot: Snapshot, *, remote: bool) -> bool:
        """Whether a request that is made elsewhere may hold a file's text. Any thread may ask.

        An excluded file goes to no model. One that Git ignores goes to no remote model, unless it
        is the code of an installed library.
        """
        if self.is_excluded(snapshot):
            return False
        path = on_this_disk(path_of(snapshot))
        return not (remote and path and self._ignored.is_private(path))

    def may_record(self, snapshot: Snapshot) -> bool:
        """Whether lines of a document may enter the history."""
        return not (
            self._has_unread_settings
            or self.is_excluded(snapshot)
            or self._quotes_excluded(snapshot)
        )

    def files_holding(self, word: str, limit: int) -> list[Snapshot]:
        """Files with this word that are not excluded, the open ones first. Any thread may ask."""
        index, opened = self._indexer.index, list(self._documents.values())
        found = [each for each in opened if word in each.text and not self.is_excluded(each)]
        passages = filter(None, map(index.passages.get, index.holding(word, 16 * limit)))
        keys = {each.source.key for each in passages}
        keys -= {source_of(each, self._scope).key for each in opened}
        for path in map(Path, sorted(keys)[: max(limit - len(found), 0)]):
            if path.is_absolute() and (text := reading.read_text(path)):
                saved = Snapshot(path.as_uri(), text, 0, language_of(path.name).name, path)
                found += [] if self.is_excluded(saved) else [saved]
        return found[:limit]

    def files_defining(self, name: str) -> list[str]:
        """The real paths of the indexed files that define a name. Any thread may ask."""
        return list(dict.fromkeys(each.source.key for each in self._indexer.index.defining(name)))

    def indexed(self) -> Iterator[tuple[Source, set[str]]]:
        """Each file in the index, with the names that it defines. Any thread may ask."""
        return self._indexer.index.contents()

    def files_under(self, root: Path) -> Iterator[PurePosixPath]:
        """What is on disk and not ignored, from `root`. It is slow, and any thread may ask."""
        real = real_path(root)
        found = (
            PurePosixPath(path.relative_to(real).as_posix())
            for folder in walking.walk([real], self._scope)
            for name in folder.files
            if not folder.rules.ignores(path := folder.path / name, is_folder=False)
        )
        return islice(found, _MOST_FILES_LISTED)

    def locate(self, snapshot: Snapshot) -> tuple[str, str]:
        """The project's name and the path in it; outside every root, "" and the file's name."""
        return self._scope.locate(path_of(snapshot))

    def similar(self, snapshot: Snapshot, offset: int, *, limit: int) -> list[Chunk]:
        """Passages of other files that resemble the code around `offset`, best first."""
        asker = source_of(snapshot, self._scope)
        found = search.similar(self._indexer.index, asker, snapshot.text, offset, limit)
        return self._quotes.current(found)

    def definitions(self, snapshot: Snapshot, names: Iterable[str]) -> list[Chunk]:
        """The functions and types that have these names, without their bodies."""
        asker = source_of(snapshot, self._scope)
        return self._quotes.current(search.definitions(self._indexer.index, asker, names))

    def lacks_member(self, snapshot: Snapshot, kind: str, member: str) -> bool:
        """Whether the workspace defines a type, and that type surely has no such member."""
        asker, open_types = source_of(snapshot, self._scope), language_of(snapshot).open_types
        return search.lacks_member(self._indexer.index, asker, kind, member, open_types=open_types)

    def recent_edits(self, limit: int) -> list[tuple[Snapshot, RecentEdit]]:
        """The user's latest edits that a model may read, the newest first."""
        found = ((self._documents.get(edit.uri), edit) for edit in self.edits.newest(limit))
        return [(each, edit) for each, edit in found if each and not self._is_secret(each, edit)]

    def chunk_of(self, snapshot: Snapshot, text: str) -> Chunk:
        """Some text from a document, without its secrets."""
        source = source_of(snapshot, self._scope)
        text = without_secrets(text, source.path, self._scope)
        return Chunk(source.key, source.path, text)

    def stamp(self, snapshot: Snapshot, chunks: Sequence[Chunk]) -> Stamp:
        """For a prompt in this document that holds these chunks."""
        others = {chunk.file for chunk in chunks} - {source_of(snapshot, self._scope).key}
        return self._stamp(snapshot, tuple(sorted(others)), self._quotes.of(chunks))

    def is_fresh(self, snapshot: Snapshot, stamp: Stamp) -> bool:
        """False once another file that a prompt quotes has changed, or the index has finished."""
        return stamp == self._stamp(snapshot, stamp.files, stamp.quotes)

    def has_withdrawn(self, stamp: Stamp) -> bool:
        """Whether a prompt holds text that has since been deleted, moved, ignored or edited out."""
        return self._quotes.any_withdrawn(stamp.quotes)

    def lines_like(self, snapshot: Snapshot, offset: int, *, limit: int) -> list[str]:
        """Pairs of lines from other files that could continue the line at `offset`, best first."""
        asker = source_of(snapshot, self._scope)
        return search.lines_like(self._indexer.index, asker, snapshot.text, offset, limit)

    def _stamp(
        self, snapshot: Snapshot, files: tuple[str, ...], quotes: tuple[Quote, ...]
    ) -> Stamp:
        revisions = tuple(map(self._indexer.index.revisions.get, files))
        cells = tuple((c.uri, c.version) for side in self.cells_around(snapshot) for c in side)
        return Stamp(files, revisions, cells, self._indexer.has_scanned, quotes)

    def _is_secret(self, document: Snapshot, edit: RecentEdit) -> bool:
        if self.is_excluded(document) or self._quotes_excluded(document):
            return True
        lead = document.text[max(edit.span.start - _NAME_REACH, 0) : edit.span.start]
        sides = (
            secrets_in(lead + side, path_of(document).name) for side in (edit.before, edit.after)
        )
        return any(span.end > len(lead) for spans in sides for span in spans)

    def _quotes_excluded(self, document: Snapshot) -> bool:
        """Whether it is a patch with hunks of an excluded file."""
        is_patch = not is_source(document.uri)
        return is_patch and any(quoted_lines(document.text, self._scope.excludes_named))

    def _opened(self, key: str) -> Snapshot | None:
        return self._documents.get(self._uris.get(key, ""))

    def _set_up_gate(self, settings: ContextSettings) -> None:
        self._has_unread_settings = bool(settings.unread)
        self.gate = Gate(self._scope, lambda: list(self._documents.values()), settings.unread)

    def _set_up(self, roots: Sequence[Path], settings: ContextSettings) -> None:
        self._configuration = (tuple(roots), settings.workspace, settings.exclude)
        self._scope = Scope(roots, settings.exclude)
        self._ignored = IgnoredFiles(self._scope.indexable_roots())
        indexed = self._scope.indexable_roots() if settings.workspace else []
        self._indexer = Indexer(indexed, self._scope)
        self._quotes = Quotes(self._indexer, self._scope, self._opened)
        for uri, snapshot in self._documents.items():
            self._indexer.edited(uri, snapshot)
        if self._started:
            self._indexer.start()
