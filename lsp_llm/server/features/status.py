"""Tells the user what the models are doing, and pauses suggestions."""

import dataclasses
from typing import Any

from lsprotocol import types as lsp

from lsp_llm import __version__
from lsp_llm.engine.protocol import Status
from lsp_llm.logs import log_file
from lsp_llm.models.progress import Notice
from lsp_llm.server.core import Argument, Server
from lsp_llm.server.progress import Progress

_BUSY = ("downloading", "converting", "loading")


def register(server: Server) -> None:
    bars: dict[str, Progress] = {}
    announced: tuple[object, ...] = ()

    @server.command("lsp-llm.status")
    async def status(_argument: Argument) -> dict[str, Any]:
        await server.current_settings()
        return _status(server)

    @server.command("lsp-llm.toggle")
    async def toggle(_argument: Argument) -> dict[str, Any]:
        server.paused = not server.paused
        server.show(f"Suggestions are {'paused' if server.paused else 'on'}.")
        await server.current_settings()
        announce()
        return _status(server)

    def announce() -> None:
        nonlocal announced
        now = _status(server)
        if (summary := (now["state"], now["enabled"], now["model"])) != announced:
            announced = summary
            server.protocol.notify("lsp-llm/status", now)

    def model_changed(name: str, change: Status | Notice) -> None:
        if isinstance(change, Notice):
            server.show(change.message, lsp.MessageType.Warning)
            return
        if change.state in _BUSY:
            if name not in bars:
                bars[name] = Progress(server, "lsp-llm")
            bars[name].report(change.message, change.fraction)
        elif bar := bars.pop(name, None):
            bar.end()
        if change.state == "error":
            server.show_error_once(change.message)
        elif change.state == "ready":
            server.forget_errors()
        announce()

    def settings_changed() -> None:
        # A model that was dropped says no more. One that is still busy starts a new bar.
        while bars:
            bars.popitem()[1].end()
        announce()

    server.model_listeners.append(model_changed)
    server.settings_listeners.append(settings_changed)


def _status(server: Server) -> dict[str, Any]:
    return {
        **dataclasses.asdict(server.engines.for_role("completion").status),
        "enabled": not server.paused,
        "model": server.settings.completion.model,
        "counters": {name: server.counters[name] for name in ("requests", "shown", "accepted")},
        "log_file": str(log_file()),
        "version": __version__,
    }
