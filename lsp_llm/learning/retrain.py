"""Everything that changes an adapter. One such change runs at a time, across all editors."""

import asyncio
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from lsp_llm.config.learning import LearningSettings
from lsp_llm.config.parameters import Parameters
from lsp_llm.config.paths import data_dir
from lsp_llm.errors import RequestError, UserError
from lsp_llm.learning import adapter_folder, chat_input, history
from lsp_llm.learning.examples import MAX_EXAMPLES, admitted
from lsp_llm.learning.training import Trainable, Trained, Training, TrainingExample

HISTORY_BYTES_AT_ONCE = 240_000
"""No token is shorter than a byte, so this much always fits in one training."""


class TrainingBusyError(UserError):
    """Another training is running, here or in another process."""


class TrainingParameters(Parameters):
    """The options of one retraining."""

    learning_rate: float = Field(default=Training.learning_rate, ge=0, le=1000)
    epochs: int = Field(default=Training.epochs, ge=1, le=1000)
    max_examples: int = Field(default=MAX_EXAMPLES, ge=1)
    bias_cap: float = Field(default=Training.bias_cap, ge=0, le=100)
    topk_updates: int = Field(default=Training.topk_updates, ge=0)
    force: bool = False


@dataclass(frozen=True)
class Outcome:
    """What a retraining reports to the user."""

    adapter_path: str | None
    """The adapter that is active now."""
    epochs: int
    examples: int
    vocab: int
    activated: bool
    loss_before: float | None
    loss_after: float | None
    message: str


def trainable(engine: object) -> Trainable:
    if not isinstance(engine, Trainable):
        raise RequestError("A remote model cannot be trained and has no adapter. Name a local one.")
    return engine


async def retrain(
    engine: Trainable,
    examples: Sequence[TrainingExample] | None,
    parameters: TrainingParameters,
    on_progress: Callable[[float], None],
) -> Outcome:
    """Without `examples`, trains on the part of the history that the adapter has not learned."""
    if examples is not None and not examples:
        raise RequestError("There are no examples to train on. Give at least one.")
    with _exclusively():
        mark = 0
        if examples is None:
            learned = await engine.learned()
            examples, mark = await asyncio.to_thread(
                _next_part, learned.history_mark if learned else 0, parameters.max_examples
            )
            if not examples and learned and learned.history_mark:
                active = str(await engine.adapter_folder() / adapter_folder.ACTIVE)
                message = "The adapter has already learned the whole history."
                return Outcome(active, 0, 0, learned.vocab, False, None, None, message)
            if not examples:
                raise RequestError(
                    "The history has no examples yet. Accept some suggestions, or give examples."
                )

        given = examples[: parameters.max_examples]
        if not (chosen := await asyncio.to_thread(admitted, given)):
            raise RequestError("Every example holds a secret, so none was learned. Give others.")
        names = TrainingParameters.model_fields.keys() - {"max_examples"}
        options = parameters.model_dump(include=names)
        trained = await engine.train(Training(chosen, history_mark=mark, **options), on_progress)
        activated = parameters.force or trained.loss_after <= trained.loss_before
        folder = await engine.adapter_folder()
        if activated:
            await _to_the_end(_activate, folder, trained.adapter)
    active_file = folder / adapter_folder.ACTIVE
    return Outcome(
        adapter_path=str(active_file) if active_file.exists() else None,
        epochs=parameters.epochs,
        examples=len(chosen),
        vocab=trained.vocab,
        activated=activated,
        loss_before=round(trained.loss_before, 4),
        loss_after=round(trained.loss_after, 4),
        message=_sentence(trained, len(chosen), activated=activated)
        + (f" Left out {left} that held a secret." if (left := len(given) - len(chosen)) else ""),
    )


async def roll_back(engine: Trainable) -> str:
    folder = await engine.adapter_folder()
    with _exclusively():
        if not await _to_the_end(adapter_folder.roll_back, folder):
            return "No adapter is active, so there is nothing to roll back."
    if (folder / adapter_folder.ACTIVE).exists():
        return "The previous adapter is active again."
    return "The last training is undone, and no adapter is active."


