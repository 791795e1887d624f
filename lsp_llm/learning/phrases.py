"""A bias keyed by the preceding tokens: what the user wrote after them before.

For each length of context that the user's text shares, the tokens that followed it there are
raised in two ways. A *boost* multiplies their odds, which settles a choice between tokens that the
model finds plausible. A *share* of all probability goes to them outright, which brings up a name
that the model would never guess. The share grows with how often and how alone they followed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lsp_llm.decoding.arrays import Scores, TokenArray, Tokens

LONGEST = 6
HABIT = 20
"""More occurrences than this are no more evidence."""
# By length of context, from 1. Fitted for the least loss on the tuning projects of the typing
# replay, with their own histories and each other's. The doubts for short contexts were then
# lowered, so that a habit prevails after two tokens.
BOOSTS = (0.3, 0.55, 0.4, 0.4, 0.45, 0.1)
DOUBTS = (2000, 400, 200, 130, 50, 13)
"""The evidence at which the followers' share equals the model's."""
_PADDING = (-1,) * LONGEST


@dataclass(frozen=True)
class Phrase:
    """Tokens that the user wrote, with those that came before them."""

    before: Tokens
    """Context only: nothing is learned about these tokens themselves."""
    tokens: Tokens


class Phrases:
    """Every written token with the tokens before it, sorted so that a context is one range."""

    def __init__(self, phrases: Sequence[Phrase]) -> None:
        self.phrases = tuple(phrases)
        text: list[int] = []
        places: list[int] = []
        for phrase in phrases:
            text += _PADDING + phrase.before
            places += range(len(text), len(text) + len(phrase.tokens))
            text += phrase.tokens
        back = np.arange(LONGEST + 1)[:, None]
        grams = np.array(text, dtype=np.int32)[np.array(places, dtype=np.intp) - back]
        self._grams = np.ascontiguousarray(grams[:, np.lexsort(grams[:0:-1])])

    def followers(self, context: Tokens) -> Iterator[TokenArray]:
        """What came after the last 1, 2, 3... tokens of the context, while anything did."""
        grams = self._grams
        for length in range(1, min(LONGEST, len(context)) + 1):
            token = np.int32(context[-length])
            column = grams[length]
            grams = grams[:, column.searchsorted(token) : column.searchsorted(token, "right")]
            if not grams.size:
                return
            yield grams[0]

    def raise_followers(self, logits: Scores, context: Tokens) -> None:
        matches = [np.unique(each, return_counts=True) for each in self.followers(context)]
        if not matches:
            return
        tokens, _ = matches[0]  # The followers of a longer context are among these.
        boosts, shares = np.zeros((2, len(tokens)))
        for (followers, counts), boost, doubt in zip(matches, BOOSTS, DOUBTS, strict=False):
            places, seen = tokens.searchsorted(followers), int(counts.sum())
            evidence = (min(seen, HABIT) / len(followers)) ** 2
            boosts[places] += boost * np.sqrt(counts / seen)
            shares[places] += evidence / doubt / seen * counts
        logits[tokens] += boosts
        logits[tokens] = np.logaddexp(logits[tokens], log_total(logits) + np.log(shares))


def log_total(logits: Scores) -> float:
    top = logits.max()
    shifted = logits - top
    return float(top + np.log(np.exp(shifted, out=shifted).sum()))
