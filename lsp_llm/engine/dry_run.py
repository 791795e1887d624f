"""Runs the real code of a request up to the point where it would reach a model, and no further."""

from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

from lsp_llm.engine.protocol import (
    Engine,
    Generated,
    Generation,
    Guess,
    ModelInfo,
    Prediction,
    Status,
)
from lsp_llm.errors import UserError

_ASSUMED_N_CTX = 4096

_engines: ContextVar[dict[Engine, Engine] | None] = ContextVar("dry_run", default=None)


@dataclass(eq=False)
class InterceptedError(Exception):
    """Ends a dry run with what the model would have been given."""

    model: str
    remote: bool
    request: Generation | Prediction | None
    """None if the gate held all of it back."""


@runtime_checkable
class _Remote(Protocol):
    async def rehearse(self, request: Generation | Prediction, n_ctx: int) -> None:
        """Takes a request through the gate and the masks, and then to `intercept`."""


@contextmanager
def dry_run() -> Iterator[None]:
    """No request of this block, or of a task that it starts, reaches a model."""
    token = _engines.set({})
    try:
        yield
    finally:
        _engines.reset(token)


def intercept(model: str, request: Generation | Prediction | None) -> None:
    """A remote engine calls this with each request that is ready to go out."""
    if _engines.get() is not None:
        raise InterceptedError(model, True, request)


def engine_to_use(engine: Engine, name: str, n_ctx: int | None) -> Engine:
    """The engine itself, except in a dry run."""
    if (engines := _engines.get()) is None:
        return engine
    return engines.setdefault(engine, _DryEngine(engine, name, n_ctx or _ASSUMED_N_CTX))


class _DryEngine:
    """Loads no local model, and waits for no remote one that is out of reach."""

    def __init__(self, engine: Engine, name: str, n_ctx: int) -> None:
        self._engine = engine
        self._name = name
        self._remote = engine if isinstance(engine, _Remote) else None
        # A model that has not said what it reads gets the widest context.
        self._assumed = ModelInfo(name, "", n_ctx, "any", "", 0, remote=self._remote is not None)
        # A copy, since whoever keeps an engine takes the same `info` for the same engine.
        self._info = copy(engine.status.info)

    @property
    def status(self) -> Status:
        return replace(self._engine.status, info=self._info)

    async def load(self) -> ModelInfo:
        if not self._info and self._remote:
            with suppress(UserError):
                self._info = copy(await self._engine.load())
        self._info = self._info or self._assumed
        return self._info

    async def generate(
        self, request: Generation, on_text: Callable[[str], None] | None = None
    ) -> Generated:
        raise await self._interception(request)

    async def predict(self, request: Prediction) -> AsyncGenerator[Guess, None]:
        raise await self._interception(request)
        yield

    async def close(self) -> None:
        """The real engine stays."""

    async def _interception(self, request: Generation | Prediction) -> InterceptedError:
        if self._remote:
            await self._remote.rehearse(request, (await self.load()).n_ctx)
        return InterceptedError(self._name, False, request)
