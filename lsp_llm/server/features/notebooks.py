"""Notebook sync: each cell is an ordinary document, and the session learns their order."""

from lsprotocol import types as lsp

from lsp_llm.server.feature import Feature, handles


class NotebookSync(Feature):
    @handles(lsp.NOTEBOOK_DOCUMENT_DID_OPEN)
    def did_open(self, params: lsp.DidOpenNotebookDocumentParams) -> None:
        notebook = params.notebook_document
        self.session.arrange_notebook(notebook.uri, notebook.cells)
        for item in params.cell_text_documents:
            self.session.open_document(item)

    @handles(lsp.NOTEBOOK_DOCUMENT_DID_CHANGE)
    def did_change(self, params: lsp.DidChangeNotebookDocumentParams) -> None:
        if not (changes := params.change.cells):
            return
        uri = params.notebook_document.uri
        cells = list(self.session.notebooks.get(uri, ()))
        if structure := changes.structure:
            splice = structure.array
            cells[splice.start : splice.start + splice.delete_count] = splice.cells or ()
            for name in structure.did_close or ():
                self.session.close_document(name.uri)
            for item in structure.did_open or ():
                self.session.open_document(item)
        if structure or changes.data:
            updated = {cell.document: cell for cell in changes.data or ()}
            self.session.arrange_notebook(uri, [updated.get(cell.document, cell) for cell in cells])
        for content in changes.text_content or ():
            self.session.change_document(content.document, content.changes)

    @handles(lsp.NOTEBOOK_DOCUMENT_DID_SAVE)
    def did_save(self, _params: lsp.DidSaveNotebookDocumentParams) -> None:
        self.session.document_saved()

    @handles(lsp.NOTEBOOK_DOCUMENT_DID_CLOSE)
    def did_close(self, params: lsp.DidCloseNotebookDocumentParams) -> None:
        for name in params.cell_text_documents:
            self.session.close_document(name.uri)
        self.session.arrange_notebook(params.notebook_document.uri, ())
