"""Tells the user what the models are doing, and pauses suggestions."""

import dataclasses
import logging
import re
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from lsp_llm import __version__
from lsp_llm.config.confirmation import UNCONFIRMED_MODEL, WAITING
from lsp_llm.config.parameters import Parameters
from lsp_llm.config.settings import LocalModel, Role
from lsp_llm.engine.protocol import Status
from lsp_llm.errors import UserError
from lsp_llm.logs import log_file
from lsp_llm.models import source
from lsp_llm.models.progress import Notice
from lsp_llm.server.document import path_of
from lsp_llm.server.feature import Argument, Feature, command
from lsp_llm.server.progress import ProgressBar
from lsp_llm.server.session import Session
from lsp_llm.syntax.languages import language_of
from lsp_llm.text.snapshot import Snapshot

_BUSY = ("downloading", "converting", "loading")
_DIGEST = re.compile(r"-[0-9a-f]{12}$")
_SERVICES_WORDS = re.compile(r" \(.*\)", re.DOTALL)

log = logging.getLogger(__name__)


class _About(Parameters):
    model_config = ConfigDict(extra="ignore")

    uri: str | None = None
    enabled: bool | None = None


class StatusReports(Feature):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._bars: dict[str, ProgressBar] = {}
        self._announced: tuple[object, ...] = ()

    @command("lsp-llm.status")
    async def status(self, argument: Argument) -> dict[str, Any]:
        uri = _About.parse(argument).uri
        await self.session.current_settings()
        silence = {} if uri is None else {"silent": why_silent(self.session, uri)}
        return _status(self.session) | silence

    @command("lsp-llm.toggle")
    async def toggle(self, argument: Argument) -> dict[str, Any]:
        session, enabled = self.session, _About.parse(argument).enabled
        session.paused = not (session.paused if enabled is None else enabled)
        if enabled is None:
            self.connection.show(f"Suggestions are {'paused' if session.paused else 'on'}.")
        await session.current_settings()
        self._announce()
        return _status(session)

    def model_changed(self, name: str, news: Status | Notice) -> None:
        if isinstance(news, Notice):
            log.warning("%s", news.message)
            self.connection.warn(news.message)
            return
        if news.state in _BUSY:
            if name not in self._bars:
                log.info("%s", news.message)
                self._bars[name] = ProgressBar(self.session, "lsp-llm")
            self._bars[name].report(news.message, news.fraction)
        elif bar := self._bars.pop(name, None):
            bar.end()
        if news.state == "error":
            # A service's own words can quote the prompt.
            log.error("The model %s failed: %s", name, _SERVICES_WORDS.sub("", news.message))
            # A chat, an action or a training tells of its own failure.
            if not self.session.tasks.has_stoppable:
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
        # The message of a busy model changes with every step, which its progress bar shows.
        summary = (
            now["enabled"],
            *(
                (each["model"], each["state"], each["state"] == "error" and each["message"])
                for each in (now, now["chat"])
            ),
        )
        if summary != self._announced:
            self._announced = summary
            self.connection.notify("lsp-llm/status", now)


def _status(session: Session) -> dict[str, Any]:
    settings = session.settings
    chat = _status_of(session, settings.chat.model, "chat")
    return {
        **dataclasses.asdict(_status_of(session, settings.completion.model, "completion")),
        "enabled": not session.paused,
        "model": settings.completion.model,
        "chat": {"model": settings.chat.model, "state": chat.state, "message": chat.message},
        "counters": {name: session.counters[name] for name in ("requests", "shown", "accepted")},
        "log_file": str(log_file()),
        "version": __version__,
    }


def _status_of(session: Session, name: str, role: Role) -> Status:
    """A name that stands for nothing is an error before anything tries to load it."""
    if name == UNCONFIRMED_MODEL:
        return Status("error", WAITING)
    status = session.engines.for_role(role).status
    model = session.settings.models.get(name) or LocalModel(source=name)
    if status.state == "idle" and isinstance(model, LocalModel) and model.source != "auto":
        try:
            source.parse(model)
        except UserError as error:
            return Status("error", str(error))
    if status.info and status.info.name == "auto":
        chosen = _DIGEST.sub("", Path(status.info.location).stem)
        return dataclasses.replace(status, info=dataclasses.replace(status.info, name=chosen))
    return status


def why_silent(session: Session, uri: str) -> str | None:
    """Why a file gets no suggestions, if it gets none."""
    if uri in session.too_large:
        return "This file is too large."
    document, settings = session.find_open(uri), session.settings.completion
    snapshot = document.snapshot if document else Snapshot(uri, "", path=path_of(uri))
    if objection := session.workspace.privacy.objection_to(snapshot):
        return f"This file is excluded: {objection}."
    if not document:
        return "The editor does not send this file to lsp-llm."
    if settings.languages and snapshot.language.lower() not in map(str.lower, settings.languages):
        return f"This file's language, {snapshot.language}, is not in completion.languages."
    if not session.completer.serves(snapshot):
        return "This file matches no pattern in completion.files."
    if not settings.prose and language_of(snapshot).prose:
        return "This file is prose, and completion.prose is off."
    return None
