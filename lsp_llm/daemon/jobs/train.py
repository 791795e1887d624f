"""The job that trains an adapter. The model reads each example once, whatever the epochs."""

from collections.abc import Sequence

from lsp_llm.daemon.job import Job, Steps
from lsp_llm.daemon.jobs.adapt import usable_adapter
from lsp_llm.daemon.jobs.conversation import encode_conversation
from lsp_llm.daemon.llama.model import Model
from lsp_llm.decoding.arrays import Scores, Tokens
from lsp_llm.engine.local.wire import Train
from lsp_llm.engine.protocol import Message
from lsp_llm.errors import RequestError
from lsp_llm.learning.adapter import Adapter
from lsp_llm.learning.fitting import Lesson, Rehearsal, fit
from lsp_llm.learning.gradient import Row, TokenDistributions
from lsp_llm.learning.phrases import LONGEST, Phrase
from lsp_llm.learning.training import Question, Trained, TrainingExample
from lsp_llm.text.strings import shared_length

MAX_TARGET_TOKENS = 250_000
PREFIX_CHARACTERS = 4000


def train(job: Job, model: Model, order: Train) -> Steps[Trained]:
    """The job that fits an adapter. It yields the fraction done."""
    active = yield from usable_adapter(model, order.base)
    base = active or Adapter.neutral(model.weights.n_vocab)
    reading = yield from read_examples(job, model, order.training.examples, base)
    return (yield from fit(reading, order.training, model.vocabulary.pieces))


def encode_example(model: Model, example: TrainingExample) -> tuple[Tokens, Tokens]:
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
        context = encode_conversation(model, _messages(example.prompt))
        targets = tuple(model.vocabulary.reference_tokens(example.answer).tolist())
    if not context:  # The model has no token to start a text with.
        context, targets = targets[:1], targets[1:]
    targets = targets[: model.n_ctx - min(len(context), model.n_ctx // 4)]
    return context[len(targets) - model.n_ctx :], targets


def _open_ended(model: Model, last: int, logits: Scores) -> int:
    """The token to learn as an example's last.

    An example that ends with a line break does not say which blanks follow, though they are often
    part of the same token. So it leaves that choice to the model.
    """
    pieces = model.vocabulary.pieces
    if not (piece := pieces[last]).endswith(b"\n"):
        return last
    longer: list[int] = model.vocabulary.index.starting_with(piece).tolist()
    alike = (token for token in longer if pieces[token].rstrip() == piece.rstrip())
    return max(alike, key=lambda token: float(logits[token]))


def _messages(question: Question) -> tuple[Message, ...]:
    system = [Message("system", question.system)] if question.system else []
    return *system, Message("user", question.user)


def read_examples(
    job: Job, model: Model, examples: Sequence[TrainingExample], base: Adapter
) -> Steps[Rehearsal]:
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

    distributions, lessons, done = TokenDistributions(base.bias), [], 0
    for context, targets in encoded:
        rows: list[Row] = []
        for batch in model.evaluator.read_once(job, context + targets[:-1], len(targets)):
            if len(rows) + len(batch) == len(targets):
                targets = (*targets[:-1], _open_ended(model, targets[-1], batch[-1]))
            rows += map(distributions.condense, batch, targets[len(rows) :])
            yield (done + len(rows)) / total
        done += len(rows)
        lessons.append(Lesson(Phrase(context[-LONGEST:], targets), rows))
    return Rehearsal(base, distributions, lessons)
