"""Retraining, on request or in idle time, and undoing it."""

import asyncio
import dataclasses
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from lsprotocol import types as lsp
from pydantic import Field

from lsp_llm.config.parameters import Parameters
from lsp_llm.errors import UserError
from lsp_llm.learning import retrain as learning
from lsp_llm.learning.examples import check_count, parse_example
from lsp_llm.learning.training import Trainable
from lsp_llm.server.core import Argument, Json, Server
from lsp_llm.server.progress import Progress
from lsp_llm.server.stopping import stoppable

IDLE_SECONDS = 30.0

log = logging.getLogger(__name__)


class _Model(Parameters):
    model: str | None = Field(default=None, min_length=1)


class _Retrain(_Model, learning.TrainingParameters):
    examples: list[object] | None = None


def register(server: Server) -> None:
    trainings: set[asyncio.Task[Any]] = set()

    async def train(parameters: _Retrain) -> dict[str, Any]:
        task = asyncio.current_task()
        assert task
        trainings.add(task)
        task.add_done_callback(trainings.discard)
        with stoppable():
            outcome = await _retrain(server, parameters)
        server.show(outcome.message)
        return dataclasses.asdict(outcome)

    async def train_and_tell() -> None:
        try:
            await train(_Retrain())
        except UserError as error:
            server.show(str(error), lsp.MessageType.Error)

    @server.command("lsp-llm.retrain")
    async def retrain(argument: Argument) -> dict[str, Any] | None:
        if argument is not None:
            return await train(_Retrain.parse(argument))
        server.spawn(train_and_tell())
        return None

    @server.command("lsp-llm.rollback")
    async def rollback(argument: Argument) -> dict[str, str]:
        message = await learning.roll_back(await _engine(server, _Model.parse(argument).model))
        server.show(message)
        return {"message": message}

    @server.command("lsp-llm.forget")
    async def forget(argument: Argument) -> dict[str, Any]:
        confirmed = (argument or {}).get("confirm") is True
        message = 'Nothing was erased. Pass {"confirm": true}, or run `lsp-llm history forget`.'
        if confirmed:
            if running := [task for task in trainings if task.cancel()]:
                await asyncio.wait(running)
            await server.recorder.discard()
            message = await learning.forget((await server.current_settings()).learning)
        server.show(message)
        return {"erased": confirmed, "message": message}

    @server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
    def did_save(_params: lsp.DidSaveTextDocumentParams) -> None:
        server.recorder.flush()

    @server.feature(lsp.SHUTDOWN)
    def shutdown(_params: Json) -> None:
        server.recorder.finish()

    retrain_when_idle(server, lambda: train(_Retrain()))


def retrain_when_idle(server: Server, train: Callable[[], Awaitable[object]]) -> None:
    accepted_at_last_training = 0
    idle: asyncio.TimerHandle | None = None

    def edited() -> None:
        nonlocal idle
        if idle:
            idle.cancel()
        due = server.settings.learning.retrain_after
        if 0 < due <= server.counters["accepted"] - accepted_at_last_training:
            loop = asyncio.get_running_loop()
            idle = loop.call_later(IDLE_SECONDS, lambda: server.spawn(train_unasked()))

    async def train_unasked() -> None:
        nonlocal accepted_at_last_training
        accepted_at_last_training = server.counters["accepted"]
        try:
            await train()
        except UserError as error:
            log.warning("The automatic retrain failed: %s", error)

    server.edit_listeners.append(edited)


async def _engine(server: Server, model: str | None) -> Trainable:
    settings = await server.current_settings()
    return learning.trainable(
        server.engines.named(model or settings.completion.model, "completion")
    )


async def _retrain(server: Server, parameters: _Retrain) -> learning.Outcome:
    examples = None
    if (given := parameters.examples) is None:
        await server.recorder.flushed()
    else:
        check_count(len(given))
        examples = await asyncio.to_thread(
            lambda: [parse_example(each, f"Example {n}") for n, each in enumerate(given, 1)]
        )
    engine = await _engine(server, parameters.model)
    with Progress(server, "lsp-llm: training") as progress:
        return await learning.retrain(
            engine, examples, parameters, lambda done: progress.report("Reading examples", done)
        )
