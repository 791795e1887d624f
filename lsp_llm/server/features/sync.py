"""Passes what the editor does with its documents on to the session."""

from lsprotocol import types as lsp

from lsp_llm.server.feature import Feature, Json, handles


class DocumentSync(Feature):
    @handles(lsp.TEXT_DOCUMENT_DID_OPEN)
    def did_open(self, params: lsp.DidOpenTextDocumentParams) -> None:
        self.session.open_document(params.text_document)

    @handles(lsp.TEXT_DOCUMENT_DID_CHANGE)
    def did_change(self, params: lsp.DidChangeTextDocumentParams) -> None:
        self.session.change_document(params.text_document, params.content_changes)

    @handles(lsp.TEXT_DOCUMENT_DID_SAVE)
    def did_save(self, params: lsp.DidSaveTextDocumentParams) -> None:
        if document := self.session.documents.get(params.text_document.uri):
            self.session.recorder.saved(document.snapshot.uri)
        self.session.document_saved()

    @handles(lsp.TEXT_DOCUMENT_DID_CLOSE)
    def did_close(self, params: lsp.DidCloseTextDocumentParams) -> None:
        self.session.close_document(params.text_document.uri)

    @handles("lsp-llm/cursor")
    def cursor(self, plain: Json) -> None:
        params = self.connection.protocol.structure(plain, lsp.TextDocumentPositionParams)
        self.session.cursor_rested(params.text_document.uri, params.position)

    @handles("lsp-llm/diagnostics")
    async def diagnostics(self, plain: Json) -> None:
        if isinstance(plain, dict) and isinstance(uri := plain.get("uri"), str):
            await self.session.report_diagnostics(
                uri, plain.get("version"), plain.get("diagnostics")
            )
