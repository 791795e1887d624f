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
from lsp_llm.server.feature import Feature, Json, handles
from lsp_llm.server.session import Session


class _TextPart(Parameters):
    type: Literal["text"]
    text: str


class GivenMessage(Parameters):
    """A message as a client gives it."""

    role: Literal["system", "developer", "user", "assistant"]
    content: str | list[_TextPart]

    def plain(self) -> Message:
        content = self.content
        text = content if isinstance(content, str) else "".join(part.text for part in content)
        return Message("system" if self.role == "developer" else self.role, text)


class GenerateRequest(GenerationParameters):
    prompt: str | None = None
    messages: list[GivenMessage] | None = None
    model: str | None = Field(default=None, min_length=1)
    partial_result_token: int | str | None = Field(default=None, alias="partialResultToken")
    work_done_token: int | str | None = Field(default=None, alias="workDoneToken")


class Generate(Feature):
    @handles("lsp-llm/generate")
    async def generate(self, params: Json) -> dict[str, Any]:
        return await respond(self.session, GenerateRequest.parse(params))


async def respond(session: Session, request: GenerateRequest) -> dict[str, Any]:
    if (request.prompt is None) == (request.messages is None):
        raise RequestError("Give either prompt or messages.")

    with session.tasks.stoppable():
        settings = await session.current_settings()
        if request.prompt is not None:
            generation = request.generation((request.prompt,))
            engine = engine_for(session, "completion", request.model)
        else:
            messages = [message.plain() for message in request.messages or ()]
            generation = chat_request(messages, settings.chat, request)
            engine = engine_for(session, "chat", request.model)
        result = await engine.generate(generation, lambda text: stream(session, request, text=text))
    if result.dropped_messages:
        session.connection.warn(next(caveats(result)))
    return dataclasses.asdict(result)


def stream(session: Session, request: GenerateRequest, **value: object) -> None:
    """Sends a partial result, if the client wants them."""
    if request.partial_result_token is not None:
        session.connection.progress(lsp.ProgressParams(request.partial_result_token, value))


def engine_for(session: Session, role: Role, model: str | None) -> Engine:
    if model is None:
        return session.engines.for_role(role)
    if model not in session.settings.models:
        model = locate(model, session.configuration.user_file.parent)
    return session.engines.named(model, role)
