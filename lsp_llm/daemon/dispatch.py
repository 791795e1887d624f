"""Turns each client's orders into the steps of a job, on that client's view of a model."""

import logging
import os
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import psutil

from lsp_llm.daemon.client import Client
from lsp_llm.daemon.job import Job, Steps
from lsp_llm.daemon.model_cache import CachedModel, ModelCache, require_llama
from lsp_llm.engine.local import wire
from lsp_llm.engine.protocol import Generation, ModelInfo, Prediction
from lsp_llm.errors import GpuError, ModelError
from lsp_llm.learning.adapter_loading import ActiveAdapter

if TYPE_CHECKING:
    from lsp_llm.daemon.llama.model import Model
    from lsp_llm.daemon.llama.opening import Opened

log = logging.getLogger(__name__)


@dataclass
class _Use:
    """A model as one client has loaded it, and the adapter that it last asked for."""

    cached: CachedModel
    opened: "Opened"
    model: "Model"
    adapter: ActiveAdapter


class Dispatch:
    """Knows which client uses which model. Only the scheduler's thread may call it."""

    def __init__(self, address: str | None, count_clients: Callable[[], int]) -> None:
        self._address = address
        self._count_clients = count_clients
        self._models = ModelCache()
        self._uses: dict[tuple[Client, int], _Use] = {}
        self._left_behind: list[CachedModel] = []

    def start(self, client: Client, job: Job, order: wire.Submit) -> Steps[object]:
        key = client, order.model
        match order.request:
            case wire.Load() as request:
                return (yield from self._load(key, request))
            case wire.Unload():
                self._unload(key)
                return None
            case wire.DescribeBuild():
                return _describe_build()
            case wire.DescribeDaemon():
                return self._report()
        use = self._uses[key]
        with self._models.keeping(use.cached):
            if order.adapter:
                job.adapter = yield from use.adapter.get(order.adapter)
            job.threads = use.model.settings.threads
            return (yield from self._run(job, use, order.request))

    def forget(self, client: Client) -> None:
        """The last client's models stay, for an editor that restarts or the next command."""
        for key in [key for key in self._uses if key[0] is client]:
            self._left_behind.append(self._uses.pop(key).cached)
        if self._count_clients():
            self._clear_up()

    def _load(self, key: tuple[Client, int], request: wire.Load) -> Steps[ModelInfo]:
        settings = request.settings
        cached = self._models.take(request.path, settings)
        self._clear_up()
        verb = "Found" if cached.opening.done() else "Loaded"
        try:
            opened = yield from _opened(cached)
            model = opened.model.seen_with(settings)
            yield from opened.notices
        except BaseException:
            self._models.release(cached)
            raise
        self._unload(key)
        self._uses[key] = _Use(cached, opened, model, ActiveAdapter(model.vocabulary.pieces))
        log.info("%s %s on %s.", verb, request.path.name, opened.device)
        return ModelInfo(
            name=request.name,
            location=str(request.path),
            n_ctx=model.n_ctx,
            fim=model.layout.name,
            device=opened.device,
            threads=settings.threads or model.threads,
        )

    def _run(self, job: Job, use: _Use, request: object) -> Steps[object]:
        """A job that loses its model to a failing GPU starts again, unless its answer had begun."""
        cached, has_answered = use.cached, False
        while not (has_answered or job.decoding):
            yield from self._follow_reopening(use)
            opening = cached.opening
            with closing(_jobs()[type(request)](job, use.model, request)) as steps:
                try:
                    while cached.opening is opening:
                        event = next(steps)
                        has_answered |= not isinstance(event, Future | None)
                        yield event
                except StopIteration as finished:
                    cached.gpu_failures = 0
                    return finished.value
                except GpuError as failure:
                    log.warning("Loading %s anew: %s", cached.path.name, failure)
                    self._models.reopen(cached, use.model.n_ctx, failure)
        raise ModelError("The GPU failed in mid-answer, so the model is loaded anew. Ask again.")

    def _follow_reopening(self, use: _Use) -> Steps[None]:
        """Returns with the model that is in the cache now."""
        cached = use.cached
        if cached.opening.done() and (failure := cached.opening.exception()):
            self._models.reopen(cached, use.model.n_ctx, failure)
        while (opened := (yield from _opened(cached))) is not use.opened:
            use.opened, use.model = opened, opened.model.seen_with(use.model.settings)
            yield from opened.notices

    def _unload(self, key: tuple[Client, int]) -> None:
        if use := self._uses.pop(key, None):
            self._models.release(use.cached)

    def _clear_up(self) -> None:
        while self._left_behind:
            self._models.release(self._left_behind.pop())

    def _report(self) -> wire.DaemonReport:
        return wire.DaemonReport(
            pid=os.getpid(),
            address=self._address,
            clients=self._count_clients(),
            models=tuple(map(str, self._models.paths)),
            memory_mb=psutil.Process().memory_info().rss >> 20,
        )


def _opened(cached: CachedModel) -> Steps["Opened"]:
    while not cached.opening.done():
        yield cached.opening
    return cached.opening.result()


def _describe_build() -> wire.Build:
    require_llama()
    from lsp_llm.daemon.llama import gpus, native

    return wire.Build(native.build_features(), tuple(gpu.name for gpu in gpus.usable()))


@cache
def _jobs() -> dict[type, Callable[[Job, "Model", Any], Steps[object]]]:
    """Imported late, as they import llama.cpp."""
    from lsp_llm.daemon.jobs import adapt, generate, predict, train

    return {
        Generation: generate.generate,
        Prediction: predict.predict,
        wire.Train: train.train,
        wire.DescribeAdapter: adapt.describe_adapter,
    }
