"""`lsp-llm pull`: fetch a model ahead of its first use."""

import json
from typing import Annotated

import typer

from lsp_llm.cli import options
from lsp_llm.cli.settings import load_settings
from lsp_llm.config.settings import Role
from lsp_llm.errors import UserError


def pull(
    model: Annotated[
        str | None,
        typer.Argument(
            metavar="MODEL",
            help="A preset, a name under [models], a path, or owner/repo[:file-or-quant]. "
            "By default, the role's model.",
        ),
    ] = None,
    role: Annotated[Role, typer.Option(help="What `auto` should choose for.")] = "completion",
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Download and convert a model, and print its GGUF file's path."""
    from lsp_llm.cli.progress import terminal_report
    from lsp_llm.models.measurement import speed_for
    from lsp_llm.models.resolve import resolve

    if model == "":
        raise UserError("MODEL is empty. `lsp-llm models` lists the presets.")
    settings = load_settings(config)
    name = model or (settings.chat if role == "chat" else settings.completion).model
    with terminal_report() as report:
        path = resolve(settings.model_named(name), role, report, choose_again=True)
    speed_for(path.stat().st_size)  # Now, so that the first suggestion need not wait for it.
    print(json.dumps({"model": name, "path": str(path)}) if as_json else path)
