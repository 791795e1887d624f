"""Token healing: the cursor is usually in the middle of what the model knows as one token.

So the last typed tokens are taken back, and only tokens that agree with their text may follow.
"""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from lsp_llm.decoding.arrays import TokenArray, Tokens, likeliest
from lsp_llm.decoding.distribution import Distribution

MOST_TOKENS_TAKEN_BACK = 4
CHOICES = 4
NEGLIGIBLE = 0.1
"""A later boundary is not worth a run of the model if it can add only this share of probability."""
ROUNDING = 0.01
RULED_OUT_SHARE = 0.1
"""Of the probability of tokens that are not allowed, this much still counts against the others.

A model that wanted something else altogether knows little about which of them is right.
"""


class PieceIndex:
    """Finds the tokens that begin with some bytes."""

    def __init__(self, pieces: Sequence[bytes]) -> None:
        self.pieces = pieces
        order = sorted(range(len(pieces)), key=pieces.__getitem__)
        self._sorted = [pieces[token] for token in order]
        self._tokens = np.array(order, dtype=np.int32)
        self._ranks = np.argsort(self._tokens).astype(np.int32)

    def starting_with(self, text: bytes) -> TokenArray:
        start, end = self._range(text)
        return self._tokens[start:end]

    def token_of(self, text: bytes) -> int | None:
        at = bisect_left(self._sorted, text)
        return int(self._tokens[at]) if self._sorted[at : at + 1] == [text] else None

    def contenders(self, text: bytes, distribution: Distribution) -> TokenArray:
        """The same, without the unlisted ones if they are many and make no difference.

        Half of a vocabulary starts with a space.
        """
        start, end = self._range(text)
        if end - start > len(distribution.tokens):
            ranks = self._ranks[distribution.tokens]
            inside = (start <= ranks) & (ranks < end)
            if distribution.unlisted_share < ROUNDING * distribution.probabilities[inside].sum():
                return distribution.tokens[inside]
        return self._tokens[start:end]

    def _range(self, text: bytes) -> tuple[int, int]:
        start = bisect_left(self._sorted, text)
        end = bisect_left(self._sorted, True, start, key=lambda piece: not piece.startswith(text))
        return start, end


class Healing:
    """Weighs each recent token boundary from which one token can reach the cursor or pass it."""

    def __init__(self, index: PieceIndex, tokens: Tokens) -> None:
        self._index = index
        self._tokens = tokens
        self._first = self._position = self._earliest_boundary()
        self._reach = 1.0  # The probability of the typed tokens up to the position.
        self._total = 0.0
        self._best: list[tuple[float, int, int]] = []  # Weight, position, token.

    def next_position(self) -> int | None:
        """After how many tokens `weigh` wants the next probabilities; None when it has enough."""
        more = self._position < len(self._tokens) and self._reach > NEGLIGIBLE * self._total
        return self._position if more or self._position == self._first else None

    def weigh(self, distribution: Distribution, allowed: TokenArray | None = None) -> None:
        """With `allowed`, only those of the tokens that agree with the text are chosen from."""
        position = self._position
        candidates = self._index.contenders(self._typed(position), distribution)
        if allowed is not None:
            ruled_out = distribution.of_each(candidates).sum() - distribution.of_each(allowed).sum()
            self._total += RULED_OUT_SHARE * max(float(ruled_out), 0) * self._reach
            candidates = allowed
        if len(candidates):
            weights = distribution.of_each(candidates) * self._reach
            best = likeliest(weights, CHOICES)
            self._best += ((float(weights[n]), position, int(candidates[n])) for n in best)
            self._total += float(weights.sum())
        if position < len(self._tokens):
            self._reach *= distribution.of(self._tokens[position])
        self._position += 1

    def results(self) -> list[tuple[Tokens, bytes, float]]:
        """The likeliest first: tokens, what they add to the typed text, and their probability."""
        return [
            (
                (*self._tokens[:position], token),
                self._index.pieces[token][len(self._typed(position)) :],
                weight / (self._total or 1),
            )
            for weight, position, token in sorted(self._best, reverse=True)[:CHOICES]
        ]

    def _typed(self, position: int) -> bytes:
        return b"".join(self._index.pieces[token] for token in self._tokens[position:])

    def _earliest_boundary(self) -> int:
        earliest = len(self._tokens)
        for position in range(len(self._tokens) - 1, 0, -1)[:MOST_TOKENS_TAKEN_BACK]:
            if not self._index.pieces[self._tokens[position]]:
                break  # A control token is not typed text.
            if len(self._index.starting_with(self._typed(position))):
                earliest = position
        return earliest
