"""The work that `lsp-llm.stop` ends."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_running: set[asyncio.Task[Any]] = set()


@contextmanager
def stoppable() -> Iterator[None]:
    """While the block runs, `stop_all` cancels the current task."""
    task = asyncio.current_task()
    assert task
    _running.add(task)
    try:
        yield
    finally:
        _running.discard(task)


def stop_all() -> int:
    """Returns how many tasks it stopped."""
    return sum(task.cancel() for task in _running if not task.cancelling())
