"""`$/progress` for long work: `with ProgressBar(session, title) as bar: bar.report(...)`."""

import asyncio
import uuid
from typing import Self

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from lsp_llm.server.session import Session

_SECONDS_BETWEEN_REPORTS = 0.1


class ProgressBar:
    """A bar in the editor. Only the newest report is kept, so a slow editor builds no queue."""

    def __init__(self, session: Session, title: str) -> None:
        self._session = session
        self._token = str(uuid.uuid4())
        self._message: str | None = None
        self._percentage: int | None = None
        self._begun = self._ended = False
        self._changed = asyncio.Event()
        if session.editor.progress:
            session.tasks.spawn(self._relay(title))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def report(self, message: str, fraction: float | None = None) -> None:
        self._message = message
        self._percentage = None if fraction is None else round(100 * min(max(fraction, 0), 1))
        self._changed.set()

    def end(self) -> None:
        """Removes the bar at once: on that, Helix also clears any message that came before."""
        if self._begun and not self._ended:
            self._send(lsp.WorkDoneProgressEnd())
        self._ended = True
        self._changed.set()

    async def _relay(self, title: str) -> None:
        try:
            await self._session.connection.window_work_done_progress_create_async(
                lsp.WorkDoneProgressCreateParams(self._token)
            )
        except JsonRpcException:
            return
        if self._ended:
            return
        self._begun = True
        self._send(lsp.WorkDoneProgressBegin(title, message=self._message, percentage=0))
        while await self._changed.wait() and not self._ended:
            self._changed.clear()
            if not self._session.connection.outbox.behind:
                self._send(
                    lsp.WorkDoneProgressReport(message=self._message, percentage=self._percentage)
                )
            await asyncio.sleep(_SECONDS_BETWEEN_REPORTS)

    def _send(self, value: object) -> None:
        self._session.connection.progress(lsp.ProgressParams(self._token, value))
