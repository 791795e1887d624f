"""What a cloned repository may set: keys that narrow context or tune completion."""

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
