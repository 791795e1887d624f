"""A server's connection to the daemon or a fetcher: routes replies, and notices its death."""

import asyncio
import copy
import itertools
import logging
import math
from collections.abc import AsyncGenerator, Callable
from contextlib import AbstractAsyncContextManager, aclosing, suppress
from pathlib import Path
from typing import Any

import psutil

from lsp_llm.engine.local.codec import BadMessageError, decode, encode
from lsp_llm.engine.local.peers import Peer
from lsp_llm.engine.local.wire import (
    Cancel,
    DescribeDaemon,
    Done,
    Event,
    Failed,
    Hello,
    Log,
    Submit,
)
from lsp_llm.engine.protocol import Priority
from lsp_llm.errors import ModelError

_Replies = asyncio.Queue[Event | Done | Failed]

UNLOADED = "The model was unloaded. Ask again."
KEY_SECONDS = 3
"""How long a key waits for a daemon that is silent and uses no CPU. A slow one is waited for."""
_WATCH_SECONDS = 0.5
_ILLEGAL_INSTRUCTION = (-4, 0xC000001D)
"""A process's exit status after one, on Unix and on Windows."""

log = logging.getLogger(__name__)


class CrashError(ModelError):
    """The process ended under a job. Another process may well do that job."""


class ProcessConnection:
    """One connection to a process. Once it has ended, every call fails."""

    def __init__(
        self, connection: AbstractAsyncContextManager[Peer], hang_seconds: float = math.inf
    ) -> None:
        self.hang_seconds = hang_seconds
        self._ids = itertools.count()
        self._jobs: dict[int, tuple[int, _Replies]] = {}
        self._keystrokes: set[int] = set()
        self._probe: asyncio.Task[None] | None = None
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self._peer: Peer | None = None
        self._pid = 0
        self._silent_seconds = self._idle_seconds = self._cpu_seconds = 0.0
        self._watchdog: asyncio.TimerHandle | None = None
        self.failure: ModelError | None = None
        self.failed_at_work = False
        """Whether a job of ours was running then, and so may have been the cause."""
        self._supervisor = asyncio.create_task(self._supervise(connection))

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    @property
    def _is_stalled(self) -> bool:
        return min(self._silent_seconds, self._idle_seconds) >= KEY_SECONDS

    async def stream(
        self,
        request: object,
        model: int = 0,
        priority: Priority = Priority.REQUEST,
        adapter: Path | None = None,
    ) -> AsyncGenerator[Event | Done, None]:
        if self.failure:
            raise copy.copy(self.failure)
        job = next(self._ids)
        if priority is Priority.KEYSTROKE:
            if self._is_stalled:
                yield Done(job, None)
                return
            self._keystrokes.add(job)
        self._outbox.put_nowait(encode(Submit(job, request, model, priority, adapter)))
        replies: _Replies = asyncio.Queue()
        self._jobs[job] = model, replies
        if not self._watchdog:
            self._watch()
        reply = None
        try:
            while not isinstance(reply, Done):
                if isinstance(reply := await replies.get(), Failed):
                    raise reply.error
                yield reply
        finally:
            del self._jobs[job]
            self._keystrokes.discard(job)
            if not isinstance(reply, Done | Failed):
                self._outbox.put_nowait(encode(Cancel(job)))

    async def call(
        self,
        request: object,
        model: int = 0,
        priority: Priority = Priority.IMMEDIATE,
        on_event: Callable[[Any], None] | None = None,
    ) -> Any:
        return await result_of(self.stream(request, model, priority), on_event)

    def abandon(self, model: int) -> None:
        """Ends every job of one model, before anything that is submitted later."""
        for job, (job_model, replies) in self._jobs.items():
            if job_model == model:
                self._outbox.put_nowait(encode(Cancel(job)))
                replies.put_nowait(Failed(job, ModelError(UNLOADED)))

    async def close(self) -> None:
        self._fail(ModelError("The engine was stopped."))
        await asyncio.wait([self._supervisor])

    async def _supervise(self, connection: AbstractAsyncContextManager[Peer]) -> None:
        try:
            async with connection as self._peer:
                await self._converse(self._peer)
        except ModelError as error:
            self._fail(error)

    async def _converse(self, peer: Peer) -> None:
        self._pid = peer.pid
        writer = asyncio.create_task(self._write(peer.writer))
        try:
            with suppress(asyncio.IncompleteReadError, ConnectionError):
                await self._read(peer.reader)
            self._fail(CrashError(_cause_of_death(await peer.exit_status())))
        except (BadMessageError, asyncio.LimitOverrunError):
            self._fail(ModelError("lsp-llm was changed while it ran. Restart the server."))
        finally:
            writer.cancel()

    async def _write(self, writer: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            while True:
                writer.write(await self._outbox.get())
                await writer.drain()

    async def _read(self, reader: asyncio.StreamReader) -> None:
        while True:
            reply = decode(await reader.readuntil(b"\n"))
            self._silent_seconds = 0
            if isinstance(reply, Hello):  # On Windows our child only launches the real process.
                self._pid = reply.pid
            elif isinstance(reply, Log):
                log.log(reply.level, "%s", reply.message)
            elif isinstance(reply, Event | Done | Failed) and reply.job in self._jobs:
                _, replies = self._jobs[reply.job]
                replies.put_nowait(reply)

    def _watch(self) -> None:
        """Counts ticks and reads no clock, so that a laptop's sleep is not taken for a hang."""
        self._watchdog = None
        if not self._jobs:
            self._silent_seconds = 0
        elif self._peer and self._silent_seconds >= self.hang_seconds:
            with suppress(ProcessLookupError, psutil.Error):
                self._peer.kill()
            seconds = f"{self.hang_seconds:.0f} s"
            self._fail(ModelError(f"The engine did not respond for {seconds} and was stopped."))
        else:
            if self._peer and self._silent_seconds:
                self._look_at_process()
            self._silent_seconds += _WATCH_SECONDS
            if self._is_stalled:
                self._give_up_keystrokes()
            loop = asyncio.get_running_loop()
            self._watchdog = loop.call_later(_WATCH_SECONDS, self._watch)

    def _look_at_process(self) -> None:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(self._pid)
            if process.status() == psutil.STATUS_STOPPED:
                log.info("A signal has stopped the engine process. It is told to go on.")
                process.resume()
            earlier, self._cpu_seconds = self._cpu_seconds, sum(process.cpu_times()[:2])
            is_idle = earlier == self._cpu_seconds
            self._idle_seconds = self._idle_seconds + _WATCH_SECONDS if is_idle else 0

    def _give_up_keystrokes(self) -> None:
        """They end with no text. A job of our own goes on waiting, so that a hang is noticed."""
        for job in self._keystrokes:
            self._outbox.put_nowait(encode(Cancel(job)))
            self._jobs[job][1].put_nowait(Done(job, None))
        if self._keystrokes and (not self._probe or self._probe.done()):
            self._probe = asyncio.create_task(self._wait_for_a_reply())
        self._keystrokes.clear()

    async def _wait_for_a_reply(self) -> None:
        with suppress(ModelError):
            await self.call(DescribeDaemon())

    def _fail(self, error: ModelError) -> None:
        if self.failure:
            return
        self.failure, self.failed_at_work = error, self.busy
        if self.failed_at_work:
            log.warning("%s", error)
        for job, (_, replies) in self._jobs.items():
            replies.put_nowait(Failed(job, copy.copy(error)))
        if asyncio.current_task() is not self._supervisor:
            self._supervisor.cancel()


async def result_of(
    replies: AsyncGenerator[Event | Done, None], on_event: Callable[[Any], None] | None = None
) -> Any:
    """Follows a job's replies to its end."""
    async with aclosing(replies):
        while isinstance(reply := await anext(replies), Event):
            if on_event:
                on_event(reply.value)
        return reply.result


def _cause_of_death(status: int | None) -> str:
    if status is None:
        return "The engine process ended or was killed. If that goes on, run `lsp-llm doctor`."
    if status == -9:
        return "The engine process was killed, perhaps for want of memory. Try a smaller model."
    if status in _ILLEGAL_INSTRUCTION:
        return "llama.cpp was built for another CPU. Reinstall llama-cpp-python on this machine."
    return f"The engine process ended with status {status}. Run `lsp-llm doctor` to see why."
