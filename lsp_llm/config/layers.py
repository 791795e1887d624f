"""Merges layers into settings. A bad key is reported and left out; the rest still applies."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from lsp_llm.config.exclusions import is_valid_pattern, pattern_below, plain_pattern
from lsp_llm.config.keys import Key, closest_key, known_keys
from lsp_llm.config.settings import Settings
from lsp_llm.config.sources import Layer
from lsp_llm.config.trust import HARMLESS_KEYS, WORKSPACE_KEYS

_EXCLUDE = ("context", "exclude")
_FILES = ("completion", "files")
_MAX_DEPTH = 8
_MAX_KEYS = 1000

Entries = dict[Key, Any]
"""A layer's values by their full key, which makes merging a plain update."""


@dataclass(frozen=True)
class Problem:
    """A mistake in a layer, as the user is told of it."""

    layer: Layer
    detail: str
    hides_exclusions: bool = False

    def __str__(self) -> str:
        line = f"{self.layer.origin}: {self.detail}"
        if self.hides_exclusions:
            line += " Until it is corrected, nothing goes to a remote model or the history."
        return "".join(c if c.isprintable() else "?" for c in line)


def merge(layers: Iterable[Layer]) -> tuple[Settings, list[Problem]]:
    """Layers of settings as one. Later layers win, except that `exclude` lists add up."""
    merged: Entries = {}
    problems: list[Problem] = []
    for layer in layers:
        if layer.problem:
            problems.append(Problem(layer, layer.problem, hides_exclusions=True))
        merged = _apply(layer, merged, problems)
    return _validate(merged), problems


def failing_closed(settings: Settings, problems: Iterable[Problem]) -> Settings:
    """The settings, with a note of each layer whose exclusions are not known."""
    unread = tuple(dict.fromkeys(each.layer.origin for each in problems if each.hides_exclusions))
    return settings.model_copy(update={"context": settings.context.with_unread(unread)})


def _apply(layer: Layer, below: Entries, problems: list[Problem]) -> Entries:
    entries = dict(_flatten(layer.values))
    if len(entries) > _MAX_KEYS:
        detail = f"has more than {_MAX_KEYS} keys, so it is ignored. Correct or remove it."
        problems.append(Problem(layer, detail, hides_exclusions=True))
        return below
    problems += _mend_exclusions(entries, layer)
    if layer.is_above:
        entries.pop(_FILES, None)  # Its patterns are not relative to the folder that is open.
    details = list(_drop_bad_file_patterns(entries))
    if layer.author == "workspace":
        details += _drop_forbidden(entries)
    elif layer.author == "unknown":  # What is left out here goes into a question to the user.
        entries = {key: value for key, value in entries.items() if key in HARMLESS_KEYS}
    details += _drop_invalid(entries, below)
    for key in () if layer.author == "user" else _widening(entries, below):
        del entries[key]
        if layer.author == "workspace":
            name = ".".join(key)
            details.append(f"a workspace may only narrow {name}. Set it in your own configuration.")
    problems += (Problem(layer, detail) for detail in details)
    if patterns := entries.pop(_EXCLUDE, None):
        entries[_EXCLUDE] = list(dict.fromkeys([*below.get(_EXCLUDE, ()), *patterns]))
    merged = _overlay(below, entries)
    if layer.folder:
        names = _validate(merged).models
        for key, value in entries.items():
            if _names_a_source(key) or (_names_a_model(key) and value not in names):
                merged[key] = locate(value, layer.folder)
            elif key[0] == "models" and key[2:] == ("chat_template",):
                merged[key] = _locate_template(value, layer.folder)
    return merged


def _mend_exclusions(entries: Entries, layer: Layer) -> Iterator[Problem]:
    """Leaves a list of the patterns that can be used, each as it was plainly meant."""
    if (given := entries.get(_EXCLUDE)) is None:
        return
    patterns = []
    for each in given if isinstance(given, list | tuple) else [given]:
        if not isinstance(each, str) or not is_valid_pattern(pattern := plain_pattern(each)):
            detail = f'context.exclude has {each!r:.80}, which is not a pattern such as "data/".'
            yield Problem(layer, detail, hides_exclusions=True)
        elif pattern.startswith("!"):
            yield Problem(
                layer, "context.exclude cannot be negated. Remove the patterns with a '!'."
            )
        elif pattern:
            folder = layer.folder if layer.is_above else None
            patterns.append(pattern_below(folder, pattern) if folder else pattern)
    entries[_EXCLUDE] = patterns


def _drop_bad_file_patterns(entries: Entries) -> Iterator[str]:
    if isinstance(given := entries.get(_FILES), list | tuple):
        bad = [each for each in given if isinstance(each, str) and not is_valid_pattern(each)]
        for pattern in bad:
            yield f"completion.files has '{pattern}', which is not a pattern. Part folders with /."
        entries[_FILES] = [each for each in given if each not in bad]
        if bad and not entries[_FILES]:
            del entries[_FILES]


