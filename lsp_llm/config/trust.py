"""What may be set by others than the user: keys that narrow what is read, or only tune."""

from collections.abc import Callable
from typing import Any

from lsp_llm.config.keys import Key
from lsp_llm.config.settings import FEWEST_CONTEXT_TOKENS


def _any_value(_old: object, _new: object) -> bool:
    return True


def _no_more(old: int, new: int) -> bool:
    return new <= old


def _no_more_tokens(old: int | None, new: int) -> bool:
    return new <= (old or FEWEST_CONTEXT_TOKENS)


def _subset(old: tuple[str, ...], new: tuple[str, ...]) -> bool:
    """For lists where empty means all."""
    return not old or (bool(new) and set(new) <= set(old))


WORKSPACE_KEYS: dict[Key, Callable[[Any, Any], bool]] = {
    ("completion", "automatic"): _no_more,
    ("completion", "confidence"): _any_value,
    ("completion", "context_tokens"): _no_more_tokens,
    ("completion", "files"): _subset,
    ("completion", "languages"): _subset,
    ("completion", "layout"): _any_value,
    ("completion", "low_power"): _any_value,
    ("completion", "max_lines"): _any_value,
    ("completion", "prose"): _no_more,
    ("context", "exclude"): _any_value,
    ("context", "workspace"): _no_more,
    ("next_edit", "confidence"): _any_value,
    ("next_edit", "enabled"): _no_more,
    ("next_edit", "other_files"): _no_more,
}
"""Each allowed key, with a test of the user's value and the workspace's."""

HARMLESS_KEYS = WORKSPACE_KEYS | {
    ("chat", "max_tokens"): _any_value,
    ("chat", "repeat_last_n"): _any_value,
    ("chat", "repeat_penalty"): _any_value,
    ("chat", "temperature"): _any_value,
    ("chat", "top_k"): _any_value,
    ("chat", "top_p"): _any_value,
    ("completion", "popup"): _any_value,
    ("completion", "popup_deadline_ms"): _any_value,
    ("engine", "shared"): _any_value,
    ("engine", "unload_after_minutes"): _any_value,
    ("learning", "adapter"): _no_more,
    ("learning", "record"): _no_more,
    ("next_edit", "hints"): _any_value,
    ("next_edit", "use_model"): _no_more,
}
"""What applies at once from an unknown author. Any other key, a new one too, needs confirming."""
