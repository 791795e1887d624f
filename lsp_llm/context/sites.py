"""The sites that the model has read, and the one that it is reading in idle time."""

import asyncio
from contextlib import aclosing
from dataclasses import replace

from lsp_llm.context.site import Site
from lsp_llm.context.windows import NARROW_CHARACTERS, narrow_site, wide_site
from lsp_llm.engine.protocol import Engine, ModelInfo, Prediction, Priority
from lsp_llm.errors import UserError
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace

REMEMBERED = 4
CAUGHT_UP = 16
"""A site takes over when no more than this many typed characters are still to be read."""


class Sites:
    """Chooses the site for each request, so that the model reads as little as it can."""

    def __init__(self, engine: Engine, model: ModelInfo, workspace: Workspace, tokens: int) -> None:
        self.engine = engine
        self.model = model
        self._workspace = workspace
        self._tokens = tokens
        self._read: list[Site] = []  # The most recent first.
        self._upcoming: Site | None = None
        self._reading: asyncio.Task[None] | None = None

    def quickest(self, snapshot: Snapshot, offset: int) -> Site:
        """The site to answer a keystroke from."""
        if not self.model.works_ahead:
            return self.fullest(snapshot, offset)
        if site := self._recall(snapshot, offset):
            return site
        if (site := self._wide(snapshot, offset)).size > NARROW_CHARACTERS:
            site = narrow_site(snapshot, offset, self._workspace, self.model)
        return self._remember(site)

    def fullest(self, snapshot: Snapshot, offset: int) -> Site:
        """The site with the full context, however long it takes to read."""
        site = self._recall(snapshot, offset)
        if site and self._is_best(site, snapshot, offset):
            return site
        return self._remember(self._wide(snapshot, offset))

    def widen(self, snapshot: Snapshot, offset: int) -> None:
        """Has the full context read in idle time. It takes over once that is done."""
        site = self._recall(snapshot, offset)
        if site and self._is_best(site, snapshot, offset):
            self.stop_reading()
        elif followed := self._follow_upcoming(snapshot, offset):
            self._upcoming = followed
        else:
            self.stop_reading()
            self._upcoming = self._wide(snapshot, offset)
            self._reading = asyncio.create_task(self._read_upcoming())

    async def widened(self) -> bool:
        """Waits for the site that is being read. False if there is none."""
        if not self._reading or self._reading.done():
            return False
        await asyncio.wait([self._reading])
        return True

    def forget(self, uri: str) -> None:
        self._read = [site for site in self._read if site.uri != uri]
        if self._upcoming and self._upcoming.uri == uri:
            self.stop_reading()

    def stop_reading(self) -> None:
        if self._reading:
            self._reading.cancel()
        self._upcoming = self._reading = None

    def _is_best(self, site: Site, snapshot: Snapshot, offset: int) -> bool:
        return site.is_best_for(offset) and self._is_fresh(site, snapshot)

    def _is_fresh(self, site: Site, snapshot: Snapshot) -> bool:
        """False once an excerpt's file has changed, or the index has finished."""
        return site.stamp is None or self._workspace.is_fresh(snapshot, site.stamp)

    def _is_withdrawn(self, site: Site) -> bool:
        """A site that is only stale serves until the next is read, but this one may not."""
        return site.stamp is not None and self._workspace.has_withdrawn(site.stamp)

    def _recall(self, snapshot: Snapshot, offset: int) -> Site | None:
        for old in list(self._read):
            if site := old.follow(snapshot, offset):
                if not self._is_withdrawn(site):
                    return self._remember(site)
                self._read.remove(old)
        return None

    def _remember(self, site: Site) -> Site:
        others = [old for old in self._read if not site.replaces(old)]
        self._read = [site, *others][:REMEMBERED]
        return site

    def _follow_upcoming(self, snapshot: Snapshot, offset: int) -> Site | None:
        site = self._upcoming and self._upcoming.follow(snapshot, offset)
        is_good = site and self._is_fresh(site, snapshot) and not self._is_withdrawn(site)
        return site if is_good else None

    def _wide(self, snapshot: Snapshot, offset: int) -> Site:
        return self._follow_upcoming(snapshot, offset) or wide_site(
            snapshot, offset, self._workspace, self.model, self._tokens
        )

    async def _read_upcoming(self) -> None:
        while site := self._upcoming:
            request = site.prediction(max_tokens=0)
            if self._is_withdrawn(site) or not await run_in_background(self.engine, request):
                self._upcoming = None
            elif self._upcoming.size - site.size <= CAUGHT_UP:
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
