"""Answers requests for a suggestion at the cursor, and starts on them before they come."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from pathspec import GitIgnoreSpec

from lsp_llm.config.settings import Settings
from lsp_llm.context.budget import default_tokens
from lsp_llm.context.prefetch import Prefetcher
from lsp_llm.engine.pool import Engines
from lsp_llm.learning.acceptance import AcceptanceModel
from lsp_llm.suggest.cleanup.surroundings import surroundings_at
from lsp_llm.suggest.inline.attempt import Attempt
from lsp_llm.suggest.inline.forecaster import Forecaster
from lsp_llm.suggest.inline.power import Power
from lsp_llm.suggest.inline.standing import Standing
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
        on_ready: Callable[[Snapshot, int], None] = lambda _snapshot, _offset: None,
    ) -> None:
        """`on_ready` hears of a place where asking again would give a new or longer suggestion."""
        self._engines = engines
        self._workspace = workspace
        self._acceptance = acceptance or AcceptanceModel()
        self._on_ready = on_ready
        self._forecaster: Forecaster | None = None
        self._unasked: Attempt | None = None
        self._asked: Attempt | None = None
        self._standing = Standing()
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
        attempt = self._unasked_at(snapshot, offset)
        attempt.is_wanted.set()
        await self._waiting(attempt, self._patience(attempt, deadline, listens=listens))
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
            attempt = self._asked = Attempt(snapshot, offset)
            attempt.start(partial(self._run, Forecaster.on_request))
        elif alternatives and attempt.answered is not None and not attempt.has_alternatives:
            attempt.has_alternatives = True
            attempt.start(partial(self._run, Forecaster.alternatives))
        await self._waiting(attempt, attempt.has_answer.wait())
        return self._answer(attempt)

    def changed(self, delta: Delta, *, may_start: bool) -> None:
        """Carries what is shown over a change, and starts on the next suggestion at its end."""
        self._standing.follow(delta)
        self._stop()
        model = self._engines.for_role("completion").status.info if may_start else None
        if delta.cursor is None or not may_start or (model and not model.works_ahead):
            return
        if self._settings.works_ahead and self._serves_at(delta.after, delta.cursor):
            self._unasked_at(delta.after, delta.cursor)

    def rested(self, snapshot: Snapshot, offset: int) -> None:
        """Reads the context at the cursor, if the model is loaded."""
        if self._unasked and self._unasked.is_at(snapshot, offset):
            return
        if (
            self._settings.works_ahead
            and self._serves_at(snapshot, offset)
            and (forecaster := self._loaded())
        ):
            self._workspace.start()
            if self._unasked:
                self._unasked.cancel()
            forecaster.look_ahead(snapshot, offset, "")
            surroundings_at(snapshot, offset)  # The first key here then finds its vicinity cut.

    def closed(self, uri: str) -> None:
        if any(each and each.snapshot.uri == uri for each in (self._unasked, self._asked)):
            self._stop()
        if self._forecaster:
            self._forecaster.prefetcher.forget(uri)

    async def close(self) -> None:
        self._reset()

    def _apply(self, settings: Settings) -> None:
        self._all_settings = settings
        self._settings = settings.completion
        self._languages = {language.lower() for language in self._settings.languages}
        self._files = GitIgnoreSpec.from_lines(self._settings.files or ["*"])

    def _reset(self) -> None:
        self._stop()
        if self._forecaster:
            self._forecaster.prefetcher.stop_reading()
        self._forecaster, self._standing = None, Standing()

    def _stop(self) -> None:
        for attempt in filter(None, (self._unasked, self._asked)):
            attempt.cancel()
        if self._forecaster:
            self._forecaster.stop_looking_ahead()
        self._unasked = self._asked = None

    def serves(self, snapshot: Snapshot) -> bool:
        """Whether the settings let a document have suggestions."""
        path = self._workspace.locate(snapshot)[1] if self._settings.files else ""
        return (
            (not self._languages or snapshot.language.lower() in self._languages)
            and (not self._settings.files or self._files.match_file(path))
            and not self._workspace.is_excluded(snapshot)
        )

    def _serves_at(self, snapshot: Snapshot, offset: int) -> bool:
        return self.serves(snapshot) and (
            self._settings.prose or not surroundings_at(snapshot, offset).in_prose
        )

    def _loaded(self) -> Forecaster | None:
        engine = self._engines.for_role("completion")
        if (model := engine.status.info) is None:
            return None
        follows_power = self._settings.low_power is None and model.works_ahead
        thrifty, old = follows_power and self._power.is_on_battery(), self._forecaster
        # A model that was loaded again has read nothing.
        if old is None or old.prefetcher.model is not model or old.is_thrifty != thrifty:
            if old:
                old.stop_looking_ahead()
                old.prefetcher.stop_reading()
            usual = int(default_tokens(model) * (BATTERY_CONTEXT_SHARE if thrifty else 1))
            tokens = self._settings.context_tokens or usual
            prefetcher = Prefetcher(engine, model, self._workspace, tokens)
            self._forecaster = Forecaster(
                prefetcher,
                self._workspace,
                self._settings,
                self._acceptance,
                self._announce,
                is_thrifty=thrifty,
            )
        return self._forecaster

    def _is_usable(self, attempt: Attempt, snapshot: Snapshot, offset: int) -> bool:
        return attempt.is_at(snapshot, offset) and not (attempt.is_cancelled or attempt.failure)

    def _unasked_at(self, snapshot: Snapshot, offset: int) -> Attempt:
        if self._unasked and self._is_usable(self._unasked, snapshot, offset):
            return self._unasked
        asked = self._asked if self._asked and self._asked.is_at(snapshot, offset) else None
        self._asked = None if asked else self._asked
        self._stop()
        attempt = Attempt(snapshot, offset, self._standing.at(snapshot, offset))
        self._unasked, self._asked = attempt, asked
        accepted = self._standing.was_accepted(snapshot, offset)
        attempt.start(partial(self._run, partial(Forecaster.unasked, accepted=accepted)))
        return attempt

    async def _run(
        self, work: Callable[[Forecaster, Attempt], Awaitable[None]], attempt: Attempt
    ) -> None:
        self._workspace.start()
        while not (forecaster := self._loaded()):
            await self._engines.for_role("completion").load()
        await work(forecaster, attempt)

    async def _patience(self, attempt: Attempt, deadline: float | None, *, listens: bool) -> None:
        """Waits for as long as an automatic answer may take. While a model loads, not at all."""
        if not (forecaster := self._loaded()) or (attempt.answered is not None and not deadline):
            return
        seconds = TYPE_THROUGH_SECONDS if attempt.is_continued else deadline or PATIENCE_SECONDS
        with suppress(TimeoutError):
            async with asyncio.timeout(deadline):
                if not listens:
                    await attempt.answer_within(seconds)
                await attempt.has_text.wait()
                if not forecaster.prefetcher.model.works_ahead:
                    await attempt.answer_within(BURST_SECONDS)

    async def _waiting(self, attempt: Attempt, wait: Awaitable[object]) -> None:
        """Work that nobody waits for any more is stopped."""
        attempt.waiters += 1
        try:
            await wait
        except asyncio.CancelledError:
            if attempt.waiters == 1:
                attempt.cancel()
            raise
        finally:
            attempt.waiters -= 1

    def _answer(self, attempt: Attempt) -> list[Suggestion]:
        if attempt not in (self._unasked, self._asked):
            return []
        if attempt.failure:
            raise attempt.failure
        self._standing.show(attempt.snapshot, suggestions := attempt.answer())
        return suggestions

    def _announce(self, attempt: Attempt) -> None:
        found = attempt.suggestions
        if attempt.answered is not None and found not in (attempt.answered, self._announced):
            self._announced = found
            self._on_ready(attempt.snapshot, attempt.offset)
