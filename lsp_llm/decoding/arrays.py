"""The arrays that decoding works on."""

import math

import numpy as np
from numpy.typing import NDArray

Tokens = tuple[int, ...]
TokenArray = NDArray[np.int32]
Scores = NDArray[np.float32]
"""One number for each token of the vocabulary: logits or probabilities."""


def softmax(logits: Scores) -> Scores:
    weights: Scores = np.exp(logits - logits.max())
    weights /= weights.sum()
    return weights


def top_tokens(logits: Scores, count: int) -> NDArray[np.intp]:
    """The `count` tokens with the largest logits, in no order.

    Laid out as a table, they all lie in the `count` columns with the highest peaks. Peaks are many
    times quicker to find than ranks.
    """
    if count >= len(logits):
        return np.arange(len(logits))
    rows = math.isqrt(len(logits) // count)
    width = len(logits) // rows
    peaks = logits[: rows * width].reshape(rows, width).max(axis=0)
    columns = peaks.argpartition(-count)[-count:]
    in_columns = np.add.outer(np.arange(0, rows * width, width), columns).ravel()
    contenders = np.concatenate([in_columns, np.arange(rows * width, len(logits))])
    top: NDArray[np.intp] = contenders[logits.take(contenders).argpartition(-count)[-count:]]
    return top


def likeliest(weights: NDArray[np.floating], count: int) -> list[int]:
    """The indices of the largest weights, the largest first."""
    left, found = weights.copy(), []
    for _ in range(min(count, len(left))):
        found.append(best := int(left.argmax()))
        left[best] = -np.inf
    return found
