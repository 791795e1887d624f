"""Making an adapter from the model's reading of the examples, and measuring whether it helps."""

import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from typing import TypeVar

from lsp_llm.decoding.arrays import Scores
from lsp_llm.learning.adapter import Adapter
from lsp_llm.learning.adapter_file import encode_adapter
from lsp_llm.learning.gradient import Row, TokenDistributions
from lsp_llm.learning.phrases import LONGEST, Phrase, log_total
from lsp_llm.learning.training import Trained, Training

FEWEST_TO_HOLD_OUT = 10
HOLD_OUT_EVERY = 5
MEASURED_TOKENS = 2000

_Result = TypeVar("_Result")
_Pausing = Generator[None, None, _Result]
"""Work that yields often, so that whoever runs it can make way for a key."""


@dataclass(frozen=True, eq=False)
class Lesson:
    """An example as the model saw it: a distribution for each of its last tokens."""

    phrase: Phrase
    rows: list[Row]


@dataclass(frozen=True)
class Rehearsal:
    """All that fitting needs from the model: its predictions for the examples."""

    base: Adapter
    distributions: TokenDistributions
    lessons: list[Lesson]


def fit(reading: Rehearsal, request: Training, pieces: Sequence[bytes]) -> _Pausing[Trained]:
    """Measures an adapter that has not seen some of the examples, then makes one that has."""
    base, distributions, lessons = reading.base, reading.distributions, reading.lessons

    def learn(taught: Sequence[Lesson], *, with_bias: bool) -> _Pausing[Adapter]:
        bias = (yield from _fit_bias(distributions, taught, request)) if with_bias else base.bias
        return replace(base, bias=bias).remembering([lesson.phrase for lesson in taught])

    enough = len(lessons) >= FEWEST_TO_HOLD_OUT
    measured = _sample(lessons[HOLD_OUT_EVERY - 1 :: HOLD_OUT_EVERY] if enough else lessons)
    held_out = set(measured if enough else ())
    others = [lesson for lesson in lessons if lesson not in held_out]

    before = yield from _loss(distributions, measured, base)
    trial = yield from learn(others, with_bias=True)
    after = yield from _loss(distributions, measured, trial)
    with_bias = True
    if held_out and not request.force:
        # A step summed over much text often overshoots, and must not cost the user the phrases.
        without = yield from _loss(distributions, measured, replace(trial, bias=base.bias))
        after, with_bias = min(after, without), after <= without

    adapter = (yield from learn(lessons, with_bias=with_bias)) if held_out else trial
    yield None
    mark = max(base.history_mark, request.history_mark)
    file = encode_adapter(replace(adapter, created_at=time.time(), history_mark=mark), pieces)
    return Trained(file, len(pieces), before, after, len(held_out), bias_left_out=not with_bias)


def _sample(lessons: Sequence[Lesson]) -> Sequence[Lesson]:
    """The newest ones, as many as it takes to tell a gain from a loss."""
    newest = lessons[::-1]
    sizes = accumulate(len(lesson.rows) for lesson in newest)
    return newest[: 1 + sum(size < MEASURED_TOKENS for size in sizes)]


def _fit_bias(
    distributions: TokenDistributions, lessons: Sequence[Lesson], request: Training
) -> _Pausing[Scores]:
    epochs = distributions.descend(
        [row for lesson in lessons for row in lesson.rows],
        learning_rate=request.learning_rate,
        topk_updates=request.topk_updates,
        bias_cap=request.bias_cap,
    )
    for _ in islice(epochs, request.epochs - 1):
        yield None
    return next(epochs)


def _loss(
    distributions: TokenDistributions, lessons: Sequence[Lesson], adapter: Adapter
) -> _Pausing[float]:
    """In nats per token."""
    rows = [row for lesson in lessons for row in lesson.rows]
    expanded, total = distributions.expand(rows), 0.0
    for lesson in lessons:
        context = lesson.phrase.before
        for target in lesson.phrase.tokens:
            logits = adapter.apply(next(expanded), context)
            total += log_total(logits) - float(logits[target])
            context = (*context, target)[-LONGEST:]
            yield None
    return total / len(rows)
