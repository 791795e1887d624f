"""The arrays that decoding works on."""

import math

import numpy as np
from numpy.typing import NDArray

Tokens = tuple[int, ...]
TokenArray = NDArray[np.int32]
Scores = NDArray[np.float32]
"""One number for each token of the vocabulary: logits or probabilities."""
COMMON_TOKENS = 8192
"""Vocabularies begin with their most frequent tokens."""


def softmax(logits: Scores) -> Scores:
    weights: Scores = np.exp(logits - logits.max())
    weights /= weights.sum()
    return weights


def top_tokens(logits: Scores, count: int) -> NDArray[np.intp]:
    """The `count` tokens with the largest logits, in no order.

    Only those are ranked that reach the top of the common ones, which saves most of the time.
    """
    if count >= len(logits):
        return np.arange(len(logits))
    common = max(count, min(math.isqrt(count * len(logits)), COMMON_TOKENS))
    least = np.partition(logits[:common], -count)[-count]
    contenders = np.flatnonzero(logits >= least)
    return contenders[np.argpartition(logits[contenders], -count)[-count:]]


def likeliest(weights: NDArray[np.floating], count: int) -> list[int]:
    """The indices of the largest weights, the largest first."""
    left, found = weights.copy(), []
    for _ in range(min(count, len(left))):
        found.append(best := int(left.argmax()))
        left[best] = -np.inf
    return found
