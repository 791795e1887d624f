"""Keeping one typist's requests on one of llama-server's slots.

The server picks the idle slot whose cache fits a prompt best. A request that we have closed keeps
its slot busy for a moment longer, so the next one would take a colleague's slot, drop their cache
and read its whole prompt again. One that names its slot waits for that moment instead.
"""

import asyncio
import time
from collections.abc import Callable, Coroutine

KEPT_SECONDS = 3.0
"""After this long without an answer, the slot may have gone to someone else."""
RESTING_SECONDS = 60.0
"""A server whose slots share one cache empties the idle ones, and fills one again from its copy
only if the request names none. So none is named for this long after ours was found empty."""


class OwnSlot:
    """The slot that has answered us lately."""

    def __init__(self) -> None:
        self._finding: asyncio.Task[int | None] | None = None
        self._answered_at = self._resting_until = 0.0

    async def get(self, find: Callable[[], Coroutine[None, None, int | None]]) -> int | None:
        """`find` outlives a cancellation, since only the end of an answer names its slot."""
        if time.monotonic() < self._resting_until:
            return None
        finding = self._finding
        if not finding or (finding.done() and self._has_lapsed(finding)):
            finding = self._finding = asyncio.create_task(find())
            finding.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(finding)

    def note_answer(self, *, was_empty: bool = False) -> None:
        self._answered_at = time.monotonic()
        if was_empty:
            self._resting_until = self._answered_at + RESTING_SECONDS

    def close(self) -> None:
        if self._finding:
            self._finding.cancel()

    def _has_lapsed(self, finding: asyncio.Task[int | None]) -> bool:
        has_failed = finding.cancelled() or finding.exception() is not None
        return has_failed or time.monotonic() - self._answered_at > KEPT_SECONDS
