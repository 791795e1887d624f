"""Choosing the next token."""

import itertools
from collections.abc import Callable

import numpy as np

from lsp_llm.decoding.arrays import Scores, Tokens, softmax, top_tokens

Sampler = Callable[[Scores, Tokens], int]
FEW_TOKENS = 64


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
    steps, unseeded = itertools.count(), np.random.default_rng()

    def sample(logits: Scores, context: Tokens) -> int:
        if repeat_penalty != 1 and repeat_last_n:
            recent = context if repeat_last_n < 0 else context[-repeat_last_n:]
            logits = _penalize(logits, recent, repeat_penalty)
        if temperature == 0:
            return int(logits.argmax())
        kept = np.sort(_nucleus(logits, top_tokens(logits, top_k or len(logits)), top_p))
        step = next(steps)
        if len(kept) == 1:
            return int(kept[0])
        if seed is None:
            uniform = unseeded.random(len(kept))
        else:
            # Gumbel noise, drawn per token id, gives the same choice for one seed even when
            # rounding reorders the candidates. A walk along the cumulative distribution would not.
            uniform = _draws(np.random.SeedSequence(seed % 2**64, spawn_key=(step,)), kept)
        noise = -np.log(-np.log(1 - uniform))
        return int(kept[np.argmax(logits[kept] + temperature * noise)])

    return sample


def _draws(seed: np.random.SeedSequence, tokens: np.ndarray) -> np.ndarray:
    """The numbers at these ascending places in the seed's stream. To a few, it skips ahead."""
    random = np.random.Generator(stream := np.random.PCG64(seed))
    if len(tokens) > FEW_TOKENS:
        return random.random(int(tokens[-1]) + 1).take(tokens)
    draws, place = [], 0
    for token in tokens.tolist():
        stream.advance(token - place)
        draws.append(random.random())
        place = token + 1
    return np.array(draws)


def _penalize(logits: Scores, recent: Tokens, penalty: float) -> Scores:
    seen = list(set(recent))
    penalized = logits.copy()
    penalized[seen] = np.where(logits[seen] > 0, logits[seen] / penalty, logits[seen] * penalty)
    return penalized


def _nucleus(logits: Scores, candidates: np.ndarray, top_p: float) -> np.ndarray:
    if top_p >= 1:
        return candidates
    ranked = candidates[np.argsort(-logits[candidates])]
    enough = np.searchsorted(np.cumsum(softmax(logits[ranked])), top_p)
    return ranked[: enough + 1]
