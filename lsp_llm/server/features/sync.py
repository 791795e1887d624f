"""Keeps our documents equal to the editor's, and starts work before the request comes."""

from lsprotocol import types as lsp

from lsp_llm.errors import UserError
from lsp_llm.learning.tracking import Edit
from lsp_llm.server.chats import answering
from lsp_llm.server.core import Json, Server
from lsp_llm.server.document import Document, path_of
from lsp_llm.text.snapshot import Snapshot

MAX_DOCUMENT_CHARACTERS = 16_000_000


def register(server: Server) -> None:
    @server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
    def did_open(params: lsp.DidOpenTextDocumentParams) -> None:
        item = params.text_document
        language = getattr(item.language_id, "value", item.language_id)
        snapshot = Snapshot(item.uri, item.text, item.version, language, path_of(item.uri))
        server.recorder.closed(item.uri)
        server.documents[item.uri] = Document(snapshot, server.editor.encoding)
        _publish(server, snapshot)

    @server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
    def did_change(params: lsp.DidChangeTextDocumentParams) -> None:
        document = server.documents.get(params.text_document.uri)
        if document is None:
            return
        cursor = None
        for change in params.content_changes:
            span = getattr(change, "range", None)
            old_length = len(document.snapshot.text)
            end = document.change(span, change.text, params.text_document.version)
            old_end = end + old_length - len(document.snapshot.text)
            server.recorder.edited(document.snapshot, Edit(end - len(change.text), old_end, end))
            cursor = end if span else None
        _publish(server, document.snapshot)
        for listener in server.edit_listeners:
            listener()
        if (
            cursor is not None
            and _may_work_ahead(server)
            and document.snapshot.uri not in answering
        ):
            server.completer.typed(document.snapshot, cursor)

    @server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
    def did_close(params: lsp.DidCloseTextDocumentParams) -> None:
        close_document(server, params.text_document.uri)

    @server.feature("lsp-llm/cursor")
    def cursor_rested(plain: Json) -> None:
        params = server.protocol.structure(plain, lsp.TextDocumentPositionParams)
        document = server.documents.get(params.text_document.uri)
        if document and _may_work_ahead(server):
            server.completer.rested(document.snapshot, document.offset(params.position))


def close_document(server: Server, uri: str) -> None:
    if server.documents.pop(uri, None):
        server.recorder.closed(uri)
        server.completer.closed(uri)
        server.files.closed(uri)


def _may_work_ahead(server: Server) -> bool:
    return server.settings_known.is_set() and not server.paused


def _publish(server: Server, snapshot: Snapshot) -> None:
    if len(snapshot.text) > MAX_DOCUMENT_CHARACTERS:
        close_document(server, snapshot.uri)
        raise UserError(
            f"{snapshot.path or snapshot.uri} has over {MAX_DOCUMENT_CHARACTERS:,} characters, "
            "so it gets no suggestions. Open it again once it is shorter."
        )
    server.follow_settings_files()
    server.files.update(snapshot)
