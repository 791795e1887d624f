"""What followed the same tokens elsewhere, as a bias on the model and as a draft for it."""

from collections.abc import Iterator, Sequence

import numpy as np

from lsp_llm.decoding.arrays import Scores, TokenArray, Tokens

# The most probability that matches of 0, 1, 2... preceding tokens may take from shorter ones.
WEIGHTS = (0.01, 0.05, 0.12, 0.12, 0.12, 0.12, 0.12)
DRAFT_AFTER = 4
DRAFT_LENGTH = 3
_BREAK = np.array([-1] * len(WEIGHTS), dtype=np.int32)


class Corpus:
    """Searched directly: at this size a scan is quicker than building a table would be."""

    def __init__(self, texts: Sequence[TokenArray]) -> None:
        self._tokens = np.concatenate([_BREAK, *(part for t in texts for part in (t, _BREAK))])
        self._everywhere = np.flatnonzero(self._tokens >= 0)

    def _matches(self, context: Tokens) -> Iterator[np.ndarray]:
        """The places that follow the last 0, 1, 2... tokens of the context, while there are any."""
        places = self._everywhere
        for length in range(min(len(WEIGHTS), len(context) + 1)):
            if length:
                places = places[self._tokens[places - length] == context[-length]]
            if not len(places):
                return
            yield places

    def mix(self, probabilities: Scores, context: Tokens) -> Scores:
        mixed = probabilities.copy()
        for weight, places in zip(WEIGHTS, self._matches(context), strict=False):
            followers, counts = np.unique(self._tokens[places], return_counts=True)
            share = weight * len(places) / (len(places) + len(followers))
            mixed *= 1 - share
            mixed[followers] += share * counts / len(places)
        return mixed

    def draft(self, context: Tokens) -> Tokens:
        """The next tokens, as far as every long match agrees on them."""
        matches = list(self._matches(context))
        drafted: list[int] = []
        while len(matches) > DRAFT_AFTER and len(drafted) < DRAFT_LENGTH:
            followers = self._tokens[matches[-1] + len(drafted)]
            if followers[0] < 0 or (followers != followers[0]).any():
                break
            drafted.append(int(followers[0]))
        return tuple(drafted)
