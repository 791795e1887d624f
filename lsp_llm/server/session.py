"""One editor's session: the state that features share, and what happens on each event."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path

from lsprotocol import types as lsp

from lsp_llm.config.settings import Settings
from lsp_llm.engine.pool import Engines, is_remote
from lsp_llm.engine.protocol import Status
from lsp_llm.errors import RequestError
from lsp_llm.learning.recorder import Recorder
from lsp_llm.models.progress import Notice
from lsp_llm.semantics.errors import MOST_ERRORS
from lsp_llm.semantics.facts import Facts
from lsp_llm.server.configuration import Configuration
from lsp_llm.server.document import Document, path_of
from lsp_llm.server.documents import Documents
from lsp_llm.server.editor import Editor
from lsp_llm.server.hooks import Hooks
from lsp_llm.server.relay import Relay
from lsp_llm.server.rpc.connection import Connection
from lsp_llm.server.tasks import Tasks
from lsp_llm.suggest.inline.completer import Completer
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace

MAX_DOCUMENT_CHARACTERS = 16_000_000


class Session:
    """Each event is a method here. It brings the shared parts up to date, then tells features."""

    def __init__(
        self,
        connection: Connection,
        configuration: Configuration,
        features: Iterable[Callable[["Session"], Hooks]],
        ended: asyncio.Event,
    ) -> None:
        self.connection = connection
        self.configuration = configuration
        self.ended = ended
        """Set it to make the server exit."""
        self.tasks = Tasks(connection.report_server_error)
        self.roots: list[Path] = []
        self.documents = Documents()
        self.notebooks: dict[str, Sequence[lsp.NotebookCell]] = {}
        """The cells of each open notebook, in order. Their texts are among the documents."""
        self.too_large: set[str] = set()
        """The URIs of documents that the editor has open, and we have dropped."""
        self.paused = False
        self.counters: Counter[str] = Counter()

        self.settings = Settings()
        self.settings_known = asyncio.Event()
        """Await it before using a model, or the default one may load in place of the user's."""
        self._problems_shown: set[str] = set()

        self.workspace = Workspace(self.roots, self.settings.context)
        self.engines = Engines(
            self.settings, self._model_changed, lambda: self.workspace.privacy.gate
        )
        self.recorder = Recorder(self._may_record, self._accepted, connection.show_error_once)
        self.recorder.restore_acceptance()
        self.relay = Relay(connection, self.find_open)
        self.facts = Facts(self.relay, self._may_quote)
        self.completer = Completer(
            self.engines,
            self.workspace,
            self.settings,
            self.recorder.acceptance,
            self.facts,
            self._suggestion_ready,
        )
        self.features = [feature(self) for feature in features]

    @property
    def editor(self) -> Editor:
        return self.connection.editor

    # Documents

    def open_document(self, item: lsp.TextDocumentItem) -> None:
        self.close_document(item.uri)
        language = getattr(item.language_id, "value", item.language_id)
        snapshot = Snapshot(item.uri, item.text, item.version, language, path_of(item.uri))
        if not self._publish(snapshot):
            return
        document = self.documents[item.uri] = self.editor.document(snapshot)
        self.facts.errors.opened(snapshot)
        for feature in self.features:
            feature.document_opened(document)

    def change_document(
        self,
        name: lsp.VersionedTextDocumentIdentifier,
        changes: Sequence[lsp.TextDocumentContentChangeEvent],
    ) -> None:
        if not (document := self.documents.get(name.uri)):
            return
        delta = document.change(changes, name.version)
        self.recorder.edited(delta)
        self.workspace.record(delta)
        self.facts.follow(delta)
        if not self._publish(delta.after):
            return
        for feature in self.features:
            feature.document_changed(document, delta)

    def close_document(self, uri: str) -> None:
        self.too_large.discard(uri)
        if not (document := self.documents.pop(uri, None)):
            return
        uri = document.snapshot.uri
        self.recorder.closed(uri)
        self.completer.closed(uri)
        self.workspace.closed(uri)
        self.facts.closed(uri)
        for feature in self.features:
            feature.document_closed(document)

    def arrange_notebook(self, uri: str, cells: Sequence[lsp.NotebookCell]) -> None:
        """Notes a notebook's cells as they are now: none once it is closed."""
        self.notebooks[uri] = cells
        if not cells:
            del self.notebooks[uri]
        code = [cell.document for cell in cells if cell.kind == lsp.NotebookCellKind.Code]
        self.workspace.arrange_notebook(uri, code)

    def document_saved(self) -> None:
        self.recorder.flush()

    def cursor_rested(self, uri: str, position: lsp.Position) -> None:
        if document := self.documents.get(uri):
            offset = document.offset(position)
            for feature in self.features:
                feature.cursor_rested(document, offset)

    async def report_diagnostics(self, uri: str, version: object, diagnostics: object) -> None:
        """Those for an older version are passed over, since a newer report is on its way."""
        document = await self.relay.document(uri)
        snapshot = document.snapshot
        if self.is_open(document) and version not in (None, snapshot.version):
            return
        errors = list(islice(self.relay.errors_in(document, diagnostics), MOST_ERRORS))
        if self.facts.errors.report(snapshot, errors):
            for feature in self.features:
                feature.errors_reported()

    def is_open(self, document: Document) -> bool:
        return self.documents.get(document.snapshot.uri) is document

    def find_open(self, uri: str) -> Document | None:
        """The open document with this URI, or with its path: editors escape URIs differently."""
        path = path_of(uri)
        same_file = (
            each for each in self.documents.values() if path and each.snapshot.path == path
        )
        return self.documents.get(uri) or next(same_file, None)

    def require_open(self, uri: str) -> Document:
        if document := self.find_open(uri):
            return document
        raise RequestError(
            "That document is not open. Open it, with lsp-llm enabled for its language."
        )

    def require_readable(self, snapshot: Snapshot) -> None:
        if self.workspace.privacy.is_excluded(snapshot):
            name = self.workspace.locate(snapshot)[1]
            raise RequestError(f"{name} is excluded or holds secrets, so no model may read it.")

    def _publish(self, snapshot: Snapshot) -> bool:
        """Hands a version to the workspace. If it is too large, closes its document instead."""
        if len(snapshot.text) > MAX_DOCUMENT_CHARACTERS:
            self.close_document(snapshot.uri)
            self.too_large.add(snapshot.uri)
            self.connection.show_error_once(
                f"{snapshot.path or snapshot.uri} has over {MAX_DOCUMENT_CHARACTERS:,} characters, "
                "so it gets no suggestions. Open it again once it is shorter."
            )
            return False
        self._follow_settings_files()
        self.workspace.update(snapshot)
        return True

    # Settings

    def apply_settings(self) -> None:
        """Merges the layers again, and tells the user of each new mistake in them."""
        self.settings, problems = self.configuration.read(self.roots)
        # Helix sends the same settings in two layers.
        distinct = {problem.detail: problem for problem in problems}
        for detail, problem in distinct.items():
            if detail not in self._problems_shown:
                self.connection.warn(str(problem))
        self._problems_shown = set(distinct)
        self.connection.forget_errors()
        self.engines.configure(self.settings)
        self.workspace.configure(self.roots, self.settings.context)
        self.completer.configure(self.settings)
        for feature in self.features:
            feature.settings_changed()

    async def current_settings(self) -> Settings:
        """The settings, once the editor has sent its part, and with the files as they are now."""
        await self.settings_known.wait()
        self._follow_settings_files()
        return self.settings

    def _follow_settings_files(self) -> None:
        # A `stat` for each file spares us a watcher, and works on any disk.
        if self.settings_known.is_set() and self.configuration.files_changed():
            self.apply_settings()

    # Models and the history

    def _model_changed(self, name: str, news: Status | Notice) -> None:
        for feature in self.features:
            feature.model_changed(name, news)

    def _suggestion_ready(self, snapshot: Snapshot, offset: int) -> None:
        if (document := self.documents.get(snapshot.uri)) and document.snapshot is snapshot:
            for feature in self.features:
                feature.suggestion_ready(document, offset)

    def _may_quote(self, snapshot: Snapshot) -> bool:
        return self.workspace.may_quote(snapshot, remote=is_remote(self.settings, "completion"))

    def _may_record(self, snapshot: Snapshot) -> bool:
        return self.settings.learning.record and self.workspace.privacy.may_record(snapshot)

    def _accepted(self) -> None:
        self.counters["accepted"] += 1

    # The end

    async def close(self) -> None:
        self.tasks.close()
        self.recorder.finish()
        await self.completer.close()
        await self.engines.close()
        self.workspace.close()