def locate(model: str, folder: Path) -> str:
    """Makes a MODEL that is a relative path absolute, so the working directory has no say."""
    if model.startswith("~") and "\0" not in model:
        return os.path.expanduser(model)  # noqa: PTH111 (Path raises for an unknown user)
    if Path(model).anchor:  # Even a look at `\\host\share` would reach that host.
        return str(folder / model)
    # Unlike Path.exists, this is false for a name that the system refuses.
    if is_clearly_a_path(model) or os.path.exists(folder / model):  # noqa: PTH110
        return str(folder / model)
    return model


def _locate_template(template: str, folder: Path) -> str:
    """A template's own text, or its name, stays as it is."""
    return template if "{{" in template or "{%" in template else locate(template, folder)


def is_clearly_a_path(model: str) -> bool:
    """Whether a relative MODEL could be neither a preset nor `owner/repo`."""
    return model.startswith((".", "~")) or (model.lower().endswith(".gguf") and ":" not in model)


def leave_working_directory() -> None:
    """Moves the process out of the folder that it was started in.

    It is usually a workspace, where a folder could pose as the model `owner/repo`.
    """
    os.chdir(Path(os.sep).absolute())


def _names_a_source(key: Key) -> bool:
    return key[0] == "models" and key[2:] == ("source",)


def _names_a_model(key: Key) -> bool:
    return key[1:] == ("model",)


def _flatten(values: Mapping[str, Any], parent: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in values.items():
        key = (*parent, name)
        # Editors send null for an unset key, and Lua cannot tell an empty section from a list.
        # In extra_body, null removes a field.
        if (value is None and parent[2:3] != ("extra_body",)) or (not parent and value == []):
            continue
        if isinstance(value, dict) and len(key) < _MAX_DEPTH:
            yield from _flatten(value, key)
        else:
            yield key, value


def _overlay(below: Entries, above: Entries) -> Entries:
    """A value replaces a table of the same name, and a table replaces a value."""
    kept = {
        old: value
        for old, value in below.items()
        if not any(_within(old, new) or _within(new, old) for new in above)
    }
    return kept | above


def _within(key: Key, section: Key) -> bool:
    return key[: len(section)] == section


def _validate(entries: Entries) -> Settings:
    tree: dict[str, Any] = {}
    for (*sections, name), value in entries.items():
        table = tree
        for section in sections:
            table = table.setdefault(section, {})
        table[name] = value
    return Settings.model_validate(tree)


def _drop_invalid(entries: Entries, below: Entries) -> Iterator[str]:
    while entries:
        try:
            _validate(_overlay(below, entries))
        except ValidationError as failure:
            # A mistyped key explains a missing one, so it goes first.
            error = min(failure.errors(), key=lambda error: error["type"] == "missing")
            culprit = _culprit(error, entries)
            for key in [key for key in entries if _within(key, culprit)]:
                del entries[key]
            yield _explain(error, culprit)
        else:
            return


def _culprit(error: ErrorDetails, entries: Entries) -> Key:
    """The error's place, without the list indices and union tags that pydantic adds."""
    culprit: Key = ()
    for part in map(str, error["loc"]):
        if any(_within(key, (*culprit, part)) for key in entries):
            culprit = (*culprit, part)
    return culprit


def _explain(error: ErrorDetails, key: Key) -> str:
    name = ".".join(key)
    match error["type"]:
        case "extra_forbidden":
            return _unknown(key)
        case "missing":
            return f"{name} needs the key {error['loc'][-1]}."
        case "tuple_type":
            return f'{name} should be a list, such as ["a", "b"].'
        case "model_type" | "dict_type":
            return f"{name} should be a section with keys of its own."
        case _:
            return f"{name}: {error['msg']}."


def _unknown(key: Key) -> str:
    guess = closest_key(key)
    remedy = f"Did you mean {guess}?" if guess else "Remove it."
    return f"{'.'.join(key)} is not a setting. {remedy}"


def _drop_forbidden(entries: Entries) -> Iterator[str]:
    known = set(known_keys())
    for key in [key for key in entries if key not in WORKSPACE_KEYS]:
        del entries[key]
        if key in known or key[0] == "models":
            yield f"a workspace may not set {'.'.join(key)}. Set it in your own configuration."
        else:
            yield _unknown(key if key[:1] in known else key[:1])


def _widening(entries: Entries, below: Entries) -> Iterator[Key]:
    before, after = _validate(below), _validate(_overlay(below, entries))
    for key in list(entries):
        value_in = attrgetter(".".join(key))
        if not HARMLESS_KEYS[key](value_in(before), value_in(after)):
            yield key
