"""The commands `lsp-llm.chat` and `lsp-llm.stop`, and the code actions of a chat document."""

import dataclasses
from typing import Any

from lsprotocol import types as lsp

from lsp_llm.chat.briefing import Origin
from lsp_llm.chat.document import is_chat, new_document, turns
from lsp_llm.chat.request import caveats
from lsp_llm.config.parameters import Parameters
from lsp_llm.engine.loops import answer_without_loop
from lsp_llm.errors import RequestError
from lsp_llm.server import chats
from lsp_llm.server.document import Document, path_of
from lsp_llm.server.feature import Argument, Feature, command
from lsp_llm.server.features.code_actions import command_action
from lsp_llm.server.features.generate import GenerateRequest, engine_for, respond, stream
from lsp_llm.server.session import Session
from lsp_llm.text.delta import Delta
from lsp_llm.text.snapshot import Snapshot


class _Position(Parameters):
    uri: str
    position: dict[str, Any] = {"line": 0, "character": 0}  # noqa: RUF012 (pydantic copies it)


class _ChatRequest(GenerateRequest):
    uri: str | None = None
    quotes: str | None = None
    """The URI of the document from which the editor took code for the last message."""
    origin: _Position | None = None
    project: bool = False


class Chats(Feature):
    """Answers chats, and remembers the place that the user left to write in one."""

    _left: tuple[Document, int] | None = None

    def document_opened(self, document: Document) -> None:
        self.cursor_rested(document, 0)

    def document_changed(self, document: Document, delta: Delta) -> None:
        self.cursor_rested(document, delta.cursor or 0)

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
            if request.origin or request.project:
                return await _respond_with_project(session, request, self._origin(request))
            return await respond(session, request)
        self.connection.forget_errors()
        document = session.require_open(request.uri)
        origin = self._origin(request)
        if origin and origin[0] is document.snapshot:
            origin = None
        engine = engine_for(session, "chat", request.model)
        chats.start_answer(session, document, engine, request, origin)
        return {"uri": request.uri}

    def _origin(self, request: _ChatRequest) -> Origin | None:
        """The place that the request names, or else the one that the user left."""
        if not request.origin:
            return self._left and (self._left[0].snapshot, self._left[1])
        if not (document := self.session.find_open(request.origin.uri)):
            return None
        position = self.connection.protocol.structure(request.origin.position, lsp.Position)
        return document.snapshot, document.offset(position)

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


async def _respond_with_project(
    session: Session, request: _ChatRequest, origin: Origin | None
) -> dict[str, Any]:
    messages = [message.plain() for message in request.messages or ()]
    with session.tasks.stoppable():
        engine = engine_for(session, "chat", request.model)
        asked, briefing = await chats.briefed_request(session, messages, engine, request, origin)
        given = [{"label": e.label, "uri": e.uri, "line": e.line - 1} for e in briefing.given]
        stream(session, request, given=given)
        answer = await answer_without_loop(
            engine, asked, lambda text: stream(session, request, text=text), messages[-1].content
        )
    told = [*briefing.warnings, *caveats(answer)]
    return dataclasses.asdict(answer) | {"given": given, "caveats": told}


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
