"""The fields that one model takes, learned from its refusals so that none is repeated."""

import logging
import re
from collections.abc import Sequence

from lsp_llm.engine.remote.faults import ServiceError
from lsp_llm.engine.remote.http import Json

log = logging.getLogger(__name__)

OMIT = "<omit>"
"""As a value in `extra_body`, it removes the field. So does null, which TOML lacks."""

_OLD_LIMIT, _NEW_LIMIT = "max_tokens", "max_completion_tokens"
_DISPENSABLE = (
    "temperature",
    "top_p",
    "stop",
    "seed",
    "logprobs",
    "stream_options",
    "min_tokens",
    "repetition_penalty",
    "skip_special_tokens",
)
# A value out of range is the user's to correct, and is not put in these words.
_NOT_TAKEN = re.compile(
    r"unsupported|not support|unknown|unrecognized|not permitted|deprecated", re.IGNORECASE
)
_ABOUT_THINKING = re.compile(r"reason|think|effort", re.IGNORECASE)


class Dialect:
    """How the requests to one route must differ from what its provider's API describes."""

    def __init__(self, extra_body: Json, ways_to_think_less: Sequence[Json]) -> None:
        self._extra = extra_body
        self._refused: set[str] = set()
        self._has_new_limit = False
        self._most_logprobs: int | None = None
        self._ways = [way for way in ways_to_think_less if not way.keys() & extra_body.keys()]
        self._fruitless: list[Json] = []

    def find_way_to_hurry(self, *, was_hurried: bool) -> bool:
        """After an answer that was all thinking: whether a way to ask for less is still untried.

        One that did not help stays as the last resort, since it may help with a shorter thought.
        """
        if was_hurried and self._ways and self._ways[0] not in self._fruitless:
            self._fruitless.append(self._ways[0])
            self._ways.append(self._ways.pop(0))
        return bool(self._ways) and self._ways[0] not in self._fruitless

    def spoken(self, body: Json, *, hurried: bool) -> Json:
        """The body to send. `extra_body` has the last word."""
        ours = {name: value for name, value in body.items() if name not in self._refused}
        if self._most_logprobs and "logprobs" in ours:
            ours["logprobs"] = min(ours["logprobs"], self._most_logprobs)
        if hurried and self._ways:
            ours |= self._ways[0]
        if self._has_new_limit or _NEW_LIMIT in ours:
            return _merged(_with_new_limit(ours), _with_new_limit(self._extra))
        return _merged(ours, self._extra)

    def learn(self, fault: ServiceError, sent: Json) -> bool:
        """Whether the fault has taught something that makes the request worth sending again."""
        if fault.kind not in (400, 422):
            return False
        named = set(re.findall(r"\w+", fault.said))
        ways = [way for way in self._ways if way.items() <= sent.items()]
        if ways and (_ABOUT_THINKING.search(fault.said) or named & ways[0].keys()):
            self._ways.remove(ways[0])
            return True
        if "logprobs" in named - self._extra.keys() and sent.get("logprobs", 0) > 1:
            self._most_logprobs = sent["logprobs"] // 4 or 1  # Services allow 20, 5 or 1.
            return True
        if not _NOT_TAKEN.search(fault.said):
            return False
        if _OLD_LIMIT in sent and {_OLD_LIMIT, _NEW_LIMIT} <= named:
            self._has_new_limit = True
            return True
        refused = named.intersection(_DISPENSABLE, sent) - self._extra.keys()
        if refused:
            log.info("The model refuses %s, which is left out from now on", ", ".join(refused))
        self._refused |= refused
        return bool(refused)


def _with_new_limit(body: Json) -> Json:
    """Removing the old name, as a user of such a model would, does not remove the limit."""
    rest = {name: value for name, value in body.items() if name != _OLD_LIMIT}
    return rest if body.get(_OLD_LIMIT) in (None, OMIT) else {_NEW_LIMIT: body[_OLD_LIMIT]} | rest


def _merged(body: Json, extra: Json) -> Json:
    result = dict(body)
    for name, value in extra.items():
        if value in (None, OMIT):
            result.pop(name, None)
        elif isinstance(value, dict):
            result[name] = _merged(body[name] if isinstance(body.get(name), dict) else {}, value)
        else:
            result[name] = value
    return result
