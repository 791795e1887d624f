"""How long a batch takes on the device that holds a model."""

import time
from typing import NamedTuple, Self

from lsp_llm.daemon.llama.native import Context
from lsp_llm.decoding.speculation import WIDE_ROWS, BatchCosts

NARROW_BATCH = 8
REPEATS = 3
COST_STEP = 0.05
"""Costs are rounded to it, so that noise seldom changes which batches a request is read in."""


class BatchSeconds(NamedTuple):
    """The times of one token, of a narrow batch and of a wide one, with all their logits."""

    single: float
    narrow: float
    wide: float

    @classmethod
    def measure(cls, context: Context) -> Self:
        sizes = (1, NARROW_BATCH, WIDE_ROWS)
        return cls(*(seconds_for(context, 0, rows, outputs=rows) for rows in sizes))

    @property
    def costs(self) -> BatchCosts:
        def further_row(seconds: float, rows: int) -> float:
            share = (seconds / self.single - 1) / (rows - 1)
            return min(max(round(share / COST_STEP), 1) * COST_STEP, 1)

        return BatchCosts(further_row(self.narrow, NARROW_BATCH), further_row(self.wide, WIDE_ROWS))


def seconds_for(
    context: Context, start: int, size: int, outputs: int, repeats: int = REPEATS
) -> float:
    """The least time for a batch, which is the least disturbed."""

    def once() -> float:
        context.truncate(0, start)
        began = time.perf_counter()
        context.decode(0, (0,) * size, start, outputs)
        return time.perf_counter() - began

    return min(once() for _ in range(repeats))


def warm_up(context: Context, prompt_tokens: int) -> BatchSeconds:
    """Times an empty context, and leaves it empty.

    A GPU compiles its kernels for a shape of batch on first use, which no key should wait for.
    """
    seconds_for(context, 0, prompt_tokens, outputs=1, repeats=1)
    seconds = BatchSeconds.measure(context)
    context.truncate(0, 0)
    return seconds