async def reset(engine: Trainable) -> str:
    folder = await engine.adapter_folder()
    with _exclusively():
        await _to_the_end(adapter_folder.reset, folder)
    return f"Every adapter in {folder} is removed."


async def forget(settings: LearningSettings) -> str:
    def erase() -> None:
        try:
            chat_input.erase()
            history.erase()
        finally:
            _forget_adapters(settings)

    with _exclusively():
        await _to_the_end(erase)
    return "The history is erased, with all that was learned from it and the terminal chat's input."


async def scrub(settings: LearningSettings) -> int:
    """Removes the history's entries that hold a secret and, with any, all that it has taught."""

    def remove() -> int:
        chat_input.scrub()
        # The adapters go first: if this fails midway, the entries are still there to be found.
        if any(entry.holds_secret for entry in history.entries().values()):
            _forget_adapters(settings)
        return history.remove_secrets()

    with _exclusively():
        return int(await _to_the_end(remove))


def _activate(folder: Path, adapter: bytes) -> None:
    adapter_folder.activate(folder, adapter)
    adapter_folder.mark_checked(folder, adapter)


def _forget_adapters(settings: LearningSettings) -> None:
    """A full disk can keep an earlier adapter from returning, but must spare no other folder."""
    folders = adapter_folder.all_folders(settings)
    for folder in folders:
        with suppress(OSError):
            adapter_folder.forget_history(folder)
    for folder in folders:  # Fails only where something could not be deleted.
        adapter_folder.forget_history(folder)


def _next_part(mark: int, most: int) -> tuple[list[TrainingExample], int]:
    """The oldest examples past a mark, and the last one's id. The others wait for their turn."""
    examples: list[TrainingExample] = []
    size = 0
    for id_, entry in history.entries_after(mark):
        if entry.holds_secret:
            continue
        # An entry is whole lines, stored without the last break. Many tokens hold that break, as
        # `)\n` does, and would be learned as wrong.
        lines = f"{entry.completion}\n"
        size += len(lines.encode())
        if len(examples) == most or size > HISTORY_BYTES_AT_ONCE:
            break
        examples.append(TrainingExample(entry.prefix, lines))
        mark = id_
    return examples, mark


def _sentence(trained: Trained, examples: int, *, activated: bool) -> str:
    """The outcome in plain words, with each loss as the geometric mean of the tokens' chances."""
    subject = f"Trained on {examples} example{'s' * (examples != 1)}"
    before, after = (100 * math.exp(-loss) for loss in (trained.loss_before, trained.loss_after))
    change = f"the right token's average chance went from {before:.3g}% to {after:.3g}%"
    if not activated:
        return (
            f"{subject}, but suggestions got worse: {change}. "
            "So nothing changed; `force` overrides that."
        )
    if trained.loss_after > trained.loss_before:
        return f"{subject}. Suggestions got worse: {change}. The result is in use, as you asked."
    if not trained.held_out:
        return (
            f"{subject}, and the result is in use. On those, {change}, "
            "but they are too few to tell whether it helps."
        )
    verdict = "better" if trained.loss_after < trained.loss_before else "no worse"
    return (
        f"{subject}, and the result is in use. Suggestions got {verdict} on the "
        f"{trained.held_out} that were kept aside as a check: {change}."
    )


async def _to_the_end(change: Callable[..., Any], *arguments: object) -> Any:
    """A thread cannot be cancelled, and the lock must be held until it is done."""

    def change_files() -> Any:
        with adapter_folder.locked():
            return change(*arguments)

    work = asyncio.ensure_future(asyncio.to_thread(change_files))
    try:
        return await asyncio.shield(work)
    finally:
        await asyncio.wait([work])


@contextmanager
def _exclusively() -> Iterator[None]:
    """The system releases the lock if this process is killed."""
    import filelock  # Slow to import, and the server's start does not need it.

    try:
        data_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
        with filelock.FileLock(data_dir() / "training.lock", timeout=0):
            yield
    except filelock.Timeout:
        raise TrainingBusyError(
            "A training is already running, in this editor or another. Wait for it, or stop it."
        ) from None
    except OSError as error:
        raise UserError(
            f"Cannot write {error.filename or 'the adapter'}: {error.strerror}. "
            "Free some space, or make the folder writable."
        ) from None
