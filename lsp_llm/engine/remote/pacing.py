"""When a request may go out: automatic ones are paced, and held back during an outage."""

import asyncio
import math
import time

from lsp_llm.engine.remote.faults import ServiceError

FIRST_RETRY_SECONDS = 0.5
LAST_RETRY_SECONDS = 8.0


class Pace:
    """Spaces out the requests to one service."""

    def __init__(self, debounce_seconds: float, per_second: float) -> None:
        self._debounce = debounce_seconds
        self._interval = 1 / per_second
        self._last = -math.inf

    async def turn(self) -> None:
        """A caller that is cancelled while it waits has cost nothing."""
        await asyncio.sleep(self._debounce)
        await self.next_turn()

    async def next_turn(self) -> None:
        """For a request that follows from an answer, and so needs no debounce."""
        while (wait := self._last + self._interval - time.monotonic()) > 0:  # noqa: ASYNC110
            await asyncio.sleep(wait)
        self._last = time.monotonic()


class Outage:
    """Keeps the first words for a fault, so that the user is told once however they vary."""

    def __init__(self, fault: ServiceError) -> None:
        self.fault = fault
        self._delay = FIRST_RETRY_SECONDS
        self.prolong(fault)

    def prolong(self, fault: ServiceError) -> None:
        now = time.monotonic()
        self._forbidden_until = now + fault.retry_after
        self._pointless_until = max(now + self._delay, self._forbidden_until)
        self._delay = min(2 * self._delay, LAST_RETRY_SECONDS)

    def holds_back(self, *, automatic: bool) -> bool:
        """What the user asks for is tried at once, unless the service said to wait."""
        return time.monotonic() < (self._pointless_until if automatic else self._forbidden_until)
