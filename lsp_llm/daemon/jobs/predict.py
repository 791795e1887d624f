"""The job that guesses what the user will type next.

It walks the likeliest path from the typed text. The evaluator keeps the logits along the way, so
walking a known path again, after a key that was foreseen or a backspace, runs no model.
"""

from dataclasses import replace

from lsp_llm.daemon.job import Job, Steps
from lsp_llm.daemon.jobs.walk import Walk
from lsp_llm.daemon.llama.model import Model
from lsp_llm.decoding.arrays import Tokens
from lsp_llm.decoding.constraint import NameConstraint
from lsp_llm.decoding.healing import MOST_TOKENS_TAKEN_BACK
from lsp_llm.decoding.ngram import Corpus
from lsp_llm.decoding.text import utf8_decoder
from lsp_llm.engine.protocol import Anchor, Glued, Guess, Prediction

ROOM_TO_ANSWER = 256
REFERENCE_CHARACTERS_A_STEP = 8000


def predict(job: Job, model: Model, request: Prediction) -> Steps[None]:
    """The job that foresees the text at a cursor. It yields guesses."""
    anchor, typed = request.anchor, request.typed
    while len(tokens := _encode(model, anchor, typed)) > _prompt_budget(model):
        anchor, typed = _shrink(anchor, typed)
    job.prompt_tokens = len(tokens)
    if not tokens:
        return
    if not model.evaluator.can_drop_tail:
        fixed = _encode(model, anchor, "")[: -2 * MOST_TOKENS_TAKEN_BACK]
        yield from model.evaluator.checkpoint(job, fixed)

    corpus = yield from _read_references(model, request.references)
    names = request.name_endings
    constraint = NameConstraint(model.vocabulary.index, tokens, names) if names else None
    walk = Walk(job, model, corpus, constraint)
    if not (step := (yield from walk.first_step(tokens))):
        return
    job.start_decoding()
    if request.branch:
        forks = yield from walk.forks(step)
        if len(forks) < request.branch:
            return
        step = forks[request.branch - 1]

    utf8, unsaid, overall = utf8_decoder(), 1.0, 1.0
    while job.decoded_tokens < request.max_tokens and len(step.tokens) <= model.n_ctx:
        if job.decoded_tokens:
            step = yield from walk.next_step(
                step.tokens, request.max_tokens - job.decoded_tokens - 1
            )
        job.decoded_tokens += 1
        unsaid *= step.probability
        overall *= step.probability
        if walk.is_end(step):
            yield Guess("", unsaid)
            return
        if text := utf8.decode(step.piece):
            yield Guess(text, unsaid, overall >= request.min_probability and walk.knows(step))
            unsaid = 1.0
        if overall < request.min_probability:
            return


def _prompt_budget(model: Model) -> int:
    return model.n_ctx - min(ROOM_TO_ANSWER, model.n_ctx // 4)


def _encode(model: Model, anchor: Anchor, typed: str) -> Tokens:
    # Tokenizers hand the last blank before a word to that word, which is yet to be typed.
    blank = typed[-1:] if typed[-1:].isspace() else ""
    prompt = model.layout.arrange(anchor, typed.removesuffix(blank))
    return model.vocabulary.encode((*prompt, Glued(blank)))


def _shrink(anchor: Anchor, typed: str) -> tuple[Anchor, str]:
    """Drops the least useful context. The steps are coarse, so that keys rarely change the cut."""
    if anchor.excerpts:
        return replace(anchor, excerpts=anchor.excerpts[1:]), typed
    if 2 * len(anchor.suffix) > len(anchor.prefix):
        return replace(anchor, suffix=anchor.suffix[: len(anchor.suffix) // 2]), typed
    if anchor.prefix:
        return replace(anchor, prefix=anchor.prefix[len(anchor.prefix) // 4 + 1 :]), typed
    if anchor.path or anchor.project:
        return replace(anchor, path="", project=""), typed
    return anchor, typed[len(typed) // 4 + 1 :]


def _read_references(model: Model, references: tuple[str, ...]) -> Steps[Corpus]:
    texts, unbroken = [], 0
    for text in references:
        texts.append(model.vocabulary.reference_tokens(text))
        if (unbroken := unbroken + len(text)) >= REFERENCE_CHARACTERS_A_STEP:
            unbroken = 0
            yield None
    return Corpus(texts)
