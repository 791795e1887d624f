"""A local model as an `Engine`: fetched and loaded on first use, and again after a crash."""

import asyncio
import itertools
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from pathlib import Path

from lsp_llm.config.learning import LearningSettings
from lsp_llm.config.settings import LocalModel, Role
from lsp_llm.engine.local.child import Child
from lsp_llm.engine.local.host import Host
from lsp_llm.engine.local.wire import DescribeAdapter, Event, Fetch, Load, Train, Unload, UseAdapter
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

FIRST_RETRY_SECONDS = 2.0
LAST_RETRY_SECONDS = 60.0
CRASH_LOOP_COUNT = 3
CRASH_LOOP_SECONDS = 60.0

_keys = itertools.count(1)


@dataclass
class _Loaded:
    worker: Child
    info: ModelInfo
    adapter_home: Path
    adapter_stamp: object = None
    adopting: asyncio.Task[None] | None = None


class LocalEngine:
    """The server's side of a model that the worker holds."""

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

    @property
    def status(self) -> Status:
        if self._loaded and self._loaded.worker.failure:
            return Status("error", str(self._loaded.worker.failure))
        return self._status

    async def load(self) -> ModelInfo:
        return (await self._ready()).info

    async def generate(
        self, request: Generation, on_text: Callable[[str], None] | None = None
    ) -> Generated:
        worker = (await self._adapted()).worker
        generated: Generated = await worker.call(request, self._key, on_event=on_text)
        return generated

    async def predict(self, request: Prediction) -> AsyncGenerator[Guess, None]:
        worker = (await self._adapted()).worker
        async with aclosing(worker.stream(request, self._key, request.priority)) as replies:
            async for reply in replies:
                if isinstance(reply, Event) and isinstance(reply.value, Guess):
                    yield reply.value

    async def adapter_folder(self) -> Path:
        return folder_for(self._learning(), (await self._ready()).adapter_home)

    async def learned(self) -> Learned | None:
        request = DescribeAdapter(await self.adapter_folder() / ACTIVE)
        learned: Learned | None = await (await self._adapted()).worker.call(request, self._key)
        return learned

    async def train(self, request: Training, on_progress: Callable[[float], None]) -> Trained:
        order = Train(request, await self.adapter_folder() / ACTIVE)
        worker = (await self._adapted()).worker
        trained: Trained = await worker.call(order, self._key, Priority.BACKGROUND, on_progress)
        return trained

    async def close(self) -> None:
        loading, loaded = self._loading, self._loaded
        self._loading = self._loaded = None
        if loading and loading.cancel():
            await asyncio.wait([loading])
        if loaded:
            loaded.worker.abandon(self._key)
            with suppress(ModelError):
                await loaded.worker.call(Unload(), self._key)

    async def _adapted(self) -> _Loaded:
        """A `stat` for each request follows what any editor trains, on any kind of disk."""
        loaded, learning = await self._ready(), self._learning()
        path = folder_for(learning, loaded.adapter_home) / ACTIVE
        stamp = _stamp(path) if learning.adapter else None
        if stamp != loaded.adapter_stamp:
            loaded.adapter_stamp = stamp
            loaded.adopting = asyncio.create_task(self._adopt(loaded, path if stamp else None))
        if loaded.adopting and not loaded.adopting.done():
            await asyncio.wait([loaded.adopting])  # It outlives a key that is cancelled.
        return loaded

    async def _adopt(self, loaded: _Loaded, path: Path | None) -> None:
        with suppress(ModelError):  # The request that waits for this meets the same error.
            await loaded.worker.call(UseAdapter(path), self._key, Priority.KEYSTROKE, self._relay)

    async def _ready(self) -> _Loaded:
        if self._loaded and not self._loaded.worker.failure:
            return self._loaded
        if self._loading is None or (self._loading.done() and time.monotonic() >= self._retry_at):
            self._loading = asyncio.create_task(self._try_to_load())
        loading = self._loading
        await asyncio.wait([loading])
        if loading.cancelled():
            raise ModelError("The model was unloaded. Ask again.")
        if isinstance(outcome := loading.result(), UserError):
            raise ModelError(*outcome.args)
        return outcome

    async def _try_to_load(self) -> _Loaded | UserError:
        try:
            self._refuse_a_crash_loop()
            self._report(Status("loading", f"Loading {self._name}"))
            self._loaded = await self._load(await self._fetch())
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
        if self._loaded:
            self._loaded = None
            self._crashes.append(now)
        if len(self._crashes) >= CRASH_LOOP_COUNT:
            raise ModelError(
                f"The engine keeps crashing with {self._name}, so it rests for a minute. "
                "Run `lsp-llm doctor`, or choose a smaller model."
            )

    async def _fetch(self) -> Path:
        fetcher = Child("lsp_llm.engine.local.fetcher")
        try:
            path: Path = await fetcher.call(Fetch(self._settings, self._role), on_event=self._relay)
            return path
        finally:
            await fetcher.close()

    async def _load(self, path: Path) -> _Loaded:
        self._report(Status("loading", f"Loading {self._name}"))
        adapter_home = await asyncio.to_thread(home_of, path)
        worker = self._host.worker()
        request = Load(self._name, path, self._settings)
        try:
            info = await worker.call(request, self._key, on_event=self._relay)
            return _Loaded(worker, info, adapter_home)
        except asyncio.CancelledError:
            # The worker cannot stop half way through a file.
            with suppress(ModelError):
                await worker.call(Unload(), self._key)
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


def _stamp(path: Path) -> object:
    """Changes when the file does. None if there is no file."""
    with suppress(OSError, ValueError):
        status = path.stat()
        return path, status.st_ino, status.st_mtime_ns, status.st_size
    return None
