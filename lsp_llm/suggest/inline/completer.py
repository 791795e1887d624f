"""Turns a place in a document into a suggestion, and keeps the model one step ahead of the user."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from pathspec import GitIgnoreSpec

from lsp_llm.config.settings import Settings
from lsp_llm.context.site import Site
from lsp_llm.context.sites import Sites, run_in_background
from lsp_llm.context.windows import default_tokens
from lsp_llm.engine.pool import Engines
from lsp_llm.engine.protocol import Prediction
from lsp_llm.suggest.confidence import SHORTEST
from lsp_llm.suggest.inline.attempt import Attempt
from lsp_llm.suggest.inline.offer import Offer
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import unix_lines
from lsp_llm.workspace.workspace import Workspace

PATIENCE_SECONDS = 0.09
"""After this long, an automatic request takes what there is and does not wait for more of it."""
REMOTE_BURST_SECONDS = 0.03
"""A service far away is slow to start and then quick, so the rest is worth a moment."""
INDEX_WAIT_SECONDS = 3.0
TOKENS_PER_LINE = 24
LOOKAHEAD_TOKENS = 10
LOOKAHEAD_PROBABILITY = 0.15
SIMILAR_LINES = 12


class Completer:
    def __init__(self, engines: Engines, workspace: Workspace, settings: Settings) -> None:
        self._engines = engines
        self._workspace = workspace
        self._sites: Sites | None = None
        self._latest: tuple[Attempt, asyncio.Task[None]] | None = None
        self._lookahead: asyncio.Task[None] | None = None
        self._offer: Offer | None = None
        self._apply(settings)

    def configure(self, settings: Settings) -> None:
        if settings != self._all_settings:
            self._reset()
            self._apply(settings)

    async def suggest(
        self, snapshot: Snapshot, offset: int, *, invoked: bool, deadline: float | None = None
    ) -> str:
        """The text to insert at `offset`. A newer call makes an older one return nothing."""
        if not self.serves(snapshot):
            return ""
        attempt, task = self._attempt(snapshot, offset, invoked=invoked)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(deadline):
                    await self._wait_for(attempt, task)
        except asyncio.CancelledError:
            task.cancel()
            raise
        if task.cancelled() or not self._latest or self._latest[0] is not attempt:
            return ""
        if task.done():
            task.result()
        self._offer = Offer(snapshot, offset, attempt.text)
        return attempt.text

    def typed(self, snapshot: Snapshot, offset: int) -> None:
        """Starts on the suggestion before the editor asks for it."""
        model = self._engines.for_role("completion").status.info
        if self._works_ahead(snapshot) and not (model and model.remote):
            self._attempt(snapshot, offset, invoked=False)

    def rested(self, snapshot: Snapshot, offset: int) -> None:
        """Reads the context at the cursor, if the model is loaded."""
        if self._works_ahead(snapshot) and (sites := self._loaded_sites()):
            self._workspace.start()
            self._look_ahead(sites, snapshot, offset, "")

    def closed(self, uri: str) -> None:
        if self._sites:
            self._sites.forget(uri)

    async def close(self) -> None:
        self._reset()

    def _apply(self, settings: Settings) -> None:
        self._all_settings = settings
        self._settings = settings.completion
        self._languages = {language.lower() for language in self._settings.languages}
        self._files = GitIgnoreSpec.from_lines(self._settings.files or ["*"])

    def _reset(self) -> None:
        self._stop_predicting()
        if self._sites:
            self._sites.stop_reading()
        self._sites = self._offer = None

    def _stop_predicting(self) -> None:
        if self._latest:
            self._latest[1].cancel()
        if self._lookahead:
            self._lookahead.cancel()
        self._latest = self._lookahead = None

    def serves(self, snapshot: Snapshot) -> bool:
        return (
            (not self._languages or snapshot.language.lower() in self._languages)
            and (not self._settings.files or self._matches_files(snapshot))
            and not self._workspace.is_excluded(snapshot)
        )

    def _matches_files(self, snapshot: Snapshot) -> bool:
        return self._files.match_file(self._workspace.locate(snapshot)[1])

    def _works_ahead(self, snapshot: Snapshot) -> bool:
        return self._settings.automatic and not self._settings.low_power and self.serves(snapshot)

    def _loaded_sites(self) -> Sites | None:
        engine = self._engines.for_role("completion")
        if (model := engine.status.info) is None:
            return None
        # A model that was loaded again has read nothing.
        if self._sites is None or self._sites.model is not model:
            tokens = self._settings.context_tokens or default_tokens(model)
            self._sites = Sites(engine, model, self._workspace, tokens)
        return self._sites

    def _attempt(
        self, snapshot: Snapshot, offset: int, *, invoked: bool
    ) -> tuple[Attempt, asyncio.Task[None]]:
        if self._latest:
            attempt, task = self._latest
            failed = task.cancelling() or (task.done() and task.exception())
            if attempt.is_for(snapshot, offset, invoked=invoked) and not failed:
                return self._latest
        self._stop_predicting()
        attempt = Attempt(snapshot, offset, invoked=invoked)
        task = asyncio.create_task(self._run(attempt))
        # Nobody may ever ask for this attempt, and the engine reports its own failures.
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        task.add_done_callback(lambda _: attempt.worth_showing.set())
        self._latest = attempt, task
        return self._latest

    async def _wait_for(self, attempt: Attempt, task: asyncio.Task[None]) -> None:
        if attempt.invoked:
            await asyncio.wait([task])
        elif sites := self._loaded_sites():
            await asyncio.wait([task], timeout=PATIENCE_SECONDS)
            await attempt.worth_showing.wait()
            if sites.model.remote:
                await asyncio.wait([task], timeout=REMOTE_BURST_SECONDS)

    async def _run(self, attempt: Attempt) -> None:
        snapshot, offset = attempt.snapshot, attempt.offset
        self._workspace.start()
        while not (sites := self._loaded_sites()):
            await self._engines.for_role("completion").load()

        if attempt.invoked:
            await asyncio.to_thread(self._workspace.wait_until_indexed, INDEX_WAIT_SECONDS)
            await self._predict(sites, sites.fullest(snapshot, offset), attempt, threshold=0)
            return

        rest = self._offer.rest_at(snapshot, offset) if self._offer else ""
        if len(rest) >= SHORTEST:
            attempt.text = rest
        else:
            site = sites.quickest(snapshot, offset)
            await self._predict(sites, site, attempt, threshold=self._settings.confidence)
        if self._works_ahead(snapshot):
            self._look_ahead(sites, snapshot, offset, attempt.text)
        elif not self._settings.low_power:
            sites.widen(snapshot, offset)

    async def _predict(self, sites: Sites, site: Site, attempt: Attempt, threshold: float) -> None:
        max_lines = self._settings.max_lines
        request = self._request(
            site, attempt.snapshot, attempt.offset, max_lines * TOKENS_PER_LINE, threshold
        )
        stream = sites.engine.predict(replace(request, automatic=not attempt.invoked))
        await attempt.follow(stream, threshold=threshold, max_lines=max_lines)

    def _look_ahead(self, sites: Sites, snapshot: Snapshot, offset: int, accepted: str) -> None:
        """Has the model work out the suggestion that is due once `accepted` is in the document."""

        async def guess() -> None:
            site = sites.quickest(snapshot, offset)
            site = replace(site, typed=site.typed + unix_lines(accepted))
            request = self._request(site, snapshot, offset, LOOKAHEAD_TOKENS, LOOKAHEAD_PROBABILITY)
            await run_in_background(sites.engine, request)

        async def run() -> None:
            await guess()
            if await sites.widened():
                await guess()

        if self._lookahead:
            self._lookahead.cancel()
        sites.widen(snapshot, offset)
        if not sites.model.remote:
            self._lookahead = asyncio.create_task(run())

    def _request(
        self, site: Site, snapshot: Snapshot, offset: int, max_tokens: int, threshold: float
    ) -> Prediction:
        if self._settings.layout == "plain":
            anchor = replace(site.anchor, prefix=site.anchor.prefix + site.typed)
            site = replace(site, anchor=anchor, typed="")
        similar = self._workspace.lines_like(snapshot, offset, limit=SIMILAR_LINES)
        return site.prediction(max_tokens, threshold, similar)
