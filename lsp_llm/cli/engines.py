"""Engines for the length of one command."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from lsp_llm.cli.progress import terminal_report
from lsp_llm.config.settings import Role, Settings
from lsp_llm.engine.pool import Engines
from lsp_llm.engine.protocol import Status
from lsp_llm.models.progress import Notice, Progress, Report
from lsp_llm.secrets.gate import Gate


@asynccontextmanager
async def loaded_engines(
    settings: Settings, role: Role, gate: Gate | None = None
) -> AsyncIterator[Engines]:
    """Loads the role's model first, so that progress bars are gone before any output."""
    report: Report | None = None

    def on_change(_name: str, change: Status | Notice) -> None:
        if report is None:
            return
        if isinstance(change, Notice):
            report(change)
        elif change.state in ("downloading", "converting"):
            report(Progress(change.state, change.message, change.fraction))

    engines = Engines(settings, on_change, (lambda: gate) if gate else None)
    try:
        with terminal_report() as report:
            await engines.for_role(role).load()
        report = None
        yield engines
    finally:
        await engines.close()
