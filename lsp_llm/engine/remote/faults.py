"""What can go wrong with a service, in words that tell the user what to do."""

import json
import re
from collections.abc import Mapping

from lsp_llm.errors import ModelError
from lsp_llm.text.retry_after import retry_after

LONGEST_RETRY_AFTER = 600.0
_LONGEST_QUOTE = 200
_SHORTEST_CONTEXT = 64
_TRY_AGAIN = "Try again in a moment."
_CONTEXT_LENGTH = re.compile(
    r"(?:maximum context length is |context length is only |greater than max_model_len=)"
    r"(-?\d{1,8})\b"
)


class ServiceError(ModelError):
    """A request that a remote service did not answer properly.

    `kind` is an HTTP status or a word. Faults of one kind are one outage. `said` is the
    service's own explanation.
    """

    def __init__(
        self, message: str, kind: int | str, retry_after: float = 0, said: str = ""
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.said = said

    @property
    def is_refusal(self) -> bool:
        """The service is up, but does not take a request of this form."""
        return self.kind in (400, 404, 405, 422, 501) and not self.is_too_long

    @property
    def is_passing(self) -> bool:
        """The same request may well be answered later."""
        return self.kind in ("connection", "time-out", "cut", 429, 502, 503, 504)

    @property
    def is_too_long(self) -> bool:
        return bool(_CONTEXT_LENGTH.search(self.said))

    @property
    def wraps_prompts(self) -> bool:
        """Ollama's refusal of a suffix. It would put a prompt without one in its chat template."""
        return "does not support insert" in self.said

    @property
    def context_length(self) -> int | None:
        """The model's, if the request was too long and the service says for what."""
        found = _CONTEXT_LENGTH.search(self.said)
        return int(found[1]) if found and int(found[1]) >= _SHORTEST_CONTEXT else None


def http_fault(place: str, status: int, headers: Mapping[str, str], said: str) -> ServiceError:
    quote = f" ({said})" if said else ""
    match status:
        case 401 | 403:  # Not quoted: some services repeat a part of the key.
            advice = "the key is missing or refused. Check the variable that api_key_env names."
        case 404:
            advice = f"no such address or model{quote}. Check endpoint and model."
        case 429:
            advice = f"too many requests{quote}. {_TRY_AGAIN}"
        case 503 | 529:
            advice = f"it is loading or overloaded{quote}. {_TRY_AGAIN}"
        case _ if status < 400:
            advice = "a redirect, which is not followed. Set endpoint to the final address."
        case _ if status < 500:
            advice = f"it refused the request{quote}. Check the model's settings."
        case _:
            advice = f"it failed{quote}. {_TRY_AGAIN}"
    wait = min(retry_after(headers), LONGEST_RETRY_AFTER)
    return ServiceError(f"{place} answered {status}: {advice}", status, wait, said)


def broken_stream(place: str, said: str | None = None) -> ServiceError:
    if said is None:
        return ServiceError(f"The answer from {place} was cut short. {_TRY_AGAIN}", "cut")
    return ServiceError(f"{place} failed in mid-answer ({said}). {_TRY_AGAIN}", "stream")


def strange_answer(place: str) -> ServiceError:
    message = f"The answer from {place} is not of its provider's form. Check provider and endpoint."
    return ServiceError(message, "form")


def only_thought(place: str, remedy: str) -> ServiceError:
    message = f"The model at {place} spent all its tokens on thinking, and gave no answer."
    return ServiceError(f"{message} {remedy}", "thinking")


def quoted(error: object, key: str) -> str:
    """The service's own words, from any of the shapes that errors come in."""
    while isinstance(error, dict | list) and error:
        match error:
            case [first, *_]:
                error = first
            case {"loc": [*_, field], "msg": str(words)}:  # A validator's, as Mistral sends them.
                error = f"{field}: {words}"
            case dict():
                names = ("error", "message", "detail", "msg")
                error = next(filter(None, map(error.get, names)), "")
    text = error if isinstance(error, str) else ""
    text = " ".join((text.replace(key, "***") if key else text).split())
    return "".join(filter(str.isprintable, text[:_LONGEST_QUOTE])).rstrip(".")


def parsed(body: bytes) -> object:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None
