"""Options that several commands share, and the settings that they lead to."""

import logging
import os
from pathlib import Path
from typing import Annotated

import typer

from lsp_llm.config.layers import Problem, merge
from lsp_llm.config.settings import Role, Settings
from lsp_llm.config.sources import Layer, is_lsp_ai, user_layer, workspace_layer
from lsp_llm.errors import UserError
from lsp_llm.text.encoding import decode_text

log = logging.getLogger(__name__)


def expand_home(path: Path) -> Path:
    """No shell expands the `~` in `--config=~/x`, or in an editor's command."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path raises for an unknown user)


Config = Annotated[
    Path | None,
    typer.Option(
        "--config",
        metavar="FILE",
        callback=lambda path: path and expand_home(path),
        help="Read settings from this file.",
    ),
]
Model = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="MODEL",
        help="A preset, a name under [models], a path, or owner/repo[:file-or-quant].",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

MaxTokens = Annotated[int | None, typer.Option(help="The most tokens to write.")]
MinTokens = Annotated[int | None, typer.Option(help="The fewest tokens to write.")]
Temperature = Annotated[float | None, typer.Option(help="0 always takes the likeliest token.")]
TopK = Annotated[int | None, typer.Option(help="Sample among this many tokens; 0 is all.")]
TopP = Annotated[float | None, typer.Option(help="Sample within this much probability.")]
RepeatPenalty = Annotated[float | None, typer.Option(help="Above 1, discourages repeats.")]
RepeatLastN = Annotated[int | None, typer.Option(help="How many tokens the penalty looks back.")]
Seed = Annotated[int | None, typer.Option(help="The same seed gives the same text.")]
Stop = Annotated[list[str] | None, typer.Option(help="End before this text. May be repeated.")]


def load_settings(
    config: Path | None,
    model: str | None = None,
    *,
    role: Role = "completion",
    root: Path | None = None,
) -> Settings:
    """A mistake in the user's own settings is an error; one in the workspace's, a warning."""
    layers = [user_layer(config)]
    if is_lsp_ai(layers[0]):
        from lsp_llm.compat.lsp_ai.translation import translate

        translation = translate(layers[0], Layer("no editor"))
        layers = [user_layer(), translation.layer]
        for note in translation.notes:
            log.warning("%s", Problem(translation.layer, note))
    if root:
        layers.append(workspace_layer(root))
    if model is not None:
        layers.append(Layer("--model", {role: {"model": model}}))
    settings, problems = merge(layers)
    for problem in problems:
        if problem.layer.trusted:
            raise UserError(str(problem))
        log.warning("%s", problem)
    return settings


def argument_text(argument: str) -> str:
    """An argument from a terminal in another encoding reaches Python with escaped bytes."""
    return decode_text(os.fsencode(argument))
