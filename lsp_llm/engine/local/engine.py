"""A local model as an `Engine`: fetched and loaded on first use, and again after a crash."""

import asyncio
import itertools
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from pathlib import Path

from lsp_llm.config.confirmation import UNCONFIRMED_MODEL, WAITING
from lsp_llm.config.learning import LearningSettings
from lsp_llm.config.settings import LocalModel, Role
from lsp_llm.engine.local.connection import UNLOADED, CrashError, ProcessConnection, result_of
from lsp_llm.engine.local.host import Host
from lsp_llm.engine.local.peers import own_child
from lsp_llm.engine.local.wire import DescribeAdapter, Done, Event, Fetch, Load, Train, Unload
from lsp_llm.engine.protocol import (
    Generated,
    Generation,
    Guess,
    ModelInfo,
    Prediction,
    Priority,
    Status,
)
from lsp_llm.errors import ModelError, UserError
from lsp_llm.learning.adapter_folder import ACTIVE, folder_for
from lsp_llm.learning.adapter_home import home_of
from lsp_llm.learning.training import Learned, Trained, Training
from lsp_llm.models.progress import Notice, Progress
from lsp_llm.models.resolve import on_disk
from lsp_llm.models.store import is_whole

FIRST_RETRY_SECONDS = 2.0
LAST_RETRY_SECONDS = 60.0
CRASH_LOOP_COUNT = 3
CRASH_LOOP_SECONDS = 60.0

_keys = itertools.count(1)


@dataclass(frozen=True)
class _Loaded:
    connection: ProcessConnection
    info: ModelInfo
    adapter_home: Path


