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
