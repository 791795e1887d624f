"""Chooses the next edits: what the rules find, the other server confirms and the model writes."""

import asyncio
import threading
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from lsp_llm.engine.protocol import Engine
from lsp_llm.errors import UserError
from lsp_llm.semantics.errors import Error
from lsp_llm.semantics.facts import Facts
from lsp_llm.suggest.next_edit import errors, writer
from lsp_llm.suggest.next_edit.feedback import Feedback
from lsp_llm.suggest.next_edit.finder import Finder, Search, Situation, best
from lsp_llm.suggest.next_edit.next_edit import NextEdit
from lsp_llm.suggest.next_edit.rewrite.rewriter import CONFIDENCE, EditModel, Rewriter
from lsp_llm.text.change import Change
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace

T = TypeVar("T")

RECENT_EDITS = 32
_MODEL_SECONDS, _INDEX_SECONDS = 1.5, 0.5
_REWRITE_SECONDS, _LAST_REWRITE_SECONDS = 3.0, 15.0
"""An edit model gets longer where nothing else waits to be proposed."""
_ONLY_A_PLACE = -1.0
"""The confidence of a place for an edit model to look at, which is never proposed as it is."""
_LEAST_CONFIDENCE_OF_A_PLACE = 0.15
_GIVE_WAY_SECONDS = 0.02
_QUESTIONS_AT_ONCE = 12


@dataclass(frozen=True)
class Wanted:
    """What may be proposed, by the settings and by what the editor can show."""

    confidence: float
    serves: Callable[[Snapshot], bool]
    """Whether a file may have proposals."""
    moves_cursor: bool = True
    """The editor can jump to a place, and select a placeholder."""
    engine: Engine | None = None
    """A model that is loaded and may be asked."""
    edit_model: EditModel | None = None

    @property
    def rewriting_model(self) -> EditModel | None:
        return self.edit_model if self.confidence <= CONFIDENCE else None


