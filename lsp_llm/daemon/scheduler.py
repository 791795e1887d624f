"""Runs the jobs of all local models, a step at a time, since they share the cores."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue

from lsp_llm.daemon.job import Job, Steps
from lsp_llm.engine.local.wire import Alive, Cancel, Done, Event, Failed, Order, Reply, Submit
from lsp_llm.engine.protocol import Priority
from lsp_llm.errors import ModelError, UserError
from lsp_llm.logs import log_bug

TYPING_PAUSE_SECONDS = 1.0
HEARTBEAT_SECONDS = 2.0

log = logging.getLogger(__name__)


@dataclass
class _Running:
    order: Submit
    job: Job
    steps: Steps[object]

    def rank(self) -> tuple[int, int]:
        """Requests are served in order. Of the other work, the newest is the most relevant."""
        priority, age = self.order.priority, self.order.job
        return priority, age if priority is Priority.REQUEST else -age


class Scheduler:
    """Holds the worker's jobs, and steps the most urgent one."""

    def __init__(self, start: Callable[[Job, Submit], Steps[object]]) -> None:
        self._start = start
        self._orders: SimpleQueue[Order] = SimpleQueue()
        self._running: dict[int, _Running] = {}
        self._current: int | None = None
        self._interrupted = False
        self._last_keystroke = self._last_heartbeat = -TYPING_PAUSE_SECONDS

    def receive(self, order: Order) -> None:
        """Called from the thread that reads the pipe."""
        if isinstance(order, Submit) and order.priority is Priority.KEYSTROKE:
            self._last_keystroke = time.monotonic()
            self._interrupted = True
        elif isinstance(order, Cancel) and order.job == self._current:
            self._interrupted = True
        self._orders.put(order)

    def run(self, send: Callable[[Reply], None]) -> None:
        while True:
            self._interrupted = False
            while not (self._running and self._orders.empty()):
                self._obey(self._orders.get())
                self._interrupted = False
            self._step(min(self._running.values(), key=_Running.rank), send)
            if time.monotonic() - self._last_heartbeat > HEARTBEAT_SECONDS:
                self._last_heartbeat = time.monotonic()
                send(Alive())

    def _obey(self, order: Order) -> None:
        if isinstance(order, Submit):
            job = Job(order.priority, lambda: self._interrupted, self._user_is_typing)
            self._running[order.job] = _Running(order, job, self._start(job, order))
        elif running := self._running.get(order.job):
            self._end(running, "cancelled")

    def _user_is_typing(self) -> bool:
        return time.monotonic() - self._last_keystroke < TYPING_PAUSE_SECONDS

    def _step(self, running: _Running, send: Callable[[Reply], None]) -> None:
        job_id = self._current = running.order.job
        try:
            if (event := next(running.steps)) is not None:
                send(Event(job_id, event))
        except StopIteration as finished:
            self._end(running, "done")
            send(Done(job_id, finished.value))
        except Exception as error:
            self._end(running, "failed")
            send(Failed(job_id, error if isinstance(error, UserError) else _unexpected(error)))

    def _end(self, running: _Running, outcome: str) -> None:
        del self._running[running.order.job]
        running.steps.close()
        if running.job.prompt_tokens:
            usage, timings = running.job.usage(), running.job.timings()
            log.info(
                "%s (%s) %s: prompt=%d cached=%d decoded=%d "
                "prefill_ms=%.0f decode_ms=%.0f tokens_per_second=%.1f",
                type(running.order.request).__name__.lower(),
                running.order.priority.name.lower(),
                outcome,
                usage.prompt_tokens,
                usage.cached_tokens,
                usage.completion_tokens,
                timings.prefill_ms,
                timings.decode_ms,
                timings.tokens_per_second,
            )


def _unexpected(error: Exception) -> ModelError:
    log_bug(error)
    return ModelError(f"The engine failed with {type(error).__name__}. The log has the details.")
