"""Settings of unknown origin that wait for the user: what to ask, and what applies meanwhile."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, get_args
from urllib.parse import urlsplit

from pydantic import SecretStr

from lsp_llm.config.settings import LocalModel, RemoteModel, Role, Settings

UNCONFIRMED_MODEL = "(not confirmed)"
"""Takes the place of a model that must not stand in for the one that waits."""
WAITING = "The model waits until you confirm the editor's settings. Run `lsp-llm trust`."

_HIDDEN = "(hidden)"


@dataclass(frozen=True)
class TrustQuestion:
    """Whether to trust some settings. Its texts are printable ASCII, and hold no key."""

    digest: str
    """Of exactly these values, keys included."""
    destinations: tuple[str, ...]
    """Each server that would get the user's code, with the key that it would get."""
    values: tuple[str, ...]
    """Each setting that would change, as `key = value`."""


def question_about(
    safe: Settings, whole: Settings, more: Mapping[str, Any]
) -> TrustQuestion | None:
    """What `whole` has beyond `safe`. `more` has further values, which are not settings."""
    changes = dict(_changes(safe, whole))
    chosen = [value for key, value in changes.items() if key.endswith(".model")]
    models = {
        name: model
        for name, model in whole.models.items()
        if name in chosen or model != safe.models.get(name)
    }
    values = {**changes, **{f"models.{name}": _entry(models[name]) for name in models}, **more}
    if not values:
        return None
    remote = (each for each in models.values() if isinstance(each, RemoteModel))
    exact = json.dumps(values, sort_keys=True, default=_exact)
    return TrustQuestion(
        hashlib.sha256(exact.encode()).hexdigest(),
        tuple(dict.fromkeys(place for model in remote for place in _destinations(model))),
        tuple(f"{_inert(key)[1:-1]} = {_inert(value)}" for key, value in values.items()),
    )


def while_waiting(safe: Settings, whole: Settings) -> Settings:
    """`safe`, except that no default model is downloaded, and no remote one gets the code that
    was meant for a local one."""
    withheld = {}
    for role in get_args(Role):
        ours, wanted = _model_for(role, safe), _model_for(role, whole)
        if isinstance(ours, RemoteModel):
            may_stand_in = isinstance(wanted, RemoteModel)
        else:
            may_stand_in = ours == wanted or ours.source != "auto"
        if not may_stand_in:
            withheld[role] = getattr(safe, role).model_copy(update={"model": UNCONFIRMED_MODEL})
    if _edit_model(safe) != _edit_model(whole):
        withheld["next_edit"] = safe.next_edit.model_copy(update={"model": None})
    return safe.model_copy(update=withheld)


def hidden(value: object) -> SecretStr:
    """A value that counts as one of those confirmed, and is neither shown nor stored."""
    return SecretStr(json.dumps(value, sort_keys=True, default=str))


def _model_for(role: Role, settings: Settings) -> LocalModel | RemoteModel:
    name = getattr(settings, role).model
    return settings.models.get(name) or LocalModel(source=name)


def _edit_model(settings: Settings) -> LocalModel | RemoteModel | str | None:
    name = settings.next_edit.model
    return name and settings.models.get(name, name)


def _changes(safe: Settings, whole: Settings) -> Iterator[tuple[str, Any]]:
    before, after = (each.model_dump(mode="json", exclude={"models"}) for each in (safe, whole))
    for section, table in after.items():
        if isinstance(table, dict):
            old = before[section]
            yield from ((f"{section}.{key}", new) for key, new in table.items() if new != old[key])
        elif table != before[section]:
            yield section, table


def _entry(model: LocalModel | RemoteModel) -> dict[str, Any]:
    """Without the defaults, so that a release with a new setting asks nobody again."""
    entry = model.model_dump(exclude_defaults=True)
    if isinstance(model, RemoteModel):
        if model.extra_body:  # Some services take their key there.
            entry["extra_body"] = {name: hidden(value) for name, value in model.extra_body.items()}
        if model.key:
            entry["auth_token"] = model.key
    return entry


def _destinations(model: RemoteModel) -> Iterator[str]:
    key = ""
    if model.key:
        key = " with a key that they hold"
    elif model.api_key_env:
        key = f" with the value of ${model.api_key_env}"
    for address in filter(None, (model.endpoint, model.chat_endpoint, model.completions_endpoint)):
        parts = urlsplit(address)
        yield _inert(f"{parts.scheme}://{parts.netloc}") + key


def _exact(value: object) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)


def _inert(value: object) -> str:
    """JSON has no control characters or look-alikes. VS Code would make `[a](command:b)` a link."""
    text = json.dumps(
        value, default=lambda each: _HIDDEN if isinstance(each, SecretStr) else str(each)
    )
    return text.replace("](", "]\\u0028").replace("\x7f", "\\u007f")
