"""The windows that the model has read, and the one that it is reading in idle time."""

import asyncio
from contextlib import aclosing
from dataclasses import replace

from lsp_llm.context.budget import SHORT_CHARACTERS, full_window, short_window
from lsp_llm.context.window import Window
from lsp_llm.engine.protocol import Engine, ModelInfo, Prediction, Priority
from lsp_llm.errors import UserError
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace

REMEMBERED = 4
NEAR_CHARACTERS = 4000
ASKED_CHARACTERS = 750
"""A request this near to a window that was read adds only this much of the code at the cursor."""
WORTH_GROWING = 1.3
CAUGHT_UP = 16
"""A window takes over when no more than this many typed characters are still to be read."""


class Prefetcher:
    """Chooses the window for each request, so that the model reads as little as it can."""

    def __init__(
        self, engine: Engine, model: ModelInfo, workspace: Workspace, tokens: int, most: int = 0
    ) -> None:
        """A full window has `tokens`, and may grow to the `most`."""
        self.engine = engine
        self.model = model
        self._workspace = workspace
        self._tokens = tokens
        self._most_tokens = most
        self._longer: Window | None = None
        self._read: list[Window] = []  # The most recent first.
        self._upcoming: Window | None = None
        self._reading: asyncio.Task[None] | None = None

    def quickest(self, snapshot: Snapshot, offset: int) -> Window:
        """The window to answer a keystroke from."""
        if self.model.remote:
            return self.for_request(snapshot, offset)
        if window := self._recall(snapshot, offset):
            return window
        if (window := self._full(snapshot, offset)).size > SHORT_CHARACTERS:
            window = self._short(snapshot, offset, SHORT_CHARACTERS)
        return self._remember(window)

    def for_request(self, snapshot: Snapshot, offset: int) -> Window:
        """The full window, or close to one that was read, that one and the lines at the cursor."""
        earlier, known = self._read_in(snapshot.uri), self._recall(snapshot, offset)
        if known and self._is_best(known, snapshot, offset):
            return known
        is_near = earlier and abs(offset - earlier.origin) <= NEAR_CHARACTERS
        if earlier and is_near and self._is_fresh(earlier, snapshot) and not self.model.remote:
            return self._remember(self._short(snapshot, offset, ASKED_CHARACTERS))
        return self._remember(self._full(snapshot, offset))

    def prefetch(self, snapshot: Snapshot, offset: int) -> None:
        """Has the full context read in idle time. It takes over once that is done."""
        window = self._recall(snapshot, offset)
        if window and self._is_best(window, snapshot, offset):
            self.stop_reading()
        elif followed := self._followed(self._upcoming, snapshot, offset):
            self._upcoming = followed
        else:
            self.stop_reading()
            self._upcoming = self._full(snapshot, offset)
            self._reading = asyncio.create_task(self._read_upcoming())

    async def grow(self, snapshot: Snapshot, offset: int) -> bool:
        """Reads a longer prompt than the full one, which then takes over. False if it did not.

        What was read before a cancellation stays in the model's cache, for the next try.
        """
        window = self._recall(snapshot, offset)
        if not (self._most_tokens and window and self._is_best(window, snapshot, offset)):
            return False
        self._longer = self._followed(self._longer, snapshot, offset) or full_window(
            snapshot, offset, self._workspace, self.model, self._most_tokens
        )
        longer = self._longer
        if longer.size < WORTH_GROWING * window.size:
            return False
        if is_read := await run_in_background(self.engine, longer.prediction(max_tokens=0)):
            self._remember(longer)
        return is_read

    async def prefetched(self) -> bool:
        """Waits for the window that is being read. False if there is none."""
        if not self._reading or self._reading.done():
            return False
        await asyncio.wait([self._reading])
        return True

    def forget(self, uri: str) -> None:
        self._read = [window for window in self._read if window.uri != uri]
        if self._upcoming and self._upcoming.uri == uri:
            self.stop_reading()
        self._longer = None

    def stop_reading(self) -> None:
        if self._reading:
            self._reading.cancel()
        self._upcoming = self._reading = None

    def _short(self, snapshot: Snapshot, offset: int, characters: int) -> Window:
        """The lines at the cursor, after what the model has read elsewhere in the file."""
        window = short_window(snapshot, offset, self._workspace, self.model, characters)
        earlier = self._read_in(snapshot.uri)
        return earlier.moved_to(window, snapshot.text) if earlier else window

    def _read_in(self, uri: str) -> Window | None:
        found = (each for each in self._read if each.uri == uri and each.is_full)
        return next((each for each in found if not self._is_withdrawn(each)), None)

    def _is_best(self, window: Window, snapshot: Snapshot, offset: int) -> bool:
        return window.is_best_for(offset) and self._is_fresh(window, snapshot)

    def _is_fresh(self, window: Window, snapshot: Snapshot) -> bool:
        """False once an excerpt's file has changed, or the index has finished."""
        return window.stamp is None or self._workspace.quotes.is_fresh(snapshot, window.stamp)

    def _is_withdrawn(self, window: Window) -> bool:
        """A window that is only stale serves until the next is read, but this one may not."""
        return window.stamp is not None and self._workspace.quotes.has_withdrawn(window.stamp)

    def _recall(self, snapshot: Snapshot, offset: int) -> Window | None:
        for old in list(self._read):
            if window := old.follow(snapshot, offset):
                if not self._is_withdrawn(window):
                    return self._remember(window)
                self._read.remove(old)
        return None

    def _remember(self, window: Window) -> Window:
        others = [old for old in self._read if not window.replaces(old)]
        self._read = [window, *others][:REMEMBERED]
        return window

    def _followed(self, old: Window | None, snapshot: Snapshot, offset: int) -> Window | None:
        window = old and old.follow(snapshot, offset)
        is_good = window and self._is_fresh(window, snapshot) and not self._is_withdrawn(window)
        return window if is_good else None

    def _full(self, snapshot: Snapshot, offset: int) -> Window:
        return self._followed(self._upcoming, snapshot, offset) or full_window(
            snapshot, offset, self._workspace, self.model, self._tokens
        )

    async def _read_upcoming(self) -> None:
        while window := self._upcoming:
            request = window.prediction(max_tokens=0)
            if self._is_withdrawn(window) or not await run_in_background(self.engine, request):
                self._upcoming = None
            elif self._upcoming.size - window.size <= CAUGHT_UP:
                self._remember(self._upcoming)
                self._upcoming = None


async def run_in_background(engine: Engine, request: Prediction) -> bool:
    """Runs a prediction only for what it leaves in the engine's caches.

    The next real request reports any failure.
    """
    try:
        async with aclosing(engine.predict(replace(request, priority=Priority.BACKGROUND))) as run:
            async for _ in run:
                pass
    except UserError:
        return False
    return True
