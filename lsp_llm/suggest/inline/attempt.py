"""The work on one place of one version of a document, and the suggestions that it has found."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from typing import Any

from lsp_llm.learning.acceptance import PredictedAcceptance
from lsp_llm.suggest.suggestion import Suggestion
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import with_line_ends


class Attempt:
    """The work on one place of one snapshot.

    Every request at the same place and version shares one. Its first answer may later grow.
    """

    def __init__(self, snapshot: Snapshot, offset: int, standing: Suggestion | None = None) -> None:
        self.snapshot = snapshot
        self.offset = offset
        self.suggestions = [standing] if standing else []
        self.answered: list[Suggestion] | None = None
        """What the editor was last given; None until it has asked."""
        self.has_text = asyncio.Event()
        self.has_answer = asyncio.Event()
        """The model has said all that it would say to a quick typist."""
        self.is_wanted = asyncio.Event()
        self.waiters = 0
        self.is_cancelled = False
        self.failure: BaseException | None = None
        self.has_alternatives = False
        self.is_continued = standing is not None
        """The rest of an earlier suggestion is on the screen."""
        self._shown = standing
        self._task: asyncio.Task[None] | None = None
        if standing:
            self.has_text.set()

    @property
    def text(self) -> str:
        """Of the first suggestion, if there is one."""
        return self.suggestions[0].text if self.suggestions else ""

    def is_at(self, snapshot: Snapshot, offset: int) -> bool:
        return (offset, snapshot) == (self.offset, self.snapshot)

    def start(self, work: Callable[["Attempt"], Coroutine[Any, Any, None]]) -> None:
        self.has_answer.clear()
        self._task = asyncio.create_task(work(self))
        self._task.add_done_callback(self._ended)

    def cancel(self) -> None:
        if self._task and self._task.cancel():
            self.is_cancelled = True

    async def answer_within(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.has_answer.wait(), seconds)

    def propose(self, text: str, predicted: PredictedAcceptance | None = None) -> None:
        """Makes `text` the suggestion. One that has been shown only ever gets longer."""
        text, shown = with_line_ends(text, self.snapshot.text), self._shown
        if shown and text.startswith(shown.text) and text != shown.text:
            self.suggestions = [replace(shown, text=text, predicted=predicted)]
        elif shown:
            self.suggestions = [shown]
        else:
            self.suggestions = [self._new(text, predicted)] if text else []
        if self.suggestions:
            self.has_text.set()

    def add_alternative(self, text: str) -> None:
        text = with_line_ends(text, self.snapshot.text)
        if text.strip() and text.split() not in [each.text.split() for each in self.suggestions]:
            self.suggestions = [*self.suggestions, self._new(text, None)]

    def answer(self) -> list[Suggestion]:
        self.answered = self.suggestions
        self._shown = next(iter(self.suggestions), None)
        return self.suggestions

    def _new(self, text: str, predicted: PredictedAcceptance | None) -> Suggestion:
        return Suggestion(
            self.snapshot.uri, Span(self.offset, self.offset), text, predicted=predicted
        )

    def _ended(self, task: asyncio.Task[None]) -> None:
        self.failure = None if task.cancelled() else task.exception()
        # A cancelled task's traceback leads back here, and the cycle would keep the whole text.
        self._task = None if self._task is task else self._task
        self.has_text.set()
        self.has_answer.set()
