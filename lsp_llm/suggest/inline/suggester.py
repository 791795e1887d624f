"""Runs the model for an attempt: quickly while the user types, and further once they stop."""

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace

from lsp_llm.config.settings import CompletionSettings
from lsp_llm.context.prefetch import Prefetcher, run_in_background
from lsp_llm.semantics.checker import PROMPT_SECONDS
from lsp_llm.suggest.inline.attempt import Attempt, Phase
from lsp_llm.suggest.inline.decoder import Decoder
from lsp_llm.suggest.inline.hypothesis import Hypothesis, least_probability
from lsp_llm.suggest.inline.work_ahead import WorkAhead
from lsp_llm.suggest.policy.choice import Moment
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import unix_lines

PAUSE_SECONDS = 0.4
"""The user has stopped once this long has passed without a key."""
LONG_PAUSE_SECONDS = 2.0
"""After this much more, a longer prompt is read for the place where the user has typed."""
INDEX_WAIT_SECONDS = 3.0
TOKENS_PER_LINE = 24
LOOKAHEAD_TOKENS = 12
MOST_ALTERNATIVES = 3
MOST_BRANCHES = 5


class Suggester:
    """The ways to ask one loaded model, under one set of settings."""

    def __init__(
        self,
        prefetcher: Prefetcher,
        decoder: Decoder,
        settings: CompletionSettings,
        work_ahead: WorkAhead,
        announce: Callable[[Attempt], None],
    ) -> None:
        self.prefetcher = prefetcher
        self.work_ahead = work_ahead
        self._decoder = decoder
        self._settings = settings
        self._announce = announce
        self._most_tokens = settings.max_lines * TOKENS_PER_LINE
        self._lookahead: asyncio.Task[None] | None = None

    def stop_looking_ahead(self) -> None:
        if self._lookahead:
            self._lookahead.cancel()
        self._lookahead = None  # Its traceback would keep this object, and a document.

    async def unasked(self, attempt: Attempt, *, accepted: bool) -> None:
        """Finds the suggestion for a typist, and then lets it grow for as long as no key comes."""
        snapshot, offset = attempt.snapshot, attempt.offset
        pause_at = time.monotonic() + (0 if accepted else PAUSE_SECONDS)
        hypothesis = await self._for_a_typist(attempt, pause_at)
        self._conclude(attempt)
        if self.work_ahead:
            self.look_ahead(snapshot, offset, attempt.text)
            await asyncio.sleep(pause_at - time.monotonic())
            await attempt.is_wanted.wait()
            await self._in_a_pause(attempt, hypothesis)
            await asyncio.sleep(LONG_PAUSE_SECONDS)
            if await self.prefetcher.grow(snapshot, offset):
                self.look_ahead(snapshot, offset, attempt.text)
        elif not self._settings.low_power:
            self.prefetcher.prefetch(snapshot, offset)

    async def on_request(self, attempt: Attempt) -> None:
        facts = self._decoder.facts_at(attempt)
        await asyncio.to_thread(self._decoder.workspace.wait_until_indexed, INDEX_WAIT_SECONDS)
        await facts.wait(PROMPT_SECONDS, for_notes=True)
        self._decoder.keep_notes(attempt, facts.known_notes)
        text = await self._whole_text(attempt, branch=0)
        if not text and attempt.place.deleted:
            text = await self._whole_text(attempt, branch=1)
        attempt.propose(text)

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
            request = self._decoder.request(window, snapshot, offset, LOOKAHEAD_TOKENS, least)
            await run_in_background(prefetcher.engine, request)

        async def run() -> None:
            await guess()
            if await prefetcher.prefetched():
                await guess()

        self.stop_looking_ahead()
        prefetcher.prefetch(snapshot, offset)
        if self.work_ahead is WorkAhead.FULL:
            self._lookahead = asyncio.create_task(run())

    @property
    def _may_run_again(self) -> bool:
        """Whether a second run at one place costs nothing but spare time."""
        return self.work_ahead >= WorkAhead.REDUCED

    async def _for_a_typist(self, attempt: Attempt, pause_at: float) -> Hypothesis | None:
        def moment() -> Moment:
            has_paused = self.work_ahead and time.monotonic() >= pause_at
            return Moment.PAUSE if has_paused or not self._settings.automatic else Moment.TYPING

        if attempt.suggestions and self.work_ahead is not WorkAhead.FULL:
            return None
        began = moment()
        hypothesis = await self._decode(attempt, moment, is_quick=self._may_run_again)
        return hypothesis if moment() is began else await self._read_on(attempt, hypothesis)

    async def _in_a_pause(self, attempt: Attempt, hypothesis: Hypothesis | None) -> None:
        if hypothesis := await self._read_on(attempt, hypothesis):
            _show(attempt, hypothesis, Moment.PAUSE)
            attempt.judged = hypothesis, Moment.PAUSE
        self._announce(attempt)
        self.look_ahead(attempt.snapshot, attempt.offset, attempt.text)
        at_block = attempt.place.starts_block and self.work_ahead is not WorkAhead.REDUCED
        moment = Moment.BLOCK if at_block else Moment.PAUSE
        if at_block:
            await self._grow(attempt, moment)
        if self._may_run_again and await self.prefetcher.prefetched():
            await self._grow(attempt, moment)
        notes = self._decoder.facts_at(attempt).known_notes
        are_new = not set(notes) <= set(self._decoder.notes_at(attempt.snapshot, attempt.offset))
        if are_new and self.work_ahead is WorkAhead.FULL and not attempt.suggestions:
            await self._grow(attempt, moment, notes)

    async def _read_on(self, attempt: Attempt, hypothesis: Hypothesis | None) -> Hypothesis | None:
        """One that is long enough for a pause. Its start is known, so that runs no model."""
        if not self._may_run_again or (hypothesis and hypothesis.is_enough_for(Moment.PAUSE)):
            return hypothesis
        return await self._decode(attempt, lambda: Moment.PAUSE)

    async def _grow(self, attempt: Attempt, moment: Moment, notes: tuple[str, ...] = ()) -> None:
        await self._decode(attempt, lambda: moment, notes=notes)
        if notes:
            self._decoder.keep_notes(attempt, notes)
        self._announce(attempt)
        self.look_ahead(attempt.snapshot, attempt.offset, attempt.text)

    async def _decode(
        self,
        attempt: Attempt,
        moment: Callable[[], Moment],
        *,
        is_quick: bool = False,
        notes: tuple[str, ...] = (),
    ) -> Hypothesis | None:
        """Reads guesses until no more of them could change what is shown.

        A quick run leaves what looks fruitless for the pause.
        """
        snapshot, offset, furthest = attempt.snapshot, attempt.offset, moment()
        if self.prefetcher.model.remote:
            notes = self._decoder.facts_at(attempt).known_notes
        if furthest is Moment.TYPING and self.work_ahead is WorkAhead.ON_REQUEST:
            furthest = Moment.PAUSE
        if attempt.place.is_amid_text:
            furthest = Moment.TYPING
        sparing = self.work_ahead is WorkAhead.REDUCED
        least = least_probability(furthest, self._settings.confidence, sparing=sparing)
        least = 0 if furthest is Moment.BLOCK else least
        window = self.prefetcher.quickest(snapshot, offset)
        request = self._decoder.request(window, snapshot, offset, self._most_tokens, least, notes)
        hypothesis, had_a_line = None, False
        async with aclosing(self._decoder.run(attempt, replace(request, automatic=True))) as run:
            async for hypothesis in run:
                if is_quick and hypothesis.guesses[0].probability < least:
                    attempt.judged = hypothesis, moment()
                    return hypothesis
                if is_quick and hypothesis.guesses[-1].is_followed:
                    continue
                _show(attempt, hypothesis, now := moment())
                if hypothesis.is_enough_for(furthest) or (
                    is_quick and hypothesis.is_fruitless(now)
                ):
                    attempt.judged = hypothesis, now
                    return hypothesis
                is_new_line, had_a_line = hypothesis.has_a_line > had_a_line, hypothesis.has_a_line
                if is_new_line:
                    self._announce(attempt)
                elif now is Moment.TYPING and hypothesis.is_enough_for(now):
                    self._conclude(attempt)
        if hypothesis:
            _show(attempt, hypothesis, now := moment())
            attempt.judged = hypothesis, now
        return hypothesis

    async def _whole_text(self, attempt: Attempt, branch: int) -> str:
        snapshot, offset, hypothesis = attempt.snapshot, attempt.offset, None
        window = self.prefetcher.for_request(snapshot, offset)
        request = self._decoder.request(window, snapshot, offset, self._most_tokens)
        async with aclosing(self._decoder.run(attempt, replace(request, branch=branch))) as run:
            async for hypothesis in run:
                if hypothesis.is_enough_for_request:
                    break
        if hypothesis and not attempt.suggestions:
            attempt.judged = hypothesis, None
        return hypothesis.on_request() if hypothesis else ""

    def _conclude(self, attempt: Attempt) -> None:
        """Lets whoever waits have what there is, and tells an editor that has stopped waiting."""
        attempt.advance(Phase.QUICK_ANSWER)
        self._announce(attempt)


def _show(attempt: Attempt, hypothesis: Hypothesis, moment: Moment) -> None:
    decision = hypothesis.decision(moment)
    attempt.propose(*((decision.text, decision.predicted) if decision else ("", None)))
