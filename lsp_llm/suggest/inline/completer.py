"""Answers requests for a suggestion at the cursor, and starts on them before they come."""

import time
from collections.abc import Awaitable, Callable
from functools import partial

from pathspec import GitIgnoreSpec

from lsp_llm.config.settings import Settings
from lsp_llm.context.budget import default_tokens, grown_tokens
from lsp_llm.context.prefetch import Prefetcher
from lsp_llm.engine.pool import Engines
from lsp_llm.learning.acceptance import AcceptanceModel
from lsp_llm.semantics.facts import Facts
from lsp_llm.suggest.cleanup.surroundings import surroundings_at
from lsp_llm.suggest.inline.attempt import Attempt, Phase
from lsp_llm.suggest.inline.decoder import Decoder
from lsp_llm.suggest.inline.deletions import Deletions
from lsp_llm.suggest.inline.suggester import Suggester
from lsp_llm.suggest.inline.type_through import TypeThrough
from lsp_llm.suggest.inline.work_ahead import Power, WorkAhead
from lsp_llm.suggest.suggestion import Suggestion
from lsp_llm.text.delta import Delta
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace

PATIENCE_SECONDS = 0.09
"""How long a suggestion may grow before it goes to an editor that cannot be told of more."""
TYPE_THROUGH_SECONDS = 0.03
"""The same where the rest of a suggestion is on the screen already."""
BURST_SECONDS = 0.03
"""A service far away is slow to start and then quick, so the rest is worth a moment."""
BATTERY_CONTEXT_SHARE = 3 / 8


