"""Chooses the next edit to propose, and remembers which proposals the user has dismissed."""

import asyncio
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace

from lsp_llm.config.next_edit import NextEditSettings
from lsp_llm.engine.protocol import Engine
from lsp_llm.errors import UserError
from lsp_llm.suggest.next_edit.candidate import Candidate
from lsp_llm.suggest.next_edit.finder import Finder, Search, Situation
from lsp_llm.suggest.next_edit.writer import written
from lsp_llm.suggest.suggestion import Suggestion
from lsp_llm.text.edit import Change
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace

RECENT_EDITS = 32
_MAX_PROPOSALS, _MAX_DISMISSED = 3, 256
_DISMISSALS_TO_END_A_CHANGE = 2
_MODEL_SECONDS, _INDEX_SECONDS = 1.5, 0.5


@dataclass(frozen=True)
class Proposal:
    """A next edit, for one version of a document."""

    snapshot: Snapshot
    suggestion: Suggestion
    draft: str
    """Its text before a model wrote a part of it, by which it is known if found again."""

    @property
    def old(self) -> str:
        return self.suggestion.span.of(self.snapshot.text)

    def is_like(self, other: "Proposal") -> bool:
        """Whether both make the same change, wherever they make it."""
        return (self.old, self.draft) == (other.old, other.draft)


class Predictor:
    """Searches in a thread of its own, in small steps. Cancel the caller to stop it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._finder = Finder()
        self._thread = ThreadPoolExecutor(1, "next-edit")
        self._dismissed: list[Suggestion] = []
        self._refused_changes: list[tuple[str, str]] = []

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
        search = self._finder.search(situation, self._workspace)
        for batches in (search.here(), self._elsewhere(search)):
            found = [
                candidate
                for candidate in await self._gathered(batches)
                if (other_files or candidate.page.snapshot.uri == snapshot.uri)
                and not self._is_dismissed(candidate)
            ]
            may_write = engine is not None
            chosen = best(search, found, settings.confidence, with_blanks=may_write)
            drafts = [candidate.edit.new for candidate in chosen]
            if engine and chosen and chosen[0].blank:
                path = self._workspace.locate(chosen[0].page.snapshot)[1]
                with suppress(TimeoutError, UserError):
                    async with asyncio.timeout(_MODEL_SECONDS):
                        chosen[0] = await written(engine, chosen[0], path, edits)
            if proposals := [
                Proposal(candidate.page.snapshot, candidate.page.suggestion(candidate.edit), draft)
                for candidate, draft in zip(chosen, drafts, strict=True)
                if candidate.confidence >= settings.confidence
            ]:
                return proposals
        return []

    def dismiss(self, proposal: Proposal) -> None:
        self._dismissed.append(replace(proposal.suggestion, text=proposal.draft))
        self._refused_changes.append((proposal.old, proposal.draft))
        del self._dismissed[:-_MAX_DISMISSED], self._refused_changes[:-_MAX_DISMISSED]

    def follow(self, change: Change) -> None:
        """Keeps each dismissal at its place."""
        self._dismissed = [
            replace(each, span=change.followed(each.span)[0])
            if each.uri == change.after.uri
            else each
            for each in self._dismissed
        ]

    def _elsewhere(self, search: Search) -> Iterator[list[Candidate]]:
        if not self._workspace.has_scanned:
            self._workspace.wait_until_indexed(_INDEX_SECONDS)
        yield from search.elsewhere()

    async def _gathered(self, batches: Iterator[list[Candidate]]) -> list[Candidate]:
        found: list[Candidate] = []
        run = asyncio.get_running_loop().run_in_executor
        while (batch := await run(self._thread, next, batches, None)) is not None:
            found += batch
        return found

    def _is_dismissed(self, candidate: Candidate) -> bool:
        edit, new = candidate.edit, candidate.page.suggestion(candidate.edit)
        if self._refused_changes.count((edit.old, edit.new)) >= _DISMISSALS_TO_END_A_CHANGE:
            return True
        return any(
            (d.uri, d.span, d.text) == (new.uri, new.span, edit.new) for d in self._dismissed
        )


def best(
    search: Search, found: Iterable[Candidate], confidence: float, *, with_blanks: bool = False
) -> list[Candidate]:
    """Those that are sure enough and do not overlap, in the order that the user comes to them."""
    chosen: list[Candidate] = []
    for candidate in sorted(found, key=lambda each: -each.confidence):
        is_worth_it = candidate.confidence >= confidence or (with_blanks and candidate.blank)
        if is_worth_it and not any(map(candidate.overlaps, chosen)):
            chosen.append(candidate)

    def order(candidate: Candidate) -> tuple[bool, str, bool, int]:
        page, start = candidate.page, candidate.edit.start
        is_behind = start < page.line_start(search.near(page)) and candidate.kind != "import"
        return candidate.confidence < confidence, page.snapshot.uri, is_behind, start

    return sorted(chosen, key=order)[:_MAX_PROPOSALS]
