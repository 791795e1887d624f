"""Training the global bias from one reading of the examples.

A row of logits is too large to keep for every token. So each keeps its likely tokens and its
target exactly, and all share one shape for the unlikely rest. The first epoch's gradient over all
rows is then exact, and later ones are very close.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lsp_llm.decoding.arrays import Scores, TokenArray, softmax

LIKELY = 0.004
_TINY = 1e-30


@dataclass(frozen=True, slots=True)
class Row:
    """The model's distribution for one token. The target comes first."""

    tokens: TokenArray
    probabilities: Scores
    rest: float


class TokenDistributions:
    """Condenses rows of logits, as they are under the bias that training starts from."""

    def __init__(self, bias: Scores) -> None:
        self._bias = bias
        self._rests = np.full(len(bias), _TINY)

    def condense(self, logits: Scores, target: int) -> Row:
        probabilities = softmax(logits + self._bias)
        likely = np.flatnonzero(probabilities > LIKELY)
        tokens = np.append(target, likely[likely != target]).astype(np.int32)
        kept = probabilities[tokens]
        probabilities[tokens] = 0
        self._rests += probabilities
        return Row(tokens, kept, float(probabilities.sum()))

    def expand(self, rows: Sequence[Row]) -> Iterator[Scores]:
        """The model's own logits again, as nearly as the rows know them."""
        shape = self._rests / self._rests.sum()
        unlikely = (np.log(shape) - self._bias).astype(np.float32)
        for row in rows:
            room = max(1 - shape[row.tokens].sum(), 1e-9)
            logits = unlikely + np.float32(np.log(row.rest / room + _TINY))
            logits[row.tokens] = np.log(row.probabilities + _TINY) - self._bias[row.tokens]
            yield logits

    def descend(
        self, rows: Sequence[Row], *, learning_rate: float, topk_updates: int, bias_cap: float
    ) -> Iterator[Scores]:
        """The bias after each epoch, without end."""
        vocab, shape = len(self._bias), self._rests / self._rests.sum()
        tokens = np.concatenate([row.tokens for row in rows])
        probabilities = np.concatenate([row.probabilities for row in rows])
        owners = np.repeat(np.arange(len(rows)), [len(row.tokens) for row in rows])
        rests = np.array([row.rest for row in rows])
        targets = np.bincount([row.tokens[0] for row in rows], minlength=vocab)

        bias = self._bias.astype(np.float64)
        while True:
            change = bias - self._bias
            factors = np.exp(change - change.max())
            weights = probabilities * factors[tokens]
            totals = np.bincount(owners, weights) + rests * (shape @ factors) + _TINY**8
            gradient = np.bincount(tokens, weights / totals[owners], vocab) - targets
            gradient += shape * factors * (rests / totals).sum()

            count = min(topk_updates or vocab, vocab)
            chosen = np.argpartition(np.abs(gradient), -count)[-count:]
            stepped = bias[chosen] - learning_rate * gradient[chosen]
            bias[chosen] = stepped.clip(-bias_cap, bias_cap)
            yield bias.astype(np.float32)