class Completer:
    """Makes the inline suggestions of one editor.

    Works on one place at a time: a request elsewhere, or a change, ends what went before.
    """

    def __init__(
        self,
        engines: Engines,
        workspace: Workspace,
        settings: Settings,
        acceptance: AcceptanceModel | None = None,
        facts: Facts | None = None,
        on_ready: Callable[[Snapshot, int], None] = lambda _snapshot, _offset: None,
    ) -> None:
        """`on_ready` hears of a place where asking again would give a new or longer suggestion."""
        self._engines = engines
        self._workspace = workspace
        self._acceptance = acceptance or AcceptanceModel()
        self._facts = facts or Facts()
        self._on_ready = on_ready
        self._suggester: Suggester | None = None
        self._unasked: Attempt | None = None
        self._asked: Attempt | None = None
        self._requested: dict[str, Attempt] = {}
        self._type_through = TypeThrough()
        self._deletions = Deletions()
        self._power = Power()
        self._announced: list[Suggestion] = []
        self._apply(settings)

    def configure(self, settings: Settings) -> None:
        if settings != self._all_settings:
            self._reset()
            self._apply(settings)

    async def suggest(
        self,
        snapshot: Snapshot,
        offset: int,
        *,
        deadline: float | None = None,
        listens: bool = False,
    ) -> list[Suggestion]:
        """What to show unasked, if anything.

        With a `deadline`, nobody asks a second time. An editor that `listens` to `on_ready` does.
        """
        if not self._serves_at(snapshot, offset):
            return []
        attempt = self._requested[snapshot.uri] = self._unasked_at(snapshot, offset)
        attempt.is_wanted.set()
        await self._patience(attempt, deadline, listens=listens)
        return self._answer(attempt)

    async def on_request(
        self, snapshot: Snapshot, offset: int, *, alternatives: bool = False
    ) -> list[Suggestion]:
        """The whole suggestion. With `alternatives`, a second request also gets others."""
        if not self._serves_at(snapshot, offset):
            return []
        attempt = self._asked
        if not (attempt and self._is_usable(attempt, snapshot, offset)):
            self._stop()
            attempt = self._asked = Attempt(snapshot, offset, self._deletions.at(snapshot, offset))
            attempt.start(partial(self._run, Suggester.on_request))
        elif alternatives and attempt.answered is not None and attempt.runs == 1:
            attempt.start(partial(self._run, Suggester.alternatives))
        self._requested[snapshot.uri] = attempt
        await attempt.reached(Phase.DONE)
        return self._answer(attempt)

    def last_requested(self, uri: str) -> Attempt | None:
        """The attempt of the last request in a document that was put to the model."""
        return self._requested.get(uri)

    def changed(self, delta: Delta, *, may_start: bool) -> None:
        """Carries what is shown over a change, and starts on the next suggestion at its end."""
        self._type_through.follow(delta)
        self._deletions.follow(delta)
        self._stop()
        if delta.cursor is None or not may_start or self._work_ahead < WorkAhead.REDUCED:
            return
        if self._serves_at(delta.after, delta.cursor):
            self._unasked_at(delta.after, delta.cursor)

    def rested(self, snapshot: Snapshot, offset: int) -> None:
        """Reads the context at the cursor, if the model is loaded."""
        if self._unasked and self._unasked.is_at(snapshot, offset):
            return
        if self._work_ahead and self._serves_at(snapshot, offset) and (suggester := self._loaded()):
            self._workspace.start()
            if self._unasked:
                self._unasked.cancel()
            suggester.look_ahead(snapshot, offset, "")
            surroundings_at(snapshot, offset)  # The first key here then finds its vicinity cut.

    def closed(self, uri: str) -> None:
        self._requested.pop(uri, None)
        self._deletions.forget(uri)
        if any(each and each.snapshot.uri == uri for each in (self._unasked, self._asked)):
            self._stop()
        if self._suggester:
            self._suggester.prefetcher.forget(uri)

    async def close(self) -> None:
        self._reset()

    def _apply(self, settings: Settings) -> None:
        self._all_settings = settings
        self._settings = settings.completion
        self._languages = {language.lower() for language in self._settings.languages}
        self._files = GitIgnoreSpec.from_lines(self._settings.files or ["*"])

    def _reset(self) -> None:
        self._stop()
        if self._suggester:
            self._suggester.prefetcher.stop_reading()
        self._suggester, self._type_through = None, TypeThrough()

    def _stop(self) -> None:
        for attempt in filter(None, (self._unasked, self._asked)):
            attempt.cancel()
        if self._suggester:
            self._suggester.stop_looking_ahead()
        self._unasked = self._asked = None

    def serves(self, snapshot: Snapshot) -> bool:
        """Whether the settings let a document have suggestions."""
        path = self._workspace.locate(snapshot)[1] if self._settings.files else ""
        return (
            (not self._languages or snapshot.language.lower() in self._languages)
            and (not self._settings.files or self._files.match_file(path))
            and not self._workspace.privacy.is_excluded(snapshot)
        )

    def _serves_at(self, snapshot: Snapshot, offset: int) -> bool:
        return self.serves(snapshot) and (
            self._settings.prose or not surroundings_at(snapshot, offset).in_prose
        )

    @property
    def _work_ahead(self) -> WorkAhead:
        model = self._engines.for_role("completion").status.info
        return WorkAhead.allowed(self._settings, model, self._power)

    def _loaded(self) -> Suggester | None:
        engine = self._engines.for_role("completion")
        if (model := engine.status.info) is None:
            return None
        level, old = self._work_ahead, self._suggester
        # A model that was loaded again has read nothing.
        if old is None or old.prefetcher.model is not model or old.work_ahead != level:
            if old:
                old.stop_looking_ahead()
                old.prefetcher.stop_reading()
            share = BATTERY_CONTEXT_SHARE if level is WorkAhead.REDUCED else 1
            tokens = self._settings.context_tokens or int(default_tokens(model) * share)
            grows = level is WorkAhead.FULL and not self._settings.context_tokens
            most = grown_tokens(model) if grows else 0
            prefetcher = Prefetcher(engine, model, self._workspace, tokens, most)
            decoder = Decoder(
                engine, self._workspace, self._settings, self._acceptance, self._facts
            )
            self._suggester = Suggester(prefetcher, decoder, self._settings, level, self._announce)
        return self._suggester

    def _is_usable(self, attempt: Attempt, snapshot: Snapshot, offset: int) -> bool:
        return attempt.is_at(snapshot, offset) and attempt.phase is not Phase.ABANDONED

    def _unasked_at(self, snapshot: Snapshot, offset: int) -> Attempt:
        if self._unasked and self._is_usable(self._unasked, snapshot, offset):
            return self._unasked
        asked = self._asked if self._asked and self._asked.is_at(snapshot, offset) else None
        self._asked = None if asked else self._asked
        self._stop()
        deleted = self._deletions.at(snapshot, offset)
        attempt = Attempt(snapshot, offset, deleted, self._type_through.at(snapshot, offset))
        self._unasked, self._asked = attempt, asked
        accepted = self._type_through.was_accepted(snapshot, offset)
        attempt.start(partial(self._run, partial(Suggester.unasked, accepted=accepted)))
        return attempt

    async def _run(
        self, work: Callable[[Suggester, Attempt], Awaitable[None]], attempt: Attempt
    ) -> None:
        self._workspace.start()
        while not (suggester := self._loaded()):
            await self._engines.for_role("completion").load()
        await work(suggester, attempt)

    async def _patience(self, attempt: Attempt, deadline: float | None, *, listens: bool) -> None:
        """Waits for as long as an automatic answer may take. While a model loads, not at all."""
        if not (suggester := self._loaded()) or (attempt.answered is not None and not deadline):
            return
        seconds = TYPE_THROUGH_SECONDS if attempt.is_continued else deadline or PATIENCE_SECONDS
        began = time.monotonic()
        if not listens:
            await attempt.reached(Phase.QUICK_ANSWER, seconds)
        await attempt.reached(Phase.FIRST_ANSWER, deadline and began + deadline - time.monotonic())
        if suggester.prefetcher.model.remote and attempt.phase >= Phase.FIRST_ANSWER:
            await attempt.reached(Phase.QUICK_ANSWER, BURST_SECONDS)

    def _answer(self, attempt: Attempt) -> list[Suggestion]:
        if attempt not in (self._unasked, self._asked):
            return []
        if attempt.failure:
            raise attempt.failure
        self._type_through.show(attempt.snapshot, suggestions := attempt.answer())
        return suggestions

    def _announce(self, attempt: Attempt) -> None:
        found = attempt.suggestions
        if attempt.answered is not None and found not in (attempt.answered, self._announced):
            self._announced = found
            self._on_ready(attempt.snapshot, attempt.offset)
