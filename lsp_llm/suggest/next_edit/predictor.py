"""Chooses the next edit to propose, from what the finder finds and the model writes."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from lsp_llm.config.next_edit import NextEditSettings
from lsp_llm.engine.protocol import Engine
from lsp_llm.errors import UserError
from lsp_llm.suggest.next_edit.candidate import Candidate
from lsp_llm.suggest.next_edit.finder import Finder, Search, Situation, best
from lsp_llm.suggest.next_edit.verdicts import Verdicts
from lsp_llm.suggest.next_edit.writer import written
from lsp_llm.suggest.suggestion import Suggestion
from lsp_llm.text.delta import Delta
from lsp_llm.text.edit import Edit
from lsp_llm.text.recent import RecentEdit
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace

T = TypeVar("T")

RECENT_EDITS = 32
_MODEL_SECONDS, _INDEX_SECONDS = 1.5, 0.5
_GIVE_WAY_SECONDS = 0.02


@dataclass(frozen=True)
class Proposal:
    """A next edit, for one version of a document."""

    snapshot: Snapshot
    suggestion: Suggestion
    draft: Edit
    """As it was found, before a model wrote any of it."""

    @property
    def old(self) -> str:
        return self.suggestion.span.of(self.snapshot.text)


class Predictor:
    """Searches in a thread of its own, in small steps. Cancel the caller to stop it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._finder = Finder(self._pause)
        self._is_awaited = threading.Event()
        self._thread = ThreadPoolExecutor(1, "next-edit")
        self._verdicts = Verdicts()

    async def propose(
        self,
        snapshot: Snapshot,
        cursor: int,
        settings: NextEditSettings,
        engine: Engine | None,
        *,
        other_files: bool,
    ) -> list[Proposal]:
        """The best first. `engine` is a model that is loaded and may be asked."""
        recent = self._workspace.recent_edits(RECENT_EDITS)
        if not recent or self._workspace.is_excluded(snapshot):
            return []
        self._workspace.start()
        edits = [edit for _, edit in recent]
        situation = Situation(snapshot, cursor, edits, {each.uri: each for each, _ in recent})
        search = await self._in_thread(lambda: self._finder.search(situation, self._workspace))
        for batches in (search.here(), self._elsewhere(search)):
            found = await self._gathered(batches)
            found = [c for c in found if other_files or c.page.snapshot.uri == snapshot.uri]
            found = self._verdicts.applied_to(found, search.steps[0]) if found else []
            drafts = best(search, found, settings.confidence, with_blanks=engine is not None)
            filled = list(drafts)
            if engine and drafts and drafts[0].blank:
                filled[0] = await self._written(engine, drafts[0], edits)
            sure = [
                (candidate, draft)
                for candidate, draft in zip(filled, drafts, strict=True)
                if candidate.confidence >= settings.confidence
            ]
            if drafts:
                self._verdicts.shown(drafts[0], search.steps[0])
            if sure:
                return [
                    Proposal(c.page.snapshot, c.page.suggestion(c.edit), d.edit) for c, d in sure
                ]
        return []

    def dismiss(self, proposal: Proposal) -> None:
        self._verdicts.dismiss(proposal.suggestion, proposal.draft)

    def follow(self, delta: Delta) -> None:
        self._verdicts.follow(delta)

    def _elsewhere(self, search: Search) -> Iterator[list[Candidate]]:
        if not self._workspace.has_scanned:
            self._workspace.wait_until_indexed(_INDEX_SECONDS)
        yield from search.elsewhere()

    async def _written(
        self, engine: Engine, draft: Candidate, edits: list[RecentEdit]
    ) -> Candidate:
        """The engine reports its own faults, and the draft is then all that there is."""
        path = self._workspace.locate(draft.page.snapshot)[1]
        with suppress(TimeoutError, UserError):
            async with asyncio.timeout(_MODEL_SECONDS):
                return await written(engine, draft, path, edits)
        return draft

    async def _gathered(self, batches: Iterator[list[Candidate]]) -> list[Candidate]:
        found: list[Candidate] = []
        while (batch := await self._in_thread(lambda: next(batches, None))) is not None:
            found += batch
        return found

    async def _in_thread(self, work: Callable[[], T]) -> T:
        self._is_awaited.set()
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)
        finally:
            self._is_awaited.clear()

    def _pause(self) -> None:
        """A step that a key has made useless only trickles on. What it parses serves the next."""
        time.sleep(0)
        self._is_awaited.wait(_GIVE_WAY_SECONDS)
