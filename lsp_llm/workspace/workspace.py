"""What the rest of the server knows of the user's project."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from lsp_llm.config.settings import ContextSettings
from lsp_llm.files.paths import path_of
from lsp_llm.secrets.exclusions import Exclusions
from lsp_llm.text.delta import Delta
from lsp_llm.text.recent import RecentEdit, RecentEdits
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.documents import OpenDocuments
from lsp_llm.workspace.indexer import Indexer
from lsp_llm.workspace.privacy import Privacy
from lsp_llm.workspace.queries import ProjectSearch
from lsp_llm.workspace.quotes import Quotes, Stamp
from lsp_llm.workspace.reloads import Reloads
from lsp_llm.workspace.search import Chunk

__all__ = ["Chunk", "Stamp", "Workspace"]


class Workspace:
    """The open documents, their recent edits and the index of all files.

    Change it from one thread. Only `wait_until_indexed` waits for the index. New settings replace
    `privacy`, `search` and `quotes`, so do not keep them.
    """

    privacy: Privacy
    search: ProjectSearch
    quotes: Quotes

    def __init__(
        self, roots: Sequence[Path], settings: ContextSettings, *, watch: bool = True
    ) -> None:
        """Without `watch` the disk is read once, which is quicker to start and to end."""
        self._watch = watch
        self._documents = OpenDocuments()
        self.edits = RecentEdits()
        self._started = False
        self._reloads = Reloads()
        self._set_up_index(roots, settings)
        self._set_up_parts(settings)

    def configure(self, roots: Sequence[Path], settings: ContextSettings) -> None:
        """Starts from an empty index, so that a newly excluded file is gone at once."""
        if (tuple(roots), settings.workspace, settings.exclude) != self._configuration:
            self._indexer.close()
            self._set_up_index(roots, settings)
        self._set_up_parts(settings)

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
        self._documents.put(snapshot)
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
        self._documents.remove(uri)
        self.privacy.gate.document_secrets.forget(uri)
        self._indexer.edited(uri, None)

    def arrange_notebook(self, notebook_uri: str, cell_uris: Sequence[str]) -> None:
        """Notes the order of a notebook's code cells. A closed notebook has none."""
        self._documents.arrange_notebook(notebook_uri, cell_uris)

    def locate(self, snapshot: Snapshot) -> tuple[str, str]:
        """The project's name and the path in it; outside every root, "" and the file's name."""
        return self._exclusions.roots.locate(path_of(snapshot))

    def may_quote(self, snapshot: Snapshot, *, remote: bool) -> bool:
        """Whether a request that is made elsewhere may hold a file's text. Any thread may ask.

        An excluded file goes to no model. One that Git ignores goes to no remote model, unless it
        is the code of an installed library.
        """
        return self.privacy.may_quote(snapshot, remote=remote)

    def cells_around(
        self, snapshot: Snapshot, *, remote: bool
    ) -> tuple[list[Snapshot], list[Snapshot]]:
        """The code cells before and after this one that may be quoted in it, in their order."""
        above, below = (
            [cell for cell in side if self.privacy.may_quote(cell, snapshot, remote=remote)]
            for side in self._documents.cells_around(snapshot.uri)
        )
        return above, below

    def recent_edits(
        self, limit: int, asker: Snapshot, *, remote: bool
    ) -> list[tuple[Snapshot, RecentEdit]]:
        """The user's latest edits that may be quoted in `asker`, the newest first."""

        @cache
        def quotable(uri: str) -> Snapshot | None:
            found = self._documents.with_uri(uri)
            return found if found and self.privacy.may_quote(found, asker, remote=remote) else None

        return [
            (document, edit)
            for edit in self.edits.newest(limit)
            if (document := quotable(edit.uri)) and not self.privacy.touches_secret(document, edit)
        ]

    def files_holding(self, word: str, limit: int) -> list[Snapshot]:
        """For a search on this machine. Ask `may_quote` before a model reads one of them."""
        return self.search.files_holding(word, limit, remote=False)

    def _set_up_index(self, roots: Sequence[Path], settings: ContextSettings) -> None:
        self._configuration = (tuple(roots), settings.workspace, settings.exclude)
        self._exclusions = Exclusions(roots, settings.exclude)
        indexed = self._exclusions.roots.projects if settings.workspace else []
        self._indexer = Indexer(indexed, self._exclusions, watch=self._watch)
        for snapshot in self._documents.all():
            self._indexer.edited(snapshot.uri, snapshot)
        if self._started:
            self._indexer.start()

    def _set_up_parts(self, settings: ContextSettings) -> None:
        self.privacy = Privacy(self._exclusions, settings, self._documents)
        self.quotes = Quotes(self._indexer, self._documents, self.privacy)
        self.search = ProjectSearch(self._indexer.index, self._documents, self.privacy, self.quotes)
