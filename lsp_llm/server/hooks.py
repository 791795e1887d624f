"""The events of a session, as its features hear of them."""

from lsprotocol import types as lsp

from lsp_llm.engine.protocol import Status
from lsp_llm.models.progress import Notice
from lsp_llm.server.document import Document
from lsp_llm.text.delta import Delta


class Hooks:
    """Each is called in the order of the features, once the session itself is up to date."""

    def editor_known(self) -> None:
        """The editor has said what it can do, and has not yet been told what we can."""

    def document_opened(self, document: Document) -> None:
        """The editor opened a file or a notebook's cell."""

    def document_changed(self, document: Document, delta: Delta) -> None:
        """The text changed. This runs on every key, so it must be quick."""

    def document_closed(self, document: Document) -> None:
        """The document is gone: closed, too large, or about to be opened anew."""

    def cursor_rested(self, document: Document, offset: int) -> None:
        """The cursor stopped here. Only our own plugins say so."""

    def suggestion_ready(self, document: Document, offset: int) -> None:
        """Asking again at this place would give a new or a longer suggestion."""

    def errors_reported(self) -> None:
        """The other language server reports errors that an edit may have caused."""

    def settings_changed(self) -> None:
        """The settings were read again, and may differ."""

    def model_changed(self, name: str, news: Status | Notice) -> None:
        """A model has a new status, or something to tell the user."""

    async def code_actions(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        """What this feature adds to the editor's menu of code actions."""
        return []

    async def own_inline(
        self, params: lsp.InlineCompletionParams
    ) -> list[lsp.InlineCompletionItem] | None:
        """What to show as ghost text in place of the usual suggestion. None leaves that alone."""
        return None

    async def own_popup(self, params: lsp.CompletionParams) -> lsp.CompletionList | None:
        """What to show in the completion popup in place of the usual suggestion, if anything."""
        return None
