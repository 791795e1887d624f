"""The job that continues a prompt."""

import time
from dataclasses import asdict, replace

import numpy as np

from lsp_llm.daemon.job import Job, Steps
from lsp_llm.daemon.jobs.conversation import (
    MAX_CHARACTERS_PER_TOKEN,
    fit_conversation,
    remember_answer,
)
from lsp_llm.daemon.llama.model import Model
from lsp_llm.decoding.arrays import Tokens
from lsp_llm.decoding.sampling import make_sampler
from lsp_llm.decoding.speculation import LONGEST_DRAFT, Drafter
from lsp_llm.decoding.text import StopFilter, utf8_decoder
from lsp_llm.engine.protocol import Conversation, Generated, Generation, Prompt
from lsp_llm.engine.reasoning import MARKS, open_thinking
from lsp_llm.errors import RequestError

QUICKLY_COUNTED_TOKENS = 8192
DRAFT_BETWEEN_KEYS = 3
"""While the user types, a longer batch would be aborted again and again."""


def generate(job: Job, model: Model, request: Generation) -> Steps[Generated]:
    """The job that writes an answer. It yields the text in pieces."""
    if not isinstance(request.prompt, Conversation):
        _refuse_a_huge_prompt(request.prompt, model.n_ctx)
        tokens = model.vocabulary.encode(request.prompt)
        return (yield from _continue(job, model, request, tokens, written=[]))
    answer_room = request.max_tokens or max(
        min(request.default_max_tokens, model.n_ctx // 4), request.min_tokens
    )
    prompt = yield from fit_conversation(model, request.prompt.messages, model.n_ctx - answer_room)
    written: list[int] = []
    remember_answer(model, prompt, written)
    # The reader must know that what follows is thinking.
    if opener := open_thinking(prompt.text):
        opener += "\n"
        yield opener
    request = replace(request, stop=request.stop + prompt.stop)
    answer = yield from _continue(job, model, request, prompt.tokens, written)
    return replace(answer, text=opener + answer.text, dropped_messages=prompt.dropped_messages)


def _continue(
    job: Job, model: Model, request: Generation, tokens: Tokens, written: list[int]
) -> Steps[Generated]:
    """Appends each new token to `written`."""
    limit = _token_limit(request, len(tokens), model.n_ctx)
    job.prompt_tokens = len(tokens)
    rows = [(yield from model.evaluator.opening_logits(job, tokens))]
    job.start_decoding()

    sample = make_sampler(**asdict(request.sampling))
    utf8, stops = utf8_decoder(), StopFilter(request.stop)
    drafter = Drafter(model.batch_costs, tokens)
    draft: Tokens = ()
    ends = np.array(list(model.ends), dtype=np.intp)
    text, sent, due, ended = "", 0, 0.0, False
    while job.decoded_tokens < limit and not stops.stopped:
        if not rows:
            most = min(_longest_draft(job, model), limit - job.decoded_tokens - 1)
            draft = drafter.draft(most, ends=model.ends.__contains__)
            rows = yield from model.evaluator.logits(job, tokens + draft, 1 + len(draft))
        logits = job.adapted(rows[0], tokens)
        if job.decoded_tokens < request.min_tokens:
            logits = logits if logits.flags.writeable else logits.copy()
            logits[ends] = -np.inf
        token = sample(logits, tokens)
        if ended := token in model.ends:
            break
        # The further rows hold only for as long as the text is the draft's.
        rows, draft = (rows[1:], draft[1:]) if draft[:1] == (token,) else ([], ())
        drafter.follow(token)
        tokens += (token,)
        written.append(token)
        job.decoded_tokens += 1
        text += stops.feed(utf8.decode(_piece(model, token)))
        piece = "" if rows or time.monotonic() < due else text[sent:]
        if piece:
            sent, due = len(text), time.monotonic() + model.seconds_between_pieces
        yield piece or None
    text += stops.flush()
    yield text[sent:] or None
    stopped = ended or stops.stopped
    return Generated(text, "stop" if stopped else "length", job.usage(), job.timings())


def _longest_draft(job: Job, model: Model) -> int:
    if not model.evaluator.can_drop_tail:
        return 0
    return DRAFT_BETWEEN_KEYS if job.user_is_typing() else LONGEST_DRAFT


def _piece(model: Model, token: int) -> bytes:
    """Control tokens have no text, except those that set thinking apart."""
    if piece := model.vocabulary.pieces[token]:
        return piece
    spelling = model.weights.spelling(token)
    return spelling.encode() if spelling in MARKS else b""


def _refuse_a_huge_prompt(prompt: Prompt, n_ctx: int) -> None:
    """Counting its tokens would keep every window waiting."""
    most = MAX_CHARACTERS_PER_TOKEN * max(n_ctx, QUICKLY_COUNTED_TOKENS)
    if sum(len(part) for part in prompt if isinstance(part, str)) > most:
        raise RequestError(
            f"The prompt has over {most:,} characters, far more than n_ctx {n_ctx} holds. "
            "Shorten the prompt or raise n_ctx."
        )


def _token_limit(request: Generation, prompt_tokens: int, n_ctx: int) -> int:
    room = n_ctx - prompt_tokens
    if not prompt_tokens:
        raise RequestError("The prompt is empty. Give the model some text to continue.")
    if request.max_tokens is not None and request.max_tokens > room:
        raise RequestError(
            f"The prompt's {prompt_tokens} tokens plus max_tokens {request.max_tokens} exceed "
            f"n_ctx {n_ctx}. Shorten the prompt, lower max_tokens or raise n_ctx."
        )
    if room < max(request.min_tokens, 1):
        raise RequestError(
            f"The prompt's {prompt_tokens} tokens leave no room for an answer in n_ctx {n_ctx}. "
            "Shorten the prompt or raise n_ctx."
        )
    if request.max_tokens is not None:
        return request.max_tokens
    return min(max(request.default_max_tokens, request.min_tokens), room)
