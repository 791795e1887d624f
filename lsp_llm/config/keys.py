"""The names of all settings, and help for one that was mistyped."""

import difflib
from collections.abc import Iterator, Sequence
from typing import get_args, get_origin

from pydantic import BaseModel

from lsp_llm.config.settings import Settings

Key = tuple[str, ...]
ANY_NAME = "NAME"


def known_keys(annotation: object = Settings, parent: Key = ()) -> Iterator[Key]:
    """Every section and setting. `ANY_NAME` stands for a name that the user chooses."""
    if get_origin(annotation) is dict:
        yield from known_keys(get_args(annotation)[1], (*parent, ANY_NAME))
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield (*parent, name)
            yield from known_keys(field.annotation, (*parent, name))
    else:
        for member in get_args(annotation):
            yield from known_keys(member, parent)


def closest_key(mistyped: Sequence[str]) -> str | None:
    """A similar key in the same section, or else one that belongs in another."""
    *section, name = mistyped
    keys = list(known_keys())
    siblings = {
        key[-1]: (*section, key[-1])
        for key in keys
        if len(key) == len(mistyped)
        and all(ours in (theirs, ANY_NAME) for ours, theirs in zip(key, section, strict=False))
    }
    elsewhere = {key[-1]: key for key in reversed(keys)}
    for candidates, cutoff in ((siblings, 0.6), (elsewhere, 0.8)):
        if found := difflib.get_close_matches(name.lower(), candidates, n=1, cutoff=cutoff):
            return ".".join(candidates[found[0]])
    return None
