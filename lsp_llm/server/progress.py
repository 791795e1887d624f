"""`$/progress` for long work: `with ProgressBar(session, title) as bar: bar.report(...)`."""

import asyncio
import uuid
from typing import Any, Self

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from lsp_llm.server.session import Session

_SECONDS_BETWEEN_REPORTS = 0.1


class ProgressBar:
    """A bar in the editor. Only the newest report is kept, so a slow editor builds no queue.

    In a `with` block, the editor can cancel the current task through it.
    """

    def __init__(self, session: Session, title: str) -> None:
        self._session, self._title = session, title
        self._token: str | None = None
        """That of the bar on the screen."""
        self._work: asyncio.Task[Any] | None = None
        self._message: str | None = None
        self._percentage: int | None = None
        self._ended = False
        self._changed = asyncio.Event()
        if session.editor.progress:
            session.tasks.spawn(self._relay())

    def __enter__(self) -> Self:
        self._work = asyncio.current_task()
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def report(self, message: str, fraction: float | None = None) -> None:
        self._message = message
        self._percentage = None if fraction is None else round(100 * min(max(fraction, 0), 1))
        self._changed.set()

    def end(self) -> None:
        """Removes the bar at once: on that, Helix also clears any message that came before."""
        self._remove()
        self._ended = True
        self._changed.set()

    async def _relay(self) -> None:
        while not self._ended and await self._begin():
            await self._report_while_rising()
            self._remove()

    async def _begin(self) -> bool:
        """Every token that the editor accepts is begun and ended, or it would wait for good."""
        session, token = self._session, str(uuid.uuid4())
        params = lsp.WorkDoneProgressCreateParams(token)
        created = session.connection.window_work_done_progress_create(params)
        # Helix accepts them all, and an end that waited for its reply could erase our next message.
        if not session.editor.is_helix:
            try:
                await asyncio.wrap_future(created)
            except JsonRpcException:
                return False
        self._token = token
        if self._work and not self._ended:
            session.tasks.by_progress_token[token] = self._work
        can_cancel = self._work is not None
        self._send(
            lsp.WorkDoneProgressBegin(
                self._title,
                cancellable=can_cancel,
                message=self._message,
                percentage=self._percentage,
            )
        )
        return True

    async def _report_while_rising(self) -> None:
        """An editor may ignore a percentage that falls, or that the bar did not begin with."""
        least = self._percentage
        while await self._changed.wait() and not self._ended:
            self._changed.clear()
            if (now := self._percentage) is not None:
                if least is None or now < least:
                    return
                least = now
            if not self._session.connection.outbox.behind:
                self._send(lsp.WorkDoneProgressReport(message=self._message, percentage=now))
            await asyncio.sleep(_SECONDS_BETWEEN_REPORTS)

    def _remove(self) -> None:
        if self._token:
            self._send(lsp.WorkDoneProgressEnd())
            self._session.tasks.by_progress_token.pop(self._token, None)
            self._token = None

    def _send(self, value: object) -> None:
        assert self._token
        self._session.connection.progress(lsp.ProgressParams(self._token, value))
