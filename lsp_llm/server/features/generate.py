"""`lsp-llm/generate`: a plain continuation, for scripts and other tools."""

import dataclasses
from typing import Any

from lsprotocol import types as lsp
from pydantic import Field

from lsp_llm.config.layers import locate
from lsp_llm.engine.parameters import GenerationParameters
from lsp_llm.server.core import Json, Server


class _Request(GenerationParameters):
    prompt: str
    model: str | None = Field(default=None, min_length=1)
    partial_result_token: int | str | None = Field(default=None, alias="partialResultToken")
    work_done_token: int | str | None = Field(default=None, alias="workDoneToken")


def register(server: Server) -> None:
    @server.feature("lsp-llm/generate")
    async def generate(params: Json) -> dict[str, Any]:
        request = _Request.parse(params)
        generation = request.generation((request.prompt,))
        settings = await server.current_settings()
        name = request.model or settings.completion.model
        if request.model and name not in settings.models:
            name = locate(name, server.configuration.user_file.parent)

        def stream(text: str) -> None:
            if request.partial_result_token is not None:
                server.progress(lsp.ProgressParams(request.partial_result_token, {"text": text}))

        engine = server.engines.named(name, "completion")
        return dataclasses.asdict(await engine.generate(generation, stream))
