"""`lsp-llm/generate`: a continuation or a chat's answer, for scripts and other tools."""

import dataclasses
from typing import Any, Literal

from lsprotocol import types as lsp
from pydantic import Field

from lsp_llm.chat.request import caveats, chat_request
from lsp_llm.config.layers import locate
from lsp_llm.config.parameters import Parameters
from lsp_llm.config.settings import Role
from lsp_llm.engine.parameters import GenerationParameters
from lsp_llm.engine.protocol import Engine, Message
from lsp_llm.errors import RequestError
from lsp_llm.server.core import Json, Server
from lsp_llm.server.stopping import stoppable


class _TextPart(Parameters):
    type: Literal["text"]
    text: str


class _Message(Parameters):
    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[_TextPart]

    def plain(self) -> Message:
        content = self.content
        text = content if isinstance(content, str) else "".join(part.text for part in content)
        return Message("system" if self.role == "developer" else self.role, text)


class Request(GenerationParameters):
    prompt: str | None = None
    messages: list[_Message] | None = None
    model: str | None = Field(default=None, min_length=1)
    partial_result_token: int | str | None = Field(default=None, alias="partialResultToken")
    work_done_token: int | str | None = Field(default=None, alias="workDoneToken")


def register(server: Server) -> None:
    @server.feature("lsp-llm/generate")
    async def generate(params: Json) -> dict[str, Any]:
        return await respond(server, Request.parse(params))


async def respond(server: Server, request: Request) -> dict[str, Any]:
    if (request.prompt is None) == (request.messages is None):
        raise RequestError("Give either prompt or messages.")

    def stream(text: str) -> None:
        if request.partial_result_token is not None:
            server.progress(lsp.ProgressParams(request.partial_result_token, {"text": text}))

    with stoppable():
        settings = await server.current_settings()
        if request.prompt is not None:
            generation = request.generation((request.prompt,))
            engine = engine_for(server, "completion", request.model)
        else:
            messages = [message.plain() for message in request.messages or ()]
            generation = chat_request(messages, settings.chat, request)
            engine = engine_for(server, "chat", request.model)
        result = await engine.generate(generation, stream)
    if result.dropped_messages:
        server.show(next(caveats(result)), lsp.MessageType.Warning)
    return dataclasses.asdict(result)


def engine_for(server: Server, role: Role, model: str | None) -> Engine:
    if model is None:
        return server.engines.for_role(role)
    if model not in server.settings.models:
        model = locate(model, server.configuration.user_file.parent)
    return server.engines.named(model, role)
