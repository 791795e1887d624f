"""What only a model whose logits we can see may be asked: to learn."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable


@dataclass(frozen=True)
class Question:
    """The prompt of a chat example."""

    user: str
    system: str = ""


@dataclass(frozen=True)
class TrainingExample:
    """What the model should write after some code, or in answer to a question."""

    prompt: str | Question
    answer: str


@dataclass(frozen=True)
class Training:
    """A request for a new adapter, built on the active one."""

    examples: tuple[TrainingExample, ...]
    learning_rate: float = 0.05
    epochs: int = 1
    bias_cap: float = 2.0
    topk_updates: int = 64
    force: bool = False
    history_mark: int = 0
    """The id of the last of these examples in the history, if that is where they come from."""


@dataclass(frozen=True)
class Trained:
    """A new adapter, and the evidence for it."""

    adapter: bytes
    """The new adapter's file."""
    vocab: int
    loss_before: float
    loss_after: float
    held_out: int
    """How many examples the losses were measured on. With 0, it was those trained on."""
    bias_left_out: bool


@dataclass(frozen=True)
class Learned:
    """An adapter in readable form."""

    vocab: int
    created_at: float
    history_mark: int
    examples: int
    tokens: int
    raised: tuple[tuple[str, float], ...]
    lowered: tuple[tuple[str, float], ...]
    phrases: tuple[tuple[str, int], ...]


@runtime_checkable
class Trainable(Protocol):
    """An engine that can train and apply an adapter."""

    async def adapter_folder(self) -> Path: ...

    async def learned(self) -> Learned | None:
        """What the active adapter holds. None if there is none, or if it cannot be used."""

    async def train(self, request: Training, on_progress: Callable[[float], None]) -> Trained:
        """Makes a new adapter. It yields to typing, and changes no file."""
