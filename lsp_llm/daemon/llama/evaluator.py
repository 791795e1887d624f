"""Logits for any token sequence, at the cost of only what has not been seen before."""

import time
from collections import OrderedDict
from collections.abc import Callable, Iterator

from lsp_llm.daemon.job import Job, Steps
from lsp_llm.daemon.llama.native import MAX_OUTPUTS, Context
from lsp_llm.daemon.llama.pace import StepSize
from lsp_llm.daemon.llama.sequences import Sequences, Slot
from lsp_llm.decoding.arrays import Scores, Tokens
from lsp_llm.engine.protocol import Priority

KEPT_ROWS = 80
"""Enough for a line, the one after it, and a few paths that keys have left."""
ABORTABLE_FROM = 8
AWAITED_ABORTABLE_FROM = 64
"""For a batch that the user waits for, such as the next turn of a chat."""


class Evaluator:
    """Answers from kept logits where it can, and otherwise has the model read."""

    def __init__(self, context: Context, threads: Callable[[], int], can_drop_tail: bool) -> None:
        self._context = context
        self._threads = threads
        self.can_drop_tail = can_drop_tail
        self._sequences = Sequences(context, can_drop_tail)
        self._step_size = StepSize()
        self._kept: OrderedDict[Tokens, Scores] = OrderedDict()

    def kept_logits(self, job: Job, tokens: Tokens, ahead: Tokens = ()) -> Steps[Scores]:
        """The logits after `tokens`, from memory if they were asked for before.

        If the model has to run, it reads those `ahead` in the same batch and keeps their logits.
        """
        if tokens in self._kept:
            self._kept.move_to_end(tokens)
            return self._kept[tokens]
        ahead = ahead if self.can_drop_tail else ()
        rows = yield from self.logits(job, tokens + ahead, 1 + len(ahead))
        for count, row in enumerate(rows):
            self._keep(tokens + ahead[:count], row)
        return rows[0]

    def logits(self, job: Job, tokens: Tokens, last: int = 1) -> Steps[list[Scores]]:
        """Runs the model. Other jobs may run between its steps, so each step starts afresh."""
        settled = tokens[: len(tokens) - last]
        while True:
            slot = self._sequences.claim(settled)
            start = len(slot.tokens)
            if start == len(tokens):
                return []
            urgent = job.priority is Priority.KEYSTROKE
            short = not urgent and job.user_is_typing()
            size = self._step_size.tokens(short=short)
            final = len(tokens) - start <= max(self._step_size.last_tokens(short=short), last)
            batch = tokens[start:] if final else settled[start : start + size]
            rows = self._append(job, slot, batch, last if final else 0, short=short)
            if final and rows is not None:
                return rows
            yield None

    def read_once(self, job: Job, tokens: Tokens, last: int) -> Iterator[list[Scores]]:
        """The logits after each of the `last` tokens, a step's worth at a time. Keeps nothing."""
        borrower, wanted = object(), len(tokens) - last
        while wanted < len(tokens):
            slot = self._sequences.borrow(borrower)
            start, short = len(slot.tokens), job.user_is_typing()
            end = min(
                start + self._step_size.tokens(short=short), wanted + MAX_OUTPUTS, len(tokens)
            )
            rows = (
                self._append(job, slot, tokens[start:end], max(end - wanted, 0), short=short) or []
            )
            wanted += len(rows)
            yield rows

    def checkpoint(self, job: Job, tokens: Tokens) -> Steps[None]:
        """Lets a model that cannot drop a tail come back to `tokens` without reading them again."""
        if tokens:
            yield from self.logits(job, tokens, last=0)
            self._sequences.park(self._sequences.claim(tokens))

    def _append(
        self, job: Job, slot: Slot, batch: Tokens, outputs: int, *, short: bool
    ) -> list[Scores] | None:
        """One step. None if it had to make way for a keystroke."""
        abortable = self._is_abortable(job, len(batch), short=short)
        start = len(slot.tokens)
        self._context.use_threads(self._threads())
        began = time.perf_counter()
        rows = self._context.decode(
            slot.id, batch, start, outputs, job.must_yield if abortable else None
        )
        slot.tokens += batch
        if rows is None:
            self._sequences.truncate(slot, start if self.can_drop_tail else 0)
        else:
            self._step_size.record(len(batch), time.perf_counter() - began, short=short)
            job.prefilled_tokens += 0 if job.decoding else len(batch)
        return rows

    def _is_abortable(self, job: Job, size: int, *, short: bool) -> bool:
        """Aborting costs a callback at every node, and a recurrent model its whole sequence."""
        if job.priority is Priority.KEYSTROKE:
            return False  # The next key needs this prefill too.
        if short:
            return self.can_drop_tail
        awaited = job.priority is Priority.REQUEST
        return size >= (AWAITED_ABORTABLE_FROM if awaited else ABORTABLE_FROM)

    def _keep(self, tokens: Tokens, row: Scores) -> None:
        row.flags.writeable = False
        self._kept[tokens] = row
        if len(self._kept) > KEPT_ROWS:
            self._kept.popitem(last=False)
