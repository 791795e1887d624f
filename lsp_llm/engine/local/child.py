"""The server's end of a child process: starts it, routes its replies and notices its death."""

import asyncio
import itertools
import logging
import math
import os
import pickle
import sys
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Any

from lsp_llm.engine.local.wire import HEADER, Cancel, Done, Event, Failed, Log, Order, Submit, frame
from lsp_llm.engine.protocol import Priority
from lsp_llm.errors import ModelError

_Replies = asyncio.Queue[Event | Done | Failed]

_WATCH_SECONDS = 1.0
_ENVIRONMENT = {
    # Spin briefly between layers, then sleep: spinning on is ruinous when a core is shared.
    "GOMP_SPINCOUNT": "10000",
    "KMP_BLOCKTIME": "1",
    "OPENBLAS_NUM_THREADS": "1",
}

log = logging.getLogger(__name__)


class Child:
    """One run of a process. Once it has ended, every call fails."""

    def __init__(self, module: str, hang_seconds: float = math.inf) -> None:
        self._module = module
        self.hang_seconds = hang_seconds
        self._ids = itertools.count()
        self._jobs: dict[int, tuple[int, _Replies]] = {}
        self._outbox: asyncio.Queue[Order] = asyncio.Queue()
        self._silent_seconds = 0.0
        self._watchdog: asyncio.TimerHandle | None = None
        self.failure: ModelError | None = None
        self._supervisor = asyncio.create_task(self._supervise())

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    async def stream(
        self, request: object, model: int = 0, priority: Priority = Priority.REQUEST
    ) -> AsyncGenerator[Event | Done, None]:
        if self.failure:
            raise ModelError(*self.failure.args)
        job = next(self._ids)
        replies: _Replies = asyncio.Queue()
        self._jobs[job] = model, replies
        self._outbox.put_nowait(Submit(job, request, model, priority))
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
            if not isinstance(reply, Done | Failed):
                self._outbox.put_nowait(Cancel(job))

    async def call(
        self,
        request: object,
        model: int = 0,
        priority: Priority = Priority.REQUEST,
        on_event: Callable[[Any], None] | None = None,
    ) -> Any:
        async with aclosing(self.stream(request, model, priority)) as replies:
            while isinstance(reply := await anext(replies), Event):
                if on_event:
                    on_event(reply.value)
            return reply.result

    def abandon(self, model: int) -> None:
        """Ends every job of one model, before anything that is submitted later."""
        for job, (job_model, replies) in self._jobs.items():
            if job_model == model:
                self._outbox.put_nowait(Cancel(job))
                replies.put_nowait(Failed(job, ModelError("The model was unloaded. Ask again.")))

    async def close(self) -> None:
        self._fail("The engine was stopped.")
        await asyncio.wait([self._supervisor])

    async def _supervise(self) -> None:
        try:
            # -P, and PYTHONPATH without its relative entries, keep the workspace off sys.path.
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", self._module),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                env={**_ENVIRONMENT, **os.environ, "PYTHONPATH": _absolute_python_path()},
            )
        except OSError as error:
            self._fail(f"The engine process could not start: {error.strerror}.")
            return
        assert process.stdin and process.stdout
        writer = asyncio.create_task(self._write(process.stdin))
        try:
            with suppress(asyncio.IncompleteReadError):
                await self._read(process.stdout)
            self._fail(_cause_of_death(await process.wait()))
        finally:
            writer.cancel()
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    async def _write(self, stdin: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            while True:
                stdin.write(frame(await self._outbox.get()))
                await stdin.drain()

    async def _read(self, stdout: asyncio.StreamReader) -> None:
        while True:
            [size] = HEADER.unpack(await stdout.readexactly(HEADER.size))
            reply = pickle.loads(await stdout.readexactly(size))
            self._silent_seconds = 0
            if isinstance(reply, Log):
                log.log(reply.level, "%s", reply.message)
            elif isinstance(reply, Event | Done | Failed) and reply.job in self._jobs:
                _, replies = self._jobs[reply.job]
                replies.put_nowait(reply)

    def _watch(self) -> None:
        """Counts ticks and reads no clock, so that a laptop's sleep is not taken for a hang."""
        self._watchdog = None
        if not self._jobs:
            self._silent_seconds = 0
        elif self._silent_seconds >= self.hang_seconds:
            self._fail(f"The engine did not respond for {self.hang_seconds:.0f} s and was stopped.")
        else:
            self._silent_seconds += _WATCH_SECONDS
            loop = asyncio.get_running_loop()
            self._watchdog = loop.call_later(_WATCH_SECONDS, self._watch)

    def _fail(self, message: str) -> None:
        if self.failure:
            return
        self.failure = ModelError(message)
        for job, (_, replies) in self._jobs.items():
            replies.put_nowait(Failed(job, ModelError(message)))
        if asyncio.current_task() is not self._supervisor:
            self._supervisor.cancel()


def _absolute_python_path() -> str:
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return os.pathsep.join(entry for entry in entries if Path(entry).is_absolute())


def _cause_of_death(status: int) -> str:
    if status == -9:
        return "The engine process was killed, perhaps for want of memory. Try a smaller model."
    if status == -4:
        return "llama.cpp was built for another CPU. Reinstall llama-cpp-python on this machine."
    return f"The engine process ended with status {status}. Run `lsp-llm doctor` to see why."
