"""Options that several commands share, and the settings that they lead to."""

import logging
import os
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from lsp_llm.compat.lsp_ai.detection import is_lsp_ai
from lsp_llm.config.layers import Problem, failing_closed, merge
from lsp_llm.config.settings import Role, Settings
from lsp_llm.config.sources import Layer, user_layer, workspace_layers
from lsp_llm.engine.parameters import GenerationParameters
from lsp_llm.errors import UserError
from lsp_llm.text.encoding import decode_text

log = logging.getLogger(__name__)


def expand_home(path: Path) -> Path:
    """Expands the `~` that no shell does: in `--config=~/x`, or in an editor's command."""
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

_GENERATION_FLAGS: dict[str, tuple[Any, str]] = {
    "max_tokens": (int, "The most tokens to write."),
    "min_tokens": (int, "The fewest tokens to write."),
    "temperature": (float, "0 always takes the likeliest token."),
    "top_k": (int, "Sample among this many tokens; 0 is all."),
    "top_p": (float, "Sample within this much probability."),
    "repeat_penalty": (float, "Above 1, discourages repeats."),
    "repeat_last_n": (int, "How many tokens the penalty looks back."),
    "seed": (int, "The same seed gives the same text."),
    "stop": (list[str], "End before this text. May be repeated."),
}


def with_generation_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Offers a command's keyword `parameters` as one flag for each generation parameter."""
    flags = [
        Parameter(
            name,
            Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, typer.Option(help=meaning)],
        )
        for name, (kind, meaning) in _GENERATION_FLAGS.items()
    ]
    own = signature(command).parameters.values()
    offered = [new for old in own for new in (flags if old.name == "parameters" else [old])]

    @wraps(command)
    def run(**given: object) -> None:
        values = {name: given.pop(name) for name in _GENERATION_FLAGS}
        command(parameters=GenerationParameters.parse(values), **given)

    # Typer finds a command's options in these two.
    run.__signature__ = Signature(offered)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in offered}
    return run


def load_settings(
    config: Path | None,
    model: str | None = None,
    *,
    role: Role = "completion",
    root: Path | None = None,
) -> Settings:
    """A command's settings. A mistake in the user's is an error; in the workspace's, a warning."""
    layers = [user_layer(config)]
    if is_lsp_ai(layers[0]):
        from lsp_llm.compat.lsp_ai.translation import translate

        translation = translate(layers[0], Layer("no editor"))
        layers = [user_layer(), translation.layer]
        for note in translation.notes:
            log.warning("%s", Problem(translation.layer, note))
    if root:
        layers += workspace_layers(root)
    if model is not None:
        layers.append(Layer("--model", {role: {"model": model}}))
    settings, problems = merge(layers)
    for problem in problems:
        if problem.layer.author == "user":
            raise UserError(str(problem))
        log.warning("%s", problem)
    return failing_closed(settings, problems)


def argument_text(argument: str) -> str:
    """An argument as it was typed. From a terminal in another encoding it has escaped bytes."""
    return decode_text(os.fsencode(argument))
