"""Runs the model for an attempt: quickly while the user types, and further once they stop."""

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from lsp_llm.config.settings import CompletionSettings
from lsp_llm.context.prefetch import Prefetcher, run_in_background
from lsp_llm.context.window import Window
from lsp_llm.engine.protocol import Prediction
from lsp_llm.learning.acceptance import AcceptanceModel
from lsp_llm.suggest.cleanup.surroundings import surroundings_at
from lsp_llm.suggest.inline.attempt import Attempt
from lsp_llm.suggest.inline.forecast import Forecast, least_probability
from lsp_llm.suggest.policy.choice import Moment
from lsp_llm.suggest.policy.judge import Judge
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import unix_lines
from lsp_llm.workspace.workspace import Workspace

PAUSE_SECONDS = 0.4
"""The user has stopped once this long has passed without a key."""
INDEX_WAIT_SECONDS = 3.0
TOKENS_PER_LINE = 24
LOOKAHEAD_TOKENS = 12
SIMILAR_LINES = 12
MOST_ALTERNATIVES = 3
MOST_BRANCHES = 5


class Forecaster:
    """The ways to ask one loaded model, under one set of settings."""

    def __init__(
        self,
        prefetcher: Prefetcher,
        workspace: Workspace,
        settings: CompletionSettings,
        acceptance: AcceptanceModel,
        announce: Callable[[Attempt], None],
        *,
        is_thrifty: bool = False,
    ) -> None:
        """A thrifty one works out nothing that may never be shown: no next suggestion, no block."""
        self.is_thrifty = is_thrifty
        self.prefetcher = prefetcher
        self._workspace = workspace
        self._settings = settings
        self._acceptance = acceptance
        self._announce = announce
        self._lookahead: asyncio.Task[None] | None = None

    def stop_looking_ahead(self) -> None:
        if self._lookahead:
            self._lookahead.cancel()
        self._lookahead = None  # Its traceback would keep this forecaster, and a document.

    async def unasked(self, attempt: Attempt, *, accepted: bool) -> None:
        """Finds the suggestion for a typist, and then lets it grow for as long as no key comes."""
        snapshot, offset = attempt.snapshot, attempt.offset
        pause_at = time.monotonic() + (0 if accepted else PAUSE_SECONDS)
        forecast = await self._for_a_typist(attempt, pause_at)
        self._conclude(attempt)
        if self._settings.works_ahead:
            self.look_ahead(snapshot, offset, attempt.text)
            await asyncio.sleep(pause_at - time.monotonic())
            await attempt.is_wanted.wait()
            await self._in_a_pause(attempt, forecast)
        elif not self._settings.low_power:
            self.prefetcher.prefetch(snapshot, offset)

    async def on_request(self, attempt: Attempt) -> None:
        await asyncio.to_thread(self._workspace.wait_until_indexed, INDEX_WAIT_SECONDS)
        attempt.propose(await self._whole_text(attempt, branch=0))

    async def alternatives(self, attempt: Attempt) -> None:
        for branch in range(1, MOST_BRANCHES + 1):
            if len(attempt.suggestions) < MOST_ALTERNATIVES:
                attempt.add_alternative(await self._whole_text(attempt, branch))

    def look_ahead(self, snapshot: Snapshot, offset: int, accepted: str) -> None:
        """Has the model work out the suggestion that is due once `accepted` is in the document."""
        prefetcher = self.prefetcher

        async def guess() -> None:
            window = prefetcher.quickest(snapshot, offset)
            window = replace(window, typed=window.typed + unix_lines(accepted))
            least = least_probability(Moment.PAUSE, self._settings.confidence, sparing=True)
            request = self._request(window, snapshot, offset, LOOKAHEAD_TOKENS, least)
            await run_in_background(prefetcher.engine, request)

        async def run() -> None:
            await guess()
            if await prefetcher.prefetched():
                await guess()

        self.stop_looking_ahead()
        prefetcher.prefetch(snapshot, offset)
        if prefetcher.model.works_ahead and not self.is_thrifty:
            self._lookahead = asyncio.create_task(run())

    async def _for_a_typist(self, attempt: Attempt, pause_at: float) -> Forecast:
        def moment() -> Moment:
            has_paused = self._settings.works_ahead and time.monotonic() >= pause_at
            return Moment.PAUSE if has_paused or not self._settings.automatic else Moment.TYPING

        forecast, began = self._forecast(attempt), moment()
        if attempt.suggestions and (self.is_thrifty or not self._may_ask_again):
            return forecast
        window = self.prefetcher.quickest(attempt.snapshot, attempt.offset)
        await self._follow(attempt, forecast, window, moment, may_defer=self._may_ask_again)
        return forecast if moment() is began else await self._read_on(attempt, forecast)

    async def _in_a_pause(self, attempt: Attempt, forecast: Forecast) -> None:
        self._show(attempt, await self._read_on(attempt, forecast), Moment.PAUSE)
        self._announce(attempt)
        self.look_ahead(attempt.snapshot, attempt.offset, attempt.text)

        at_block = forecast.judge.place.starts_block and not self.is_thrifty
        if at_block:
            await self._grow(attempt, Moment.BLOCK)
        if self._may_ask_again and await self.prefetcher.prefetched():
            await self._grow(attempt, Moment.BLOCK if at_block else Moment.PAUSE)

    async def _read_on(self, attempt: Attempt, forecast: Forecast) -> Forecast:
        """One that is long enough for a pause. Its start is known, so that runs no model."""
        if not self._may_ask_again or forecast.is_enough_for(Moment.PAUSE):
            return forecast
        longer, window = (
            self._forecast(attempt),
            self.prefetcher.quickest(attempt.snapshot, attempt.offset),
        )
        await self._follow(attempt, longer, window, lambda: Moment.PAUSE)
        return longer

    async def _grow(self, attempt: Attempt, moment: Moment) -> None:
        window = self.prefetcher.quickest(attempt.snapshot, attempt.offset)
        await self._follow(attempt, self._forecast(attempt), window, lambda: moment)
        self._announce(attempt)
        self.look_ahead(attempt.snapshot, attempt.offset, attempt.text)

    async def _follow(
        self,
        attempt: Attempt,
        forecast: Forecast,
        window: Window,
        moment: Callable[[], Moment],
        *,
        may_defer: bool = False,
    ) -> None:
        """Reads guesses until no more of them could change what is shown.

        A service is asked only once, so it writes enough for a pause too. With `may_defer`, what
        looks fruitless is left for the pause.
        """
        furthest = moment()
        if furthest is Moment.TYPING and self._settings.works_ahead:
            furthest = furthest if self.prefetcher.model.works_ahead else Moment.PAUSE
        least = least_probability(furthest, self._settings.confidence, sparing=self.is_thrifty)
        least = 0 if furthest is Moment.BLOCK else least
        request = self._request(window, attempt.snapshot, attempt.offset, self._most_tokens, least)
        had_a_line = False
        async with aclosing(
            self.prefetcher.engine.predict(replace(request, automatic=True))
        ) as stream:
            async for guess in stream:
                forecast.add(guess)
                if may_defer and forecast.guesses[0].probability < least:
                    return
                if may_defer and guess.is_followed:
                    continue
                self._show(attempt, forecast, now := moment())
                if forecast.is_enough_for(furthest) or (may_defer and forecast.is_fruitless(now)):
                    return
                is_new_line = forecast.has_a_line and not had_a_line
                had_a_line = forecast.has_a_line
                if is_new_line or (now is Moment.TYPING and forecast.is_enough_for(now)):
                    self._conclude(attempt, is_final=not is_new_line)
        self._show(attempt, forecast, moment())

    async def _whole_text(self, attempt: Attempt, branch: int) -> str:
        snapshot, offset, forecast = attempt.snapshot, attempt.offset, self._forecast(attempt)
        request = self._request(
            self.prefetcher.fullest(snapshot, offset), snapshot, offset, self._most_tokens, 0
        )
        async with aclosing(
            self.prefetcher.engine.predict(replace(request, branch=branch))
        ) as stream:
            async for guess in stream:
                forecast.add(guess)
                if forecast.is_enough_for_request:
                    break
        return forecast.on_request()

    def _show(self, attempt: Attempt, forecast: Forecast, moment: Moment) -> None:
        verdict = forecast.verdict(moment)
        attempt.propose(*((verdict.text, verdict.predicted) if verdict else ("", None)))

    def _conclude(self, attempt: Attempt, *, is_final: bool = True) -> None:
        """Lets whoever waits have what there is, and tells an editor that has stopped waiting."""
        if is_final:
            attempt.has_text.set()
            attempt.has_answer.set()
        self._announce(attempt)

    def _forecast(self, attempt: Attempt) -> Forecast:
        place = surroundings_at(attempt.snapshot, attempt.offset)
        lacks_member = partial(self._workspace.lacks_member, attempt.snapshot)
        return Forecast(Judge(place, self._settings, self._acceptance, lacks_member))

    @property
    def _may_ask_again(self) -> bool:
        """Whether a second run at one place costs nothing but spare time."""
        return self._settings.works_ahead and self.prefetcher.model.works_ahead

    @property
    def _most_tokens(self) -> int:
        return self._settings.max_lines * TOKENS_PER_LINE

    def _request(
        self, window: Window, snapshot: Snapshot, offset: int, max_tokens: int, least: float
    ) -> Prediction:
        if self._settings.layout == "plain":
            anchor = replace(window.anchor, prefix=window.anchor.prefix + window.typed)
            window = replace(window, anchor=anchor, typed="")
        similar = self._workspace.lines_like(snapshot, offset, limit=SIMILAR_LINES)
        return window.prediction(max_tokens, least, similar)
