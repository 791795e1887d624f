"""Runs the jobs of all clients and models, a step at a time, since they share the cores."""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from lsp_llm.daemon.client import Client
from lsp_llm.daemon.flag import Flag
from lsp_llm.daemon.job import Job, Steps
from lsp_llm.daemon.turns import Ticket, Turns
from lsp_llm.engine.local.wire import Alive, Cancel, Done, Event, Failed, Order, Submit
from lsp_llm.engine.protocol import Priority
from lsp_llm.errors import ModelError, RequestError, UserError
from lsp_llm.logs import log_bug

TYPING_PAUSE_SECONDS = 1.0
HEARTBEAT_SECONDS = 2.0
MOST_JOBS_OF_A_CLIENT = 1000

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Running:
    client: Client
    order: Submit
    job: Job
    steps: Steps[object]
    ticket: Ticket
    awaited: Future[Any] | None = None

    @property
    def can_step(self) -> bool:
        return self.client.is_reading and (self.awaited is None or self.awaited.done())


class Scheduler:
    """Holds the jobs, and steps the one whose turn it is. Other threads only queue calls to it."""

    def __init__(
        self,
        start: Callable[[Client, Job, Submit], Steps[object]],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._start = start
        self._clock = clock
        self._calls: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._jobs: dict[Client, dict[int, _Running]] = {}
        self._turns = Turns()
        self._current: _Running | None = None
        self._interrupted = Flag()
        self._last_keystroke = self._last_heartbeat = -math.inf
        self.served: Client | None = None
        """Whose job was worked on last, and so whose log hears of it."""

    def receive(self, client: Client, order: Order) -> None:
        """Called from the thread that reads the client's orders."""
        self._calls.put(partial(self._obey, client, order))
        if (current := self._current) and self._outranks(client, order, current):
            self._interrupted.set()
        if isinstance(order, Submit) and order.priority is Priority.KEYSTROKE:
            self._last_keystroke = self._clock()

    def dismiss(self, client: Client, then: Callable[[], None]) -> None:
        """Ends the jobs of a client that has gone. Called from any thread."""
        self._calls.put(partial(self._end_all, client))
        self._calls.put(then)
        if (current := self._current) and current.client is client:
            self._interrupted.set()

    def run_once(self) -> None:
        """Makes the calls that are queued, and one step; or waits for something to do."""
        self._interrupted.clear()
        for _ in range(self._calls.qsize()):
            self._calls.get()()
        jobs = (each for jobs in self._jobs.values() for each in jobs.values())
        ready = {each.ticket: each for each in jobs if each.can_step}
        if ticket := self._turns.choose(ready):
            began = self._clock()
            self._step(ready[ticket])
            self._turns.charge(self._clock() - began)
        else:
            with suppress(Empty):
                timeout = HEARTBEAT_SECONDS if any(self._jobs.values()) else None
                self._calls.get(timeout=timeout)()
        self._show_signs_of_life()

    def _outranks(self, client: Client, order: Order, current: _Running) -> bool:
        """Whether the running batch is to be given up. Other windows' keys cannot starve a chat."""
        if isinstance(order, Cancel):
            return client is current.client and order.job == current.order.job
        return order.priority is Priority.KEYSTROKE and (
            client is current.client
            or current.order.priority is Priority.BACKGROUND
            or not self._user_is_typing()
        )

    def _obey(self, client: Client, order: Order) -> None:
        jobs = self._jobs.setdefault(client, {})
        if running := jobs.get(order.job):
            self._end(running, "cancelled")
        if isinstance(order, Cancel):
            return
        if len(jobs) >= MOST_JOBS_OF_A_CLIENT:
            waiting = f"{len(jobs):,} requests are waiting for the model. Let some finish."
            client.send(Failed(order.job, RequestError(waiting)))
            return
        job = Job(order.priority, self._interrupted, self._user_is_typing)
        ticket = self._turns.ticket(client, order.priority)
        jobs[order.job] = _Running(client, order, job, self._start(client, job, order), ticket)

    def _user_is_typing(self) -> bool:
        return self._clock() - self._last_keystroke < TYPING_PAUSE_SECONDS

    def _step(self, running: _Running) -> None:
        self._current, self.served = running, running.client
        send, job_id = running.client.send, running.order.job
        try:
            try:
                event = next(running.steps)
            except StopIteration as finished:
                self._end(running, "done")
                send(Done(job_id, finished.value))
                return
            if isinstance(event, Future):
                running.awaited = event
                event.add_done_callback(lambda _: self._calls.put(lambda: None))
            elif event is not None:
                send(Event(job_id, event))
        except Exception as error:
            self._end(running, "failed")
            send(Failed(job_id, error if isinstance(error, UserError) else _unexpected(error)))
        finally:
            self._current = None

    def _show_signs_of_life(self) -> None:
        if self._clock() - self._last_heartbeat >= HEARTBEAT_SECONDS:
            self._last_heartbeat = self._clock()
            for client, jobs in self._jobs.items():
                if jobs and client.is_reading:
                    client.send(Alive())

    def _end_all(self, client: Client) -> None:
        for running in list(self._jobs.get(client, {}).values()):
            self._end(running, "cancelled")
        self._jobs.pop(client, None)

    def _end(self, running: _Running, outcome: str) -> None:
        if not self._jobs[running.client].pop(running.order.job, None):
            return
        self.served = running.client
        running.steps.close()
        if running.job.prompt_tokens:
            _log_account(running.order, running.job, outcome)


def _log_account(order: Submit, job: Job, outcome: str) -> None:
    usage, timings = job.usage(), job.timings()
    log.info(
        "%s (%s) %s: prompt=%d cached=%d decoded=%d "
        "prefill_ms=%.0f decode_ms=%.0f tokens_per_second=%.1f",
        type(order.request).__name__.lower(),
        order.priority.name.lower(),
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