class Predictor:
    """Searches in a thread of its own, in small steps. Cancel the caller to stop it."""

    def __init__(self, workspace: Workspace, facts: Facts) -> None:
        self._workspace = workspace
        self._facts = facts
        self._finder = Finder(self._pause)
        self._is_awaited = threading.Event()
        self._thread = ThreadPoolExecutor(1, "next-edit")
        self._rewriter = Rewriter(workspace, self._in_thread)
        self.feedback = Feedback()

    async def propose(self, snapshot: Snapshot, cursor: int, wanted: Wanted) -> list[NextEdit]:
        """Those of one file, in the order that the user comes to them. This file is first."""
        recent = self._workspace.recent_edits(RECENT_EDITS, snapshot, remote=False)
        if not recent or not wanted.serves(snapshot):
            return []
        self._workspace.start()
        documents, taken = {each.uri: each for each, _ in recent}, self.feedback.taken
        situation = Situation(snapshot, cursor, [edit for _, edit in recent], documents, taken)
        search = await self._in_thread(lambda: self._finder.search(situation, self._workspace))
        if not search.steps:
            return []
        async with aclosing(self._stages(search, wanted)) as stages:
            async for chosen in stages:
                if rewritten := await self._rewritten(chosen[0], search, wanted):
                    self.feedback.offer([(rewritten, rewritten)], search.steps[0])
                    return [rewritten]
                written = [await self._written(chosen[0], search, wanted), *chosen[1:]]
                offered = [
                    (each, found)
                    for each, found in zip(written, chosen, strict=True)
                    if each.confidence >= wanted.confidence
                    and (wanted.moves_cursor or each is not found or not each.placeholder)
                    and (wanted.moves_cursor or not each.is_jump)
                ]
                if offered:
                    self.feedback.offer(offered, search.steps[0])
                    return [each for each, _ in offered]
        return []

    async def _stages(self, search: Search, wanted: Wanted) -> AsyncGenerator[list[NextEdit], None]:
        """The rules' edits and then the errors, in this file and then in others.

        Last come the places for an edit model: the latest edit, and the likeliest of the rest.
        """
        uri = search.page.snapshot.uri
        found = [each async for batch in self._batches(search.here()) for each in batch]
        is_settled, names = False, set[str]()
        if self._facts.has_checker:
            is_settled, names = await self._in_thread(
                lambda: (search.is_settled and not search.has_broken_the_syntax, search.names)
            )

        def caused(*, here: bool) -> list[Error]:
            all_ = self._facts.errors.caused(names) if is_settled else []
            return [each for each in all_ if (each.snapshot.uri == uri) == here]

        if chosen := await self._confirmed(found, caused(here=True), search, wanted):
            yield chosen
        if chosen := await self._errors(caused(here=True), search, wanted):
            yield chosen
        async for batch in self._batches(self._elsewhere(search)):
            if chosen := await self._confirmed(batch, caused(here=False), search, wanted):
                yield chosen
        if chosen := await self._errors(caused(here=False), search, wanted):
            yield chosen
        if wanted.rewriting_model:
            rest = self.feedback.filtered(found, search.steps[0])
            rest = [each for each in rest if _is_a_place(each, wanted)]
            latest = Change.of(search.page.snapshot, Edit(search.latest_place, "", ""))
            yield [NextEdit(latest, "rewrite", _ONLY_A_PLACE)]
            if rest:
                likeliest = max(rest, key=lambda each: each.confidence)
                yield [replace(likeliest, confidence=_ONLY_A_PLACE, placeholder=None)]

    async def _confirmed(
        self, found: list[NextEdit], caused: list[Error], search: Search, wanted: Wanted
    ) -> list[NextEdit]:
        """The best of those that need no answer from the other server, or that get a yes."""
        if not found or not wanted.serves(found[0].snapshot):
            return []
        found = errors.with_errors(self.feedback.filtered(found, search.steps[0]), caused)
        doubtful = [each for each in found if each.question and self._facts.has_checker]
        sure = [
            each
            for each in found
            if not each.question
            and (each.confidence >= wanted.confidence or (each.placeholder and wanted.engine))
        ]

        async def ask(each: NextEdit) -> None:
            if each.question and await self._facts.references.answer(each.question) == "yes":
                sure.append(replace(each, question=None))

        with suppress(TimeoutError):
            async with asyncio.timeout(errors.SECONDS_FOR_CHECKER):
                for start in range(0, len(doubtful), _QUESTIONS_AT_ONCE):
                    await asyncio.gather(*map(ask, doubtful[start : start + _QUESTIONS_AT_ONCE]))
        return best(search, sure)

    async def _errors(self, caused: list[Error], search: Search, wanted: Wanted) -> list[NextEdit]:
        """Until the checker has seen what the user typed last, that may have mended them."""
        newest = search.steps[0]
        if not (newest.taken or self._facts.errors.has_caught_up):
            return []
        jumps = errors.jumps_to([each for each in caused if wanted.serves(each.snapshot)])
        jumps = self.feedback.filtered(jumps, newest)
        nearest = best(search, jumps, most=_QUESTIONS_AT_ONCE)
        found = await asyncio.gather(*(errors.repaired(j, caused, self._facts) for j in nearest))
        found = [each for each in found if errors.is_news(each, search.steps)]
        return best(search, self.feedback.filtered(found, newest))

    def _elsewhere(self, search: Search) -> Iterator[list[NextEdit]]:
        if not self._workspace.has_scanned:
            self._workspace.wait_until_indexed(_INDEX_SECONDS)
        yield from search.elsewhere()

    async def _rewritten(self, found: NextEdit, search: Search, wanted: Wanted) -> NextEdit | None:
        """What the edit model writes at a place for which the rules have no whole edit."""
        is_last = found.confidence == _ONLY_A_PLACE
        model = wanted.rewriting_model
        if not (model and (is_last or found.is_jump or found.placeholder)):
            return None
        seconds = _LAST_REWRITE_SECONDS if is_last else _REWRITE_SECONDS
        rewritten = await self._rewriter.rewrite(model, search, found, seconds)
        is_welcome = rewritten and self.feedback.filtered([rewritten], search.steps[0])
        return rewritten if is_welcome else None

    async def _written(self, found: NextEdit, search: Search, wanted: Wanted) -> NextEdit:
        """With the model's value for its placeholder. The engine reports its own faults."""
        if not (found.placeholder and wanted.engine and (model := wanted.engine.status.info)):
            return found
        workspace, asker = self._workspace, search.page.snapshot
        if not workspace.privacy.may_quote(found.snapshot, asker, remote=model.remote):
            return found
        edits = [e for _, e in workspace.recent_edits(RECENT_EDITS, asker, remote=model.remote)]
        path, value = workspace.locate(found.snapshot)[1], ""
        with suppress(TimeoutError, UserError):
            async with asyncio.timeout(_MODEL_SECONDS):
                value = await writer.value_for(wanted.engine, found, path, edits)
        exists = await self._in_thread(lambda: search.exists_at(found, value))
        return writer.with_value(found, value) if exists else found

    async def _batches(self, batches: Iterator[list[NextEdit]]) -> AsyncIterator[list[NextEdit]]:
        while (batch := await self._in_thread(lambda: next(batches, None))) is not None:
            yield batch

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


def _is_a_place(found: NextEdit, wanted: Wanted) -> bool:
    """Whether the rules are unsure of it. One that the checker has to confirm is left to that."""
    return (
        not found.question and _LEAST_CONFIDENCE_OF_A_PLACE <= found.confidence < wanted.confidence
    )
