"""The commands `lsp-llm.chat` and `lsp-llm.stop`, and the code actions of a chat document."""

import dataclasses
from typing import Any

from lsprotocol import types as lsp

from lsp_llm.chat.briefing import Origin
from lsp_llm.chat.document import messages, new_document, turns
from lsp_llm.chat.request import caveats
from lsp_llm.config.parameters import Parameters
from lsp_llm.engine.loops import answer_without_loop
from lsp_llm.engine.pool import is_remote
from lsp_llm.engine.protocol import Message
from lsp_llm.errors import RequestError
from lsp_llm.files import paths
from lsp_llm.secrets.gate import require_no_doubt
from lsp_llm.server import chats
from lsp_llm.server.document import Document, path_of
from lsp_llm.server.feature import Argument, Feature, command, handles
from lsp_llm.server.features.code_actions import command_action
from lsp_llm.server.features.generate import GenerateRequest, engine_for, respond, stream
from lsp_llm.server.session import Session
from lsp_llm.text.chat_header import is_chat
from lsp_llm.text.delta import Delta
from lsp_llm.text.snapshot import Snapshot


class _Position(Parameters):
    uri: str
    position: dict[str, Any] = {"line": 0, "character": 0}  # noqa: RUF012 (pydantic copies it)


class ChatRequest(GenerateRequest):
    """The argument of `lsp-llm.chat`."""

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
        request = ChatRequest.parse(argument)
        if request.uri is None:
            return await self.send(request)
        await self._check(request)
        self.connection.forget_errors()
        document = session.require_open(request.uri)
        engine = engine_for(session, "chat", request.model)
        chats.start_answer(session, document, engine, request, self._origin(request, document))
        return {"uri": request.uri}

    async def send(self, request: ChatRequest) -> dict[str, Any]:
        """Returns the answer, and writes it into no document."""
        session, document = self.session, None
        await self._check(request)
        if request.uri is not None:
            document = session.require_open(request.uri)
            spoken = messages(chats.turns_to_answer(session, document))
        elif request.origin or request.project:
            spoken = [message.plain() for message in request.messages or ()]
        else:
            return await respond(session, request)
        return await _respond_with_project(
            session, request, spoken, self._origin(request, document)
        )

    async def _check(self, request: ChatRequest) -> None:
        if request.prompt is not None or (request.uri is None) == (request.messages is None):
            raise RequestError("Give lsp-llm.chat either messages or uri, or no argument.")
        settings = await self.session.current_settings()
        if request.quotes is not None:
            self.session.require_readable(quoted := _quoted(self.session, request.quotes))
            if is_remote(settings, "chat", request.model):
                exclusions = self.session.workspace.privacy.exclusions
                require_no_doubt(exclusions.doubt(paths.path_of(quoted)))

    def _origin(self, request: ChatRequest, chat: Document | None) -> Origin | None:
        """The place that the request names, unless that is in a chat, or else the one last left."""
        place = self._left
        if named := request.origin:
            if (document := self.session.find_open(named.uri)) is None:
                return None
            if not is_chat(document.snapshot.uri, document.snapshot.text):
                position = self.connection.protocol.structure(named.position, lsp.Position)
                place = document, document.offset(position)
        return (place[0].snapshot, place[1]) if place and place[0] is not chat else None

    @command("lsp-llm.stop")
    async def stop(self, _argument: Argument) -> dict[str, int]:
        return {"stopped": self.session.tasks.stop()}

    @handles(lsp.WINDOW_WORK_DONE_PROGRESS_CANCEL)
    def cancel_progress(self, params: lsp.WorkDoneProgressCancelParams) -> None:
        work = self.session.tasks.by_progress_token.get(params.token)
        if work and not work.cancelling():
            work.cancel()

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
    session: Session, request: ChatRequest, spoken: list[Message], origin: Origin | None
) -> dict[str, Any]:
    with session.tasks.stoppable():
        engine = engine_for(session, "chat", request.model)
        asked, briefing = await chats.briefed_request(session, spoken, engine, request, origin)
        given = [{"label": e.label, "uri": e.uri, "line": e.line - 1} for e in briefing.given]
        stream(session, request, given=given)
        answer = await answer_without_loop(
            engine, asked, lambda text: stream(session, request, text=text), spoken[-1].content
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
