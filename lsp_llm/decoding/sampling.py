"""Choosing the next token."""

from collections.abc import Callable

import numpy as np

from lsp_llm.decoding.arrays import Scores, Tokens, softmax

Sampler = Callable[[Scores, Tokens], int]


def make_sampler(
    *,
    temperature: float,
    top_k: int,
    top_p: float,
    repeat_penalty: float,
    repeat_last_n: int,
    seed: int | None,
) -> Sampler:
    """The function that chooses each token of one generation.

    A `top_k` of 0 keeps every token; a negative `repeat_last_n` looks at the whole context.
    """
    entropy = np.random.SeedSequence(None if seed is None else seed % 2**64)

    def sample(logits: Scores, context: Tokens) -> int:
        if repeat_penalty != 1 and repeat_last_n:
            recent = context if repeat_last_n < 0 else context[-repeat_last_n:]
            logits = _penalize(logits, recent, repeat_penalty)
        if temperature == 0:
            return int(logits.argmax())
        kept = _nucleus(logits, _top(logits, top_k), top_p)
        # Gumbel noise, drawn per token id, gives the same choice for one seed even when rounding
        # reorders the candidates. A walk along the cumulative distribution would not.
        uniform = np.random.default_rng(entropy.spawn(1)[0]).random(kept.max() + 1)[kept]
        noise = -np.log(-np.log(1 - uniform))
        return int(kept[np.argmax(logits[kept] + temperature * noise)])

    return sample


def _penalize(logits: Scores, recent: Tokens, penalty: float) -> Scores:
    seen = list(set(recent))
    penalized = logits.copy()
    penalized[seen] = np.where(logits[seen] > 0, logits[seen] / penalty, logits[seen] * penalty)
    return penalized


def _top(logits: Scores, k: int) -> np.ndarray:
    if 0 < k < len(logits):
        return np.argpartition(logits, -k)[-k:]
    return np.arange(len(logits))


def _nucleus(logits: Scores, candidates: np.ndarray, top_p: float) -> np.ndarray:
    if top_p >= 1:
        return candidates
    ranked = candidates[np.argsort(-logits[candidates])]
    enough = np.searchsorted(np.cumsum(softmax(logits[ranked])), top_p)
    return ranked[: enough + 1]
