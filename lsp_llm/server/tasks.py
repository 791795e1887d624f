"""A session's work in the background, and the work that `lsp-llm.stop` ends."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any


class Tasks:
    """Keeps tasks alive and within reach until they end."""

    def __init__(self, on_failure: Callable[[Exception], None]) -> None:
        self._on_failure = on_failure
        self._spawned: set[asyncio.Task[Any]] = set()
        self._stoppable: set[asyncio.Task[Any]] = set()
        self.by_progress_token: dict[int | str, asyncio.Task[Any]] = {}
        """The work that each progress bar in the editor stands for, if the user may cancel it."""

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Runs work that no request waits for. A failure is reported."""
        task = asyncio.create_task(work)
        self._spawned.add(task)
        task.add_done_callback(self._ended)
        return task

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        """Lets `stop` cancel the current task while the block runs."""
        task = asyncio.current_task()
        assert task
        self._stoppable.add(task)
        try:
            yield
        finally:
            self._stoppable.discard(task)

    @property
    def has_stoppable(self) -> bool:
        return bool(self._stoppable)

    def stop(self) -> int:
        """Cancels the stoppable tasks, and returns their number."""
        return sum(task.cancel() for task in self._stoppable if not task.cancelling())

    def close(self) -> None:
        for task in self._spawned:
            task.cancel()

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._spawned.discard(task)
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            self._on_failure(error)
