"""The arrays that decoding works on."""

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


def likeliest(weights: NDArray[np.floating], count: int) -> list[int]:
    """The indices of the largest weights, the largest first."""
    left, found = weights.copy(), []
    for _ in range(min(count, len(left))):
        found.append(best := int(left.argmax()))
        left[best] = -np.inf
    return found
