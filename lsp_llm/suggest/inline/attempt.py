"""The work on one place of one version of a document, and the suggestions that it has found."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from enum import IntEnum
from functools import cached_property
from typing import Any

from lsp_llm.learning.acceptance import PredictedAcceptance
from lsp_llm.suggest.cleanup.surroundings import Surroundings, surroundings_at
from lsp_llm.suggest.inline.hypothesis import Hypothesis
from lsp_llm.suggest.policy.choice import Moment
from lsp_llm.suggest.suggestion import Suggestion
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import with_line_ends


class Phase(IntEnum):
    """How far an attempt is. It only moves on, unless it is started again."""

    SEARCHING = 0
    FIRST_ANSWER = 1
    """An editor that can be told of more need wait no longer."""
    QUICK_ANSWER = 2
    """The model has said all that it would say to a typist. In a pause it may still grow."""
    DONE = 3
    ABANDONED = 4
    """It was cancelled, or it failed."""


class Attempt:
    """Every request at one place and version shares one.

    The `Completer` owns it: it starts and cancels it, and hands out its answer. The task that it
    runs only proposes text and moves the phase on.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        offset: int,
        deleted: tuple[str, ...] = (),
        shown: Suggestion | None = None,
    ) -> None:
        """`shown` is the rest of an earlier suggestion, which is still on the screen."""
        self.snapshot = snapshot
        self.offset = offset
        self.suggestions = [shown] if shown else []
        self.is_continued = shown is not None
        self.phase = Phase.FIRST_ANSWER if shown else Phase.SEARCHING
        self.failure: BaseException | None = None
        self.answered: list[Suggestion] | None = None
        """What the editor was last given; None until it has asked."""
        self.judged: tuple[Hypothesis, Moment | None] | None = None
        """The last text that was read far enough, and when. A request has no moment."""
        self.is_wanted = asyncio.Event()
        self.runs = 0
        self._deleted = deleted
        self._shown = shown
        self._waiters = 0
        self._advanced = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    @cached_property
    def place(self) -> Surroundings:
        return surroundings_at(self.snapshot, self.offset, self._deleted)

    @property
    def text(self) -> str:
        """Of the first suggestion, if there is one."""
        return self.suggestions[0].text if self.suggestions else ""

    def is_at(self, snapshot: Snapshot, offset: int) -> bool:
        return (offset, snapshot) == (self.offset, self.snapshot)

    def start(self, work: Callable[["Attempt"], Coroutine[Any, Any, None]]) -> None:
        self.runs, self.phase = self.runs + 1, min(self.phase, Phase.FIRST_ANSWER)
        self._task = asyncio.create_task(work(self))
        self._task.add_done_callback(self._ended)

    def cancel(self) -> None:
        if self._task and self._task.cancel():
            self.advance(Phase.ABANDONED)

    def advance(self, phase: Phase) -> None:
        self.phase = max(self.phase, phase)
        self._advanced.set()

    async def reached(self, phase: Phase, seconds: float | None = None) -> None:
        """Waits for at most `seconds`. If the last request is cancelled, so is the work."""
        self._waiters += 1
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while self.phase < phase:
                        self._advanced.clear()
                        await self._advanced.wait()
        except asyncio.CancelledError:
            if self._waiters == 1:
                self.cancel()
            raise
        finally:
            self._waiters -= 1

    def propose(self, text: str, predicted: PredictedAcceptance | None = None) -> None:
        """Makes `text` the suggestion. One that has been shown only ever gets longer."""
        new, shown = self._new(text, predicted), self._shown
        if not shown:
            self.suggestions = [new] if text else []
        elif new.text.startswith(shown.text) and new.text != shown.text:
            self.suggestions = [shown.grown_to(new)]
        else:
            self.suggestions = [shown]
        if self.suggestions:
            self.advance(Phase.FIRST_ANSWER)

    def withdraw(self) -> None:
        """Takes back what is shown, which is now known to be wrong."""
        self._shown, self.suggestions = None, []

    def add_alternative(self, text: str) -> None:
        """One that is only the start of another, or that another is the start of, is none."""
        new = self._new(text, None)
        texts = (" ".join(each.text.split()) for each in (new, *self.suggestions))
        own, *others = texts
        if own and not any(own.startswith(each) or each.startswith(own) for each in others):
            self.suggestions = [*self.suggestions, new]

    def answer(self) -> list[Suggestion]:
        self.answered = self.suggestions
        self._shown = next(iter(self.suggestions), None)
        return self.suggestions

    def _new(self, text: str, predicted: PredictedAcceptance | None) -> Suggestion:
        text = with_line_ends(text, self.snapshot.text)
        return Suggestion.at(self.snapshot, self.offset, text, predicted)

    def _ended(self, task: asyncio.Task[None]) -> None:
        if self._task is task:
            # A cancelled task's traceback leads back here, and the cycle would keep the text.
            self._task = None
            self.failure = None if task.cancelled() else task.exception()
            self.advance(Phase.ABANDONED if task.cancelled() or self.failure else Phase.DONE)
