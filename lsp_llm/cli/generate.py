"""`lsp-llm generate`."""

import asyncio
import dataclasses
import json
import sys
from typing import Annotated

import typer

from lsp_llm.cli import options
from lsp_llm.cli.terminal import harmless
from lsp_llm.config.layers import leave_working_directory
from lsp_llm.config.settings import Settings
from lsp_llm.engine.parameters import GenerationParameters
from lsp_llm.engine.protocol import Generated, Generation


def generate(
    prompt: Annotated[str, typer.Argument(metavar="PROMPT", help="The text to continue.")],
    max_tokens: options.MaxTokens = None,
    min_tokens: options.MinTokens = None,
    temperature: options.Temperature = None,
    top_k: options.TopK = None,
    top_p: options.TopP = None,
    repeat_penalty: options.RepeatPenalty = None,
    repeat_last_n: options.RepeatLastN = None,
    seed: options.Seed = None,
    stop: options.Stop = None,
    config: options.Config = None,
    model: options.Model = None,
    as_json: options.Json = False,
) -> None:
    """Continue a prompt with the completion model."""
    parameters = GenerationParameters.parse(
        {
            "max_tokens": max_tokens,
            "min_tokens": min_tokens,
            "temperature": temperature,
            "top_k": top_k,
            "top_p": top_p,
            "repeat_penalty": repeat_penalty,
            "repeat_last_n": repeat_last_n,
            "seed": seed,
            "stop": stop,
        }
    )
    request = parameters.generation((options.argument_text(prompt),))
    settings = options.load_settings(config, model)
    if model is None:
        leave_working_directory()
    result = asyncio.run(_generate(settings, request, stream=not as_json))
    print(json.dumps(dataclasses.asdict(result)) if as_json else "")


async def _generate(settings: Settings, request: Generation, *, stream: bool) -> Generated:
    from lsp_llm.cli.engines import loaded_engines

    async with loaded_engines(settings, "completion") as engines:
        engine = engines.for_role("completion")
        return await engine.generate(request, _print_piece if stream else None)


def _print_piece(text: str) -> None:
    print(harmless(text) if sys.stdout.isatty() else text, end="", flush=True)
