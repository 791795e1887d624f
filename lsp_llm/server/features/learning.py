"""Retraining, on request or in idle time, and undoing it."""

import asyncio
import contextlib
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
from lsp_llm.server.document import Document
from lsp_llm.server.feature import Argument, Feature, command
from lsp_llm.server.progress import ProgressBar
from lsp_llm.server.session import Session
from lsp_llm.text.delta import Delta

IDLE_SECONDS = 30.0

log = logging.getLogger(__name__)


class _Model(Parameters):
    model: str | None = Field(default=None, min_length=1)


class _Retrain(_Model, learning.TrainingParameters):
    examples: list[object] | None = None


class Learning(Feature):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._trainings: set[asyncio.Task[Any]] = set()
        self._when_idle = IdleRetraining(session, lambda: self._train(_Retrain()))

    @command("lsp-llm.retrain")
    async def retrain(self, argument: Argument) -> dict[str, Any] | None:
        if argument is not None:
            return await self._train(_Retrain.parse(argument))
        self.session.tasks.spawn(self._train_and_tell())
        return None

    @command("lsp-llm.rollback")
    async def rollback(self, argument: Argument) -> dict[str, str]:
        engine = await _engine(self.session, _Model.parse(argument).model)
        message = await learning.roll_back(engine)
        self.connection.show(message)
        return {"message": message}

    @command("lsp-llm.forget")
    async def forget(self, argument: Argument) -> dict[str, Any]:
        confirmed = (argument or {}).get("confirm") is True
        message = 'Nothing was erased. Pass {"confirm": true}, or run `lsp-llm history forget`.'
        if confirmed:
            if running := [task for task in self._trainings if task.cancel()]:
                await asyncio.wait(running)
            await self.session.recorder.discard()
            message = await learning.forget((await self.session.current_settings()).learning)
        self.connection.show(message)
        return {"erased": confirmed, "message": message}

    def document_changed(self, document: Document, delta: Delta) -> None:
        self._when_idle.edited()

    async def _train(self, parameters: _Retrain) -> dict[str, Any]:
        task = asyncio.current_task()
        assert task
        self._trainings.add(task)
        task.add_done_callback(self._trainings.discard)
        try:
            with self.session.tasks.stoppable():
                outcome = await _retrain(self.session, parameters)
        except UserError as error:
            log.warning("A retrain failed: %s", error)
            raise
        log.info("A retrain ended: %s", outcome.message)
        result = dataclasses.asdict(outcome)
        if self.session.editor.trained:
            self.connection.notify("lsp-llm/trained", result)
        else:
            self.connection.show(outcome.message)
        return result

    async def _train_and_tell(self) -> None:
        try:
            await self._train(_Retrain())
        except UserError as error:
            self.connection.show(str(error), lsp.MessageType.Error)


class IdleRetraining:
    """Trains once enough suggestions were accepted and the typing has stopped for a while."""

    def __init__(self, session: Session, train: Callable[[], Awaitable[object]]) -> None:
        self._session = session
        self._train = train
        self._accepted_at_last_training = 0
        self._timer: asyncio.TimerHandle | None = None

    def edited(self) -> None:
        if self._timer:
            self._timer.cancel()
        accepted = self._session.counters["accepted"] - self._accepted_at_last_training
        if 0 < self._session.settings.learning.retrain_after <= accepted:
            self._timer = asyncio.get_running_loop().call_later(
                IDLE_SECONDS, lambda: self._session.tasks.spawn(self._train_unasked())
            )

    async def _train_unasked(self) -> None:
        self._accepted_at_last_training = self._session.counters["accepted"]
        with contextlib.suppress(UserError):  # The log has it, and the user asked for nothing.
            await self._train()


async def _engine(session: Session, model: str | None) -> Trainable:
    settings = await session.current_settings()
    return learning.trainable(
        session.engines.named(model or settings.completion.model, "completion")
    )


async def _retrain(session: Session, parameters: _Retrain) -> learning.Outcome:
    examples = None
    if (given := parameters.examples) is None:
        await session.recorder.flushed()
    else:
        check_count(len(given))
        examples = await asyncio.to_thread(
            lambda: [parse_example(each, f"Example {n}") for n, each in enumerate(given, 1)]
        )
    engine = await _engine(session, parameters.model)
    with ProgressBar(session, "lsp-llm: training") as progress:
        return await learning.retrain(
            engine, examples, parameters, lambda done: progress.report("Reading examples", done)
        )
