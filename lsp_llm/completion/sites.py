"""The sites that the model has read, and the one that it is reading in idle time."""

import asyncio
from contextlib import aclosing, suppress

from lsp_llm.completion.context import NARROW_CHARACTERS, narrow_site, wide_site
from lsp_llm.completion.site import Site
from lsp_llm.engine.protocol import Engine, ModelInfo, Prediction, Priority
from lsp_llm.errors import UserError
from lsp_llm.workspace.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace

REMEMBERED = 4


class Sites:
    def __init__(self, engine: Engine, model: ModelInfo, workspace: Workspace, tokens: int) -> None:
        self.engine = engine
        self.model = model
        self._workspace = workspace
        self._tokens = tokens
        self._read: list[Site] = []  # The most recent first.
        self._upcoming: tuple[Site, asyncio.Task[None]] | None = None

    def quickest(self, snapshot: Snapshot, offset: int) -> Site:
        """The site to answer a keystroke from."""
        if site := self._recall(snapshot, offset):
            return site
        wide = self._wide(snapshot, offset)
        anchor = wide.anchor
        size = len(anchor.prefix + wide.typed + anchor.suffix)
        size += sum(len(excerpt.text) for excerpt in anchor.excerpts)
        if size > NARROW_CHARACTERS:
            return self._remember(narrow_site(snapshot, offset, self._workspace, self.model))
        return self._remember(wide)

    def fresh(self, snapshot: Snapshot, offset: int) -> Site:
        """The site with the full context, however long it takes to read."""
        site = self._recall(snapshot, offset)
        return site if site and site.is_best_for(offset) else self._wide(snapshot, offset)

    def widen(self, snapshot: Snapshot, offset: int) -> None:
        """Has the full context read in idle time. It takes over once that is done."""
        site = self._recall(snapshot, offset)
        if site and site.is_best_for(offset):
            self.stop_reading()
        elif not self._follow_upcoming(snapshot, offset):
            self.stop_reading()
            wide = self._wide(snapshot, offset)
            self._upcoming = wide, asyncio.create_task(self._read_ahead(wide))

    async def widened(self) -> None:
        if self._upcoming:
            await asyncio.wait([self._upcoming[1]])

    def mark_read(self, site: Site) -> None:
        replaced = [old for old in self._read if _same_place(old, site)]
        self._read = [old for old in self._read if old not in replaced]
        self._remember(site)

    def forget(self, uri: str) -> None:
        self._read = [site for site in self._read if site.uri != uri]
        if self._upcoming and self._upcoming[0].uri == uri:
            self.stop_reading()

    def stop_reading(self) -> None:
        if self._upcoming:
            self._upcoming[1].cancel()
            self._upcoming = None

    def _recall(self, snapshot: Snapshot, offset: int) -> Site | None:
        for site in self._read:
            if followed := site.follow(snapshot, offset):
                self._read.remove(site)
                return self._remember(followed)
        return None

    def _remember(self, site: Site) -> Site:
        self._read = [site, *self._read][:REMEMBERED]
        return site

    def _follow_upcoming(self, snapshot: Snapshot, offset: int) -> Site | None:
        return self._upcoming[0].follow(snapshot, offset) if self._upcoming else None

    def _wide(self, snapshot: Snapshot, offset: int) -> Site:
        return self._follow_upcoming(snapshot, offset) or wide_site(
            snapshot, offset, self._workspace, self.model, self._tokens
        )

    async def _read_ahead(self, site: Site) -> None:
        request = Prediction(
            site.anchor, site.typed, 0, references=site.references, priority=Priority.BACKGROUND
        )
        with suppress(UserError):  # The next request meets the same error, and reports it.
            async with aclosing(self.engine.predict(request)) as guesses:
                await anext(guesses, None)
            self.mark_read(site)
        self._upcoming = None


def _same_place(old: Site, new: Site) -> bool:
    """Whether `new` makes `old` useless."""
    return old.uri == new.uri and (not old.wide or old.origin == new.origin)
