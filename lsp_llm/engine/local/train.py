"""The job that trains an adapter. The model reads each example once, whatever the epochs."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice

from lsp_llm.decoding.adapter import Adapter
from lsp_llm.decoding.arrays import Scores, Tokens
from lsp_llm.decoding.gradient import Forecasts, Row
from lsp_llm.decoding.phrases import LONGEST, Phrase, log_total
from lsp_llm.engine.local.adapt import usable_adapter
from lsp_llm.engine.local.adapter_file import encode_adapter
from lsp_llm.engine.local.conversation import encode_conversation
from lsp_llm.engine.local.job import Job, Steps
from lsp_llm.engine.local.model import Model
from lsp_llm.engine.local.wire import Train
from lsp_llm.engine.training import Example, Trained, Training
from lsp_llm.errors import RequestError
from lsp_llm.text.strings import shared_length

MAX_TARGET_TOKENS = 250_000
PREFIX_CHARACTERS = 4000
FEWEST_TO_HOLD_OUT = 10
HOLD_OUT_EVERY = 5
MEASURED_TOKENS = 2000


@dataclass(frozen=True, eq=False)
class _Lesson:
    """An example as the model saw it: a forecast for each of its last tokens."""

    phrase: Phrase
    rows: list[Row]


@dataclass(frozen=True)
class Reading:
    base: Adapter
    forecasts: Forecasts
    lessons: list[_Lesson]


def train(job: Job, model: Model, order: Train) -> Steps[Trained]:
    """Yields the fraction done."""
    base = usable_adapter(model, order.base) or Adapter.neutral(model.weights.n_vocab)
    reading = yield from read_examples(job, model, order.training.examples, base)
    return (yield from fit(reading, order.training, model.vocabulary.pieces))


def fit(reading: Reading, request: Training, pieces: Sequence[bytes]) -> Steps[Trained]:
    """Measures an adapter that has not seen some of the examples, then makes one that has."""
    base, forecasts, lessons = reading.base, reading.forecasts, reading.lessons

    def learn(taught: Sequence[_Lesson], *, with_bias: bool) -> Steps[Adapter]:
        bias = (yield from _fit_bias(forecasts, taught, request)) if with_bias else base.bias
        return replace(base, bias=bias).remembering([lesson.phrase for lesson in taught])

    enough = len(lessons) >= FEWEST_TO_HOLD_OUT
    measured = _sample(lessons[HOLD_OUT_EVERY - 1 :: HOLD_OUT_EVERY] if enough else lessons)
    held_out = set(measured if enough else ())
    others = [lesson for lesson in lessons if lesson not in held_out]

    before = yield from _loss(forecasts, measured, base)
    trial = yield from learn(others, with_bias=True)
    after = yield from _loss(forecasts, measured, trial)
    with_bias = True
    if held_out and not request.force:
        # A step summed over much text often overshoots, and must not cost the user the phrases.
        without = yield from _loss(forecasts, measured, replace(trial, bias=base.bias))
        after, with_bias = min(after, without), after <= without

    adapter = (yield from learn(lessons, with_bias=with_bias)) if held_out else trial
    yield None
    mark = max(base.history_mark, request.history_mark)
    file = encode_adapter(replace(adapter, created_at=time.time(), history_mark=mark), pieces)
    return Trained(file, len(pieces), before, after, len(held_out), bias_left_out=not with_bias)


def encode_example(model: Model, example: Example) -> tuple[Tokens, Tokens]:
    """The context and the targets, cut to fit n_ctx."""
    encode = model.vocabulary.encode
    if isinstance(example.prompt, str):
        prefix = example.prompt[-PREFIX_CHARACTERS:]
        context, whole = encode((prefix,)), encode((prefix + example.answer,))
        # An answer that starts inside a word shares its first token with the prefix.
        if shared := shared_length(context, whole):
            context, targets = whole[:shared], whole[shared:]
        else:
            targets = tuple(model.vocabulary.reference_tokens(example.answer).tolist())
    else:
        context = encode_conversation(model, example.prompt)
        targets = tuple(model.vocabulary.reference_tokens(example.answer).tolist())
    if not context:  # The model has no token to start a text with.
        context, targets = targets[:1], targets[1:]
    targets = targets[: model.n_ctx - min(len(context), model.n_ctx // 4)]
    return context[len(targets) - model.n_ctx :], targets


def read_examples(
    job: Job, model: Model, examples: Sequence[Example], base: Adapter
) -> Steps[Reading]:
    encoded, total = [], 0
    for example in examples:
        context, targets = encode_example(model, example)
        encoded += [(context, targets)] if targets else []
        if (total := total + len(targets)) > MAX_TARGET_TOKENS:
            raise RequestError(
                f"The examples' answers have over {MAX_TARGET_TOKENS:,} tokens. "
                "Train on them in parts, or set max_examples."
            )
        yield None
    if not encoded:
        raise RequestError("The examples hold no token to learn. Give longer ones.")

    forecasts, lessons, done = Forecasts(base.bias), [], 0
    for context, targets in encoded:
        rows: list[Row] = []
        for batch in model.evaluator.read_once(job, context + targets[:-1], len(targets)):
            rows += map(forecasts.condense, batch, targets[len(rows) :])
            yield (done + len(rows)) / total
        done += len(rows)
        lessons.append(_Lesson(Phrase(context[-LONGEST:], targets), rows))
    return Reading(base, forecasts, lessons)


def _sample(lessons: Sequence[_Lesson]) -> Sequence[_Lesson]:
    """The newest ones, as many as it takes to tell a gain from a loss."""
    newest = lessons[::-1]
    sizes = accumulate(len(lesson.rows) for lesson in newest)
    return newest[: 1 + sum(size < MEASURED_TOKENS for size in sizes)]


def _fit_bias(forecasts: Forecasts, lessons: Sequence[_Lesson], request: Training) -> Steps[Scores]:
    epochs = forecasts.descend(
        [row for lesson in lessons for row in lesson.rows],
        learning_rate=request.learning_rate,
        topk_updates=request.topk_updates,
        bias_cap=request.bias_cap,
    )
    for _ in islice(epochs, request.epochs - 1):
        yield None
    return next(epochs)


def _loss(forecasts: Forecasts, lessons: Sequence[_Lesson], adapter: Adapter) -> Steps[float]:
    """In nats per token."""
    rows = [row for lesson in lessons for row in lesson.rows]
    expanded, total = forecasts.expand(rows), 0.0
    for lesson in lessons:
        context = lesson.phrase.before
        for target in lesson.phrase.tokens:
            logits = adapter.apply(next(expanded), context)
            total += log_total(logits) - float(logits[target])
            context = (*context, target)[-LONGEST:]
            yield None
    return total / len(rows)
