"""What the rest of the program may ask of a model. Cancel the awaiting task to stop any of it."""

from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, Protocol


class Priority(IntEnum):
    """Which job the model works on first."""

    IMMEDIATE = -1
    """Takes none of a model's time, so it need not wait."""
    KEYSTROKE = 0
    REQUEST = 1
    BACKGROUND = 2


@dataclass(frozen=True)
class Control:
    """A control token, by its spelling. The same characters in a `str` part stay text."""

    spelling: str


@dataclass(frozen=True)
class Glued:
    """Text without the space that SentencePiece puts before every separately tokenized part."""

    text: str


Part = str | Glued | Control
Prompt = tuple[Part, ...]


@dataclass(frozen=True)
class Message:
    """One turn of a conversation."""

    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Conversation:
    """Messages for the model to answer.

    A final assistant message is continued. The oldest turns go if they do not fit.
    """

    messages: tuple[Message, ...]


@dataclass(frozen=True)
class Sampling:
    """How the next token is chosen from the model's probabilities."""

    temperature: float = 0.0
    top_k: int = 0
    top_p: float = 1.0
    repeat_penalty: float = 1.0
    repeat_last_n: int = 64
    seed: int | None = None


@dataclass(frozen=True)
class Generation:
    """A request to continue a prompt. BOS is added if the model asks for it and it is missing."""

    prompt: Prompt | Conversation
    max_tokens: int | None = None
    """If given, it must fit beside the prompt."""
    default_max_tokens: int = 128
    """Used in place of a missing `max_tokens`, and shrunk to fit."""
    min_tokens: int = 0
    stop: tuple[str, ...] = ()
    sampling: Sampling = field(default_factory=Sampling)
    automatic: bool = False
    """The user did not ask for it, so a remote engine may hold it back."""


@dataclass(frozen=True)
class Usage:
    """The tokens that a request took."""

    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int


@dataclass(frozen=True)
class Timings:
    """The time that a request took."""

    prefill_ms: float
    decode_ms: float
    tokens_per_second: float


@dataclass(frozen=True)
class Generated:
    """A finished generation: its text, why it ended and what it cost."""

    text: str
    finish_reason: Literal["stop", "length"]
    usage: Usage
    timings: Timings
    dropped_messages: int = 0
    """How many of a conversation's oldest messages were left out to make it fit."""


@dataclass(frozen=True)
class Excerpt:
    """Text from elsewhere in the workspace, for a prompt."""

    path: str
    text: str


@dataclass(frozen=True)
class Anchor:
    """The part of a completion's prompt that stays fixed while the user types."""

    project: str
    path: str
    prefix: str
    suffix: str
    excerpts: tuple[Excerpt, ...] = ()


@dataclass(frozen=True)
class Prediction:
    """A request for the likeliest text after `anchor.prefix + typed`. It is trimmed to fit."""

    anchor: Anchor
    typed: str
    max_tokens: int
    """Zero only reads the prompt, so that later requests find it cached."""
    min_probability: float = 0.0
    """Stop after the guess that takes the product of all probabilities below this."""
    references: tuple[str, ...] = ()
    """Code that is not in the prompt, but whose token sequences are made likelier."""
    priority: Priority = Priority.KEYSTROKE
    automatic: bool = False
    """The user did not ask for it, so a remote engine may hold it back."""
    branch: int = 0
    """0 is the likeliest text. 1, 2 and so on leave its first line, in order of likelihood."""
    name_endings: tuple[str, ...] = ()
    """If any are given, the text starts with one of them, and the name ends there.

    Only a local model obeys this.
    """


@dataclass(frozen=True)
class Guess:
    """The next piece of a prediction, and how likely it is given the pieces before it."""

    text: str
    """Empty when the model ends the text."""
    probability: float
    is_followed: bool = field(default=False, compare=False)
    """What comes next is known already, and will be here at once."""


@dataclass(frozen=True)
class ModelInfo:
    """What a loaded model is, and what it can be asked."""

    name: str
    location: str
    """The GGUF file's path."""
    n_ctx: int
    fim: str | None
    """The fill-in-the-middle layout in use."""
    device: str
    """"CPU", or the GPU's name."""
    threads: int
    remote: bool = False

    @property
    def continues_answers(self) -> bool:
        """Whether it surely goes on from the start of an answer that we wrote for it."""
        return not self.remote


@dataclass(frozen=True)
class Status:
    """What a model is doing, as the user is told."""

    state: Literal["idle", "downloading", "converting", "loading", "ready", "error"]
    message: str = ""
    fraction: float | None = None
    info: ModelInfo | None = None


class Engine(Protocol):
    """One model. Every call loads it first if need be, and fails with a `UserError`."""

    @property
    def status(self) -> Status: ...

    async def load(self) -> ModelInfo:
        """Loading goes on in the background even if the caller is cancelled."""

    async def generate(
        self, request: Generation, on_text: Callable[[str], None] | None = None
    ) -> Generated: ...

    def predict(self, request: Prediction) -> AsyncGenerator[Guess, None]:
        """Guesses at the text that comes next.

        Close the generator to stop early. What was read of the prompt stays cached.
        """

    async def close(self) -> None: ...
