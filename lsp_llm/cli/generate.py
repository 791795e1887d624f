"""`lsp-llm generate`."""

import asyncio
import dataclasses
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from lsp_llm.cli import options
from lsp_llm.cli.generation_flags import argument_text, with_generation_flags
from lsp_llm.cli.place import working_folders
from lsp_llm.cli.settings import load_settings
from lsp_llm.cli.terminal import harmless
from lsp_llm.config.layers import leave_working_directory
from lsp_llm.config.settings import Settings
from lsp_llm.engine.parameters import GenerationParameters
from lsp_llm.engine.protocol import Generated, Generation


@with_generation_flags
def generate(
    prompt: Annotated[str, typer.Argument(metavar="PROMPT", help="The text to continue.")],
    *,
    parameters: GenerationParameters,
    config: options.Config = None,
    model: options.Model = None,
    as_json: options.Json = False,
) -> None:
    """Continue a prompt with the completion model."""
    request = parameters.generation((argument_text(prompt),))
    folders = working_folders()
    settings = load_settings(config, model, root=next(iter(folders), None))
    if model is None:
        leave_working_directory()
    result = asyncio.run(_generate(settings, folders, request, stream=not as_json))
    print(json.dumps(dataclasses.asdict(result)) if as_json else "")


async def _generate(
    settings: Settings, folders: list[Path], request: Generation, *, stream: bool
) -> Generated:
    from lsp_llm.cli.engines import loaded_engines
    from lsp_llm.secrets.gate import gate_in

    gate = gate_in(folders, settings.context)
    async with loaded_engines(settings, "completion", gate) as engines:
        engine = engines.for_role("completion")
        return await engine.generate(request, _print_piece if stream else None)


def _print_piece(text: str) -> None:
    print(harmless(text) if sys.stdout.isatty() else text, end="", flush=True)
