"""What `lsp-llm generate` and `lsp-llm chat` both take."""

import os
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

import typer

from lsp_llm.engine.parameters import GenerationParameters
from lsp_llm.text.encoding import decode_text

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


def argument_text(argument: str) -> str:
    """An argument as it was typed. From a terminal in another encoding it has escaped bytes."""
    return decode_text(os.fsencode(argument))
