"""The commands `lsp-llm.chat` and `lsp-llm.stop`, and the code actions of a chat document."""

from typing import Any

from lsprotocol import types as lsp

from lsp_llm.chat.document import is_chat, new_document, turns
from lsp_llm.errors import RequestError
from lsp_llm.server import chats
from lsp_llm.server.code_actions import ActionSource, command_action, open_document, sources
from lsp_llm.server.core import Argument, Server
from lsp_llm.server.document import path_of
from lsp_llm.server.features.generate import Request, engine_for, respond
from lsp_llm.server.stopping import stop_all
from lsp_llm.text.snapshot import Snapshot


class _Request(Request):
    uri: str | None = None
    quotes: str | None = None
    """The URI of the document from which the editor took code for the last message."""


def register(server: Server) -> None:
    @server.command("lsp-llm.chat")
    async def chat(argument: Argument) -> dict[str, Any]:
        if not argument:
            return {"uri": (await chats.create_chat(server, new_document())).as_uri()}
        request = _Request.parse(argument)
        if request.prompt is not None or (request.uri is None) == (request.messages is None):
            raise RequestError("Give lsp-llm.chat either messages or uri, or no argument.")
        await server.current_settings()
        if request.quotes is not None:
            server.require_readable(_quoted(server, request.quotes))
        if request.uri is None:
            return await respond(server, request)
        server.forget_errors()
        document = open_document(server, request.uri)
        chats.start_answer(server, document, engine_for(server, "chat", request.model), request)
        return {"uri": request.uri}

    @server.command("lsp-llm.stop")
    async def stop(_argument: Argument) -> dict[str, int]:
        return {"stopped": stop_all()}

    async def offer(params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        uri = params.text_document.uri
        if uri in chats.answering:
            return [command_action("Stop", "lsp-llm.stop", {})]
        document = server.documents.get(uri)
        if not (document and is_chat(uri, document.snapshot.text)):
            return []
        if params.context.trigger_kind == lsp.CodeActionTriggerKind.Automatic and not _on_question(
            document.snapshot.text, document.offset(params.range.start)
        ):
            return []
        return [command_action("Send", "lsp-llm.chat", {"uri": uri})]

    sources(server).append(ActionSource(offer))


def _quoted(server: Server, uri: str) -> Snapshot:
    """One that is not open, such as a file's old revision, is judged by its name."""
    document = server.documents.get(uri)
    return document.snapshot if document else Snapshot(uri, "", path=path_of(uri))


def _on_question(text: str, offset: int) -> bool:
    """Whether `offset` is in or after a question that has no answer yet."""
    try:
        return any(last.role == "user" and offset >= last.start for last in turns(text)[-1:])
    except RequestError:  # Sending it tells the user what is wrong.
        return False
