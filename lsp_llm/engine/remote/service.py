"""What the engine needs to know of a provider's API."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from lsp_llm.config.settings import RemoteModel
from lsp_llm.engine.protocol import Message, Sampling, Usage
from lsp_llm.engine.remote.http import Endpoint, Json

Mode = Literal["suffix", "raw", "chat"]
"""How a completion is asked for: by the service's FIM, by our own layout, or in a chat."""

MOST_STOPS = 4


@dataclass(frozen=True)
class Query:
    """A raw prompt, perhaps with a suffix, or else messages."""

    max_tokens: int
    prompt: str = ""
    suffix: str | None = None
    messages: tuple[Message, ...] = ()
    sampling: Sampling = field(default_factory=Sampling)
    stop: tuple[str, ...] = ()
    min_tokens: int = 0
    probabilities: int = 0
    """Of how many of the likeliest tokens they are wanted, at each place."""
    start: str = ""
    """What the answer should begin with. A service is held to it, or reports rival tokens."""
    has_controls: bool = False
    hurried: bool = False
    """Whether a model that thinks should be asked not to."""
    slot: int | None = None

    def only_reading(self) -> "Query":
        return replace(self, max_tokens=0, probabilities=0, start="")


@dataclass(frozen=True)
class Piece:
    """A part of a streamed answer, with its probability if the service gives one."""

    text: str
    probability: float = 1.0
    rivals: Mapping[str, float] = field(default_factory=dict)
    """The likeliest tokens at this place."""


@dataclass
class Reception:
    """Filled in as the events of one answer arrive."""

    complete: bool = False
    hit_limit: bool = False
    failed: bool = False
    end_probability: float = 1.0
    """That of the token which ended the answer, if the service reports it."""
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    slot: int | None = None

    def usage(self, pieces: int) -> Usage:
        return Usage(self.prompt_tokens, self.cached_tokens, self.completion_tokens or pieces)


Reader = Callable[[Json, Reception], list[Piece]]


@dataclass(frozen=True)
class ServiceCall:
    """One HTTP request to a service, and how to read the events of its answer."""

    route: str
    body: Json
    read: Reader


@dataclass(frozen=True)
class Abilities:
    """What a service can be asked for."""

    n_ctx: int
    modes: tuple[Mode, ...]
    """Tried in this order for `fim = "auto"`."""
    controls: frozenset[str] = frozenset()
    rivals: Mapping[Mode, int] = field(default_factory=dict)
    """The modes in which half a word is healed, and among how many of the likeliest tokens."""
    joins_punctuation: bool = True
    """Whether the vocabulary has tokens such as `.append`."""
    model_name: str = ""
    """What the service calls the model or its file."""
    reports_controls: Literal["as text", "without text"] | None = None
    """How a control token that the model writes arrives. If it does not, stop strings find it."""
    slots: int = 1
    """How many prompts it caches apart, if a request can choose among them."""


class Service:
    """One provider's API. The defaults suit a service that is paid by the token."""

    debounce_ms = 150
    requests_per_second = 2.0
    reads_ahead = False
    continues_answers = False
    """Whether a final assistant message is continued."""
    parses_controls = True
    """Whether a control token's spelling in plain text could be taken for the token."""
    modes: tuple[Mode, ...] = ("chat",)
    ways_to_think_less: tuple[Json, ...] = ()
    """Fields for a chat request, the best first. Models differ in which they take."""
    advice_to_think_less = "choose a model that need not think"
    """What a user can do about a chat that is all thinking."""

    def __init__(self, settings: RemoteModel) -> None:
        self.settings = settings

    def must_probe(self) -> bool:
        return False

    def assumed(self) -> Abilities:
        return Abilities(32_768, self.modes)

    async def probe(self, endpoint: Endpoint) -> Abilities:
        return self.assumed()

    async def context_length(self, endpoint: Endpoint) -> int | None:
        """The model's, if the service can be asked for it."""
        return None

    def call(self, query: Query) -> ServiceCall:
        raise NotImplementedError


def given(**fields: Any) -> Json:
    """The fields that have a value. Strict services refuse those that they do not know."""
    return {name: value for name, value in fields.items() if value not in (None, (), [], "")}


def unless(value: float, default: float) -> float | None:
    return None if value == default else value


def as_json(messages: tuple[Message, ...]) -> list[Json]:
    return [{"role": message.role, "content": message.content} for message in messages]


def probability(logprob: float | None) -> float:
    return 1.0 if logprob is None else math.exp(min(logprob, 0))


def scored(text: str, tokens: list[Json] | None) -> Piece:
    """The text of one event, with the tokens that the service says it is made of."""
    tokens = tokens or []
    rivals = (tokens[0].get("top_logprobs") or []) if len(tokens) == 1 else []
    return Piece(
        text,
        math.prod(probability(token.get("logprob")) for token in tokens),
        {rival["token"]: probability(rival["logprob"]) for rival in reversed(rivals)},
    )
