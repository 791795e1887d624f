"""The commands `lsp-llm.chat` and `lsp-llm.stop`, and the code actions of a chat document."""

from typing import Any

from lsprotocol import types as lsp

from lsp_llm.chat.document import is_chat, new_document, turns
from lsp_llm.errors import RequestError
from lsp_llm.server import chats
from lsp_llm.server.document import Document, path_of
from lsp_llm.server.feature import Argument, Feature, command
from lsp_llm.server.features.code_actions import command_action
from lsp_llm.server.features.generate import GenerateRequest, engine_for, respond
from lsp_llm.server.session import Session
from lsp_llm.text.edit import Change
from lsp_llm.text.snapshot import Snapshot


class _ChatRequest(GenerateRequest):
    uri: str | None = None
    quotes: str | None = None
    """The URI of the document from which the editor took code for the last message."""


class Chats(Feature):
    """Answers chats, and remembers the place that the user left to write in one."""

    _left: tuple[Document, int] | None = None

    def document_opened(self, document: Document) -> None:
        self.cursor_rested(document, 0)

    def document_changed(self, document: Document, change: Change) -> None:
        self.cursor_rested(document, change.cursor or 0)

    def document_closed(self, document: Document) -> None:
        if self._left and self._left[0] is document:
            self._left = None

    def cursor_rested(self, document: Document, offset: int) -> None:
        if not is_chat(document.snapshot.uri, document.snapshot.text):
            self._left = document, offset

    @command("lsp-llm.chat")
    async def chat(self, argument: Argument) -> dict[str, Any]:
        session = self.session
        if not argument:
            return {"uri": (await chats.create_chat(session, new_document())).as_uri()}
        request = _ChatRequest.parse(argument)
        if request.prompt is not None or (request.uri is None) == (request.messages is None):
            raise RequestError("Give lsp-llm.chat either messages or uri, or no argument.")
        await session.current_settings()
        if request.quotes is not None:
            session.require_readable(_quoted(session, request.quotes))
        if request.uri is None:
            return await respond(session, request)
        self.connection.forget_errors()
        document = session.require_open(request.uri)
        left = self._left
        origin = (left[0].snapshot, left[1]) if left and left[0] is not document else None
        engine = engine_for(session, "chat", request.model)
        chats.start_answer(session, document, engine, request, origin)
        return {"uri": request.uri}

    @command("lsp-llm.stop")
    async def stop(self, _argument: Argument) -> dict[str, int]:
        return {"stopped": self.session.tasks.stop()}

    async def code_actions(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        uri = params.text_document.uri
        document = self.session.documents.get(uri)
        if document and document.being_answered:
            return [command_action("Stop", "lsp-llm.stop", {})]
        if not (document and is_chat(uri, document.snapshot.text)):
            return []
        if params.context.trigger_kind == lsp.CodeActionTriggerKind.Automatic and not _on_question(
            document.snapshot.text, document.offset(params.range.start)
        ):
            return []
        return [command_action("Send", "lsp-llm.chat", {"uri": uri})]


def _quoted(session: Session, uri: str) -> Snapshot:
    """The quoted document. One that is not open, such as an old revision, has only its name."""
    document = session.documents.get(uri)
    return document.snapshot if document else Snapshot(uri, "", path=path_of(uri))


def _on_question(text: str, offset: int) -> bool:
    """Whether `offset` is in or after a question that has no answer yet."""
    try:
        return any(last.role == "user" and offset >= last.start for last in turns(text)[-1:])
    except RequestError:  # Sending it tells the user what is wrong.
        return False
