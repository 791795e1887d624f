"""`$/progress` for long work: `with Progress(server, title) as progress: progress.report(...)`."""

import asyncio
import uuid
from typing import Self

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from lsp_llm.server.core import Server
from lsp_llm.server.transport import Outbox

_SECONDS_BETWEEN_REPORTS = 0.1


class Progress:
    """Only the newest report is kept, so fast work or a slow editor builds no queue."""

    def __init__(self, server: Server, title: str) -> None:
        self._server = server
        self._token = str(uuid.uuid4())
        self._message: str | None = None
        self._percentage: int | None = None
        self._begun = self._ended = False
        self._changed = asyncio.Event()
        if server.editor.progress:
            server.spawn(self._relay(title))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def report(self, message: str, fraction: float | None = None) -> None:
        self._message = message
        self._percentage = None if fraction is None else round(100 * min(max(fraction, 0), 1))
        self._changed.set()

    def end(self) -> None:
        """Sent at once: Helix clears its status line on it, along with any message before it."""
        if self._begun and not self._ended:
            self._send(lsp.WorkDoneProgressEnd())
        self._ended = True
        self._changed.set()

    async def _relay(self, title: str) -> None:
        try:
            await self._server.window_work_done_progress_create_async(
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
            outbox = self._server.protocol.writer
            if not (isinstance(outbox, Outbox) and outbox.behind):
                self._send(
                    lsp.WorkDoneProgressReport(message=self._message, percentage=self._percentage)
                )
            await asyncio.sleep(_SECONDS_BETWEEN_REPORTS)

    def _send(self, value: object) -> None:
        self._server.progress(lsp.ProgressParams(self._token, value))