class LocalEngine:
    """The server's side of a model that the daemon holds."""

    def __init__(
        self,
        name: str,
        settings: LocalModel,
        role: Role,
        host: Host,
        on_change: Callable[[Status | Notice], None],
        learning: Callable[[], LearningSettings] = LearningSettings,
    ) -> None:
        self._name = name
        self._label = f"the {role} model" if name == "auto" else name
        self._settings = settings
        self._role = role
        self._host = host
        self._on_change = on_change
        self._learning = learning
        self._key = next(_keys)
        self._status = Status("idle")
        self._loading: asyncio.Task[_Loaded | UserError] | None = None
        self._loaded: _Loaded | None = None
        self._retry_at = 0.0
        self._retry_delay = FIRST_RETRY_SECONDS
        self._crashes: list[float] = []
        self._is_closed = False

    @property
    def status(self) -> Status:
        if self._loaded and (connection := self._loaded.connection).failure:
            return (
                Status("error", str(connection.failure))
                if connection.failed_at_work
                else Status("idle")
            )
        return self._status

    async def load(self) -> ModelInfo:
        return (await self._ready()).info

    async def generate(
        self, request: Generation, on_text: Callable[[str], None] | None = None
    ) -> Generated:
        generated: Generated = await result_of(self._job(request), on_text)
        return generated

    async def predict(self, request: Prediction) -> AsyncGenerator[Guess, None]:
        async with aclosing(self._job(request, request.priority)) as replies:
            async for reply in replies:
                if isinstance(reply, Event) and isinstance(reply.value, Guess):
                    yield reply.value

    async def adapter_folder(self) -> Path:
        return folder_for(self._learning(), (await self._ready()).adapter_home).absolute()

    async def learned(self) -> Learned | None:
        request = DescribeAdapter(await self.adapter_folder() / ACTIVE)
        learned: Learned | None = await result_of(self._job(request))
        return learned

    async def train(self, request: Training, on_progress: Callable[[float], None]) -> Trained:
        order = Train(request, await self.adapter_folder() / ACTIVE)
        trained: Trained = await result_of(self._job(order, Priority.BACKGROUND), on_progress)
        return trained

    async def close(self) -> None:
        self._is_closed = True
        loading, loaded = self._loading, self._loaded
        self._loading = self._loaded = None
        if loading and loading.cancel():
            await asyncio.wait([loading])
        if loaded:
            loaded.connection.abandon(self._key)
            with suppress(ModelError):
                await loaded.connection.call(Unload(), self._key)

    async def _job(
        self, request: object, priority: Priority = Priority.REQUEST
    ) -> AsyncGenerator[Event | Done, None]:
        """A job's replies. One that a crash ends before its first reply is tried once more."""
        may_retry = True
        while True:
            adapter = await self.adapter_folder() / ACTIVE if self._learning().adapter else None
            stream = (await self._ready()).connection.stream(request, self._key, priority, adapter)
            try:
                async with aclosing(stream) as replies:
                    async for reply in replies:
                        if isinstance(reply, Event) and isinstance(reply.value, Notice):
                            self._on_change(reply.value)
                        else:
                            may_retry = False
                            yield reply
                return
            except CrashError:
                if not may_retry:
                    raise
                may_retry = False

    async def _ready(self) -> _Loaded:
        if self._is_closed:
            raise ModelError(UNLOADED)
        if self._settings.source == UNCONFIRMED_MODEL:
            raise ModelError(WAITING)
        if self._loaded and not self._loaded.connection.failure:
            return self._loaded
        if self._loading is None or (self._loading.done() and time.monotonic() >= self._retry_at):
            self._loading = asyncio.create_task(self._try_to_load())
        loading = self._loading
        await asyncio.wait([loading])
        if loading.cancelled() or self._is_closed:
            raise ModelError(UNLOADED)
        if isinstance(outcome := loading.result(), UserError):
            raise ModelError(*outcome.args)
        return outcome

    async def _try_to_load(self) -> _Loaded | UserError:
        try:
            self._refuse_a_crash_loop()
            self._report(Status("loading", f"Loading {self._label}"))
            self._loaded = await self._find_and_load()
        except UserError as error:
            self._retry_at = time.monotonic() + self._retry_delay
            self._retry_delay = min(2 * self._retry_delay, LAST_RETRY_SECONDS)
            self._report(Status("error", str(error)))
            return error
        self._retry_delay = FIRST_RETRY_SECONDS
        self._report(Status("ready", info=self._loaded.info))
        return self._loaded

    def _refuse_a_crash_loop(self) -> None:
        now = time.monotonic()
        self._crashes = [moment for moment in self._crashes if now - moment < CRASH_LOOP_SECONDS]
        if self._loaded and self._loaded.connection.failed_at_work:
            self._crashes.append(now)
        self._loaded = None
        if len(self._crashes) >= CRASH_LOOP_COUNT:
            raise ModelError(
                f"The engine keeps crashing with {self._label}, so it rests for a minute. "
                "Run `lsp-llm doctor`, or choose a smaller model."
            )

    async def _find_and_load(self) -> _Loaded:
        """A fetcher takes half a second to start, so it runs only for a missing or damaged file."""
        news: list[Progress | Notice] = []
        if found := await asyncio.to_thread(on_disk, self._settings, self._role, news.append):
            for each in news:
                self._relay(each)
            try:
                return await self._load(found.absolute())
            except ModelError:
                if await asyncio.to_thread(is_whole, found):
                    raise
        return await self._load(await self._fetch())

    async def _fetch(self) -> Path:
        fetcher = ProcessConnection(own_child("lsp_llm.engine.local.fetcher"))
        try:
            path: Path = await fetcher.call(Fetch(self._settings, self._role), on_event=self._relay)
            return path
        finally:
            await fetcher.close()

    async def _load(self, path: Path) -> _Loaded:
        self._report(Status("loading", f"Loading {self._label}"))
        adapter_home = await asyncio.to_thread(home_of, path)
        connection, request = self._host.connection(), Load(self._name, path, self._settings)
        try:
            info = await connection.call(request, self._key, on_event=self._relay)
            return _Loaded(connection, info, adapter_home)
        except asyncio.CancelledError:
            # It may have finished in that instant.
            with suppress(ModelError):
                await connection.call(Unload(), self._key)
            raise

    def _relay(self, news: Progress | Notice) -> None:
        if isinstance(news, Notice):
            self._on_change(news)
        else:
            self._report(Status(news.stage, news.message, news.fraction))

    def _report(self, status: Status) -> None:
        if status != self._status:
            self._status = status
            self._on_change(status)
