"""Tells the user what the models are doing, and pauses suggestions."""

import dataclasses
from typing import Any

from lsp_llm import __version__
from lsp_llm.engine.protocol import Status
from lsp_llm.logs import log_file
from lsp_llm.models.progress import Notice
from lsp_llm.server.feature import Argument, Feature, command
from lsp_llm.server.progress import ProgressBar
from lsp_llm.server.session import Session

_BUSY = ("downloading", "converting", "loading")


class StatusReports(Feature):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._bars: dict[str, ProgressBar] = {}
        self._announced: tuple[object, ...] = ()

    @command("lsp-llm.status")
    async def status(self, _argument: Argument) -> dict[str, Any]:
        await self.session.current_settings()
        return _status(self.session)

    @command("lsp-llm.toggle")
    async def toggle(self, _argument: Argument) -> dict[str, Any]:
        session = self.session
        session.paused = not session.paused
        self.connection.show(f"Suggestions are {'paused' if session.paused else 'on'}.")
        await session.current_settings()
        self._announce()
        return _status(session)

    def model_changed(self, name: str, news: Status | Notice) -> None:
        if isinstance(news, Notice):
            self.connection.warn(news.message)
            return
        if news.state in _BUSY:
            if name not in self._bars:
                self._bars[name] = ProgressBar(self.session, "lsp-llm")
            self._bars[name].report(news.message, news.fraction)
        elif bar := self._bars.pop(name, None):
            bar.end()
        if news.state == "error":
            self.connection.show_error_once(news.message)
        elif news.state == "ready":
            self.connection.forget_errors()
        self._announce()

    def settings_changed(self) -> None:
        # A model that was dropped says no more. One that is still busy starts a new bar.
        while self._bars:
            self._bars.popitem()[1].end()
        self._announce()

    def _announce(self) -> None:
        now = _status(self.session)
        if (summary := (now["state"], now["enabled"], now["model"])) != self._announced:
            self._announced = summary
            self.connection.notify("lsp-llm/status", now)


def _status(session: Session) -> dict[str, Any]:
    return {
        **dataclasses.asdict(session.engines.for_role("completion").status),
        "enabled": not session.paused,
        "model": session.settings.completion.model,
        "counters": {name: session.counters[name] for name in ("requests", "shown", "accepted")},
        "log_file": str(log_file()),
        "version": __version__,
    }
