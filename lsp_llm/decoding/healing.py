"""Token healing: the cursor is usually in the middle of what the model knows as one token.

So the last typed tokens are taken back, and only tokens that agree with their text may follow.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lsp_llm.decoding.arrays import Scores, TokenArray, Tokens

MOST_TOKENS_TAKEN_BACK = 4


@dataclass(frozen=True)
class Opening:
    """A token boundary from which one token can reach the cursor or pass it."""

    position: int
    typed: bytes
    candidates: TokenArray


@dataclass(frozen=True)
class Healed:
    opening: Opening
    token: int
    probability: float
    """Given that the text agrees with what was typed."""


class PieceIndex:
    def __init__(self, pieces: Sequence[bytes]) -> None:
        self._pieces = pieces
        order = sorted(range(len(pieces)), key=pieces.__getitem__)
        self._sorted = [pieces[token] for token in order]
        self._tokens = np.array(order, dtype=np.int32)

    def starting_with(self, text: bytes) -> TokenArray:
        start = bisect_left(self._sorted, text)
        end = bisect_left(self._sorted, True, start, key=lambda piece: not piece.startswith(text))
        return self._tokens[start:end]

    def openings(self, tokens: Tokens) -> list[Opening]:
        """Earliest first. Empty if the prompt ends in a control token, which has no text."""
        found = []
        typed = b""
        for position in range(len(tokens) - 1, 0, -1)[:MOST_TOKENS_TAKEN_BACK]:
            if not (piece := self._pieces[tokens[position]]):
                break
            typed = piece + typed
            if len(candidates := self.starting_with(typed)):
                found.append(Opening(position, typed, candidates))
        return found[::-1]


def heal(tokens: Tokens, openings: Sequence[Opening], distributions: Sequence[Scores]) -> Healed:
    """The likeliest token over all openings.

    `distributions` has a row for each position from the first opening to the last token.
    """
    first = openings[0].position
    steps = [float(row[token]) for row, token in zip(distributions, tokens[first:], strict=True)]
    weights = [
        distributions[opening.position - first][opening.candidates].astype(np.float64)
        * np.prod(steps[: opening.position - first])
        for opening in openings
    ]
    opening, best = max(zip(openings, weights, strict=True), key=lambda pair: pair[1].max())
    total = sum(float(weight.sum()) for weight in weights)
    probability = float(best.max()) / total if total else 0.0
    return Healed(opening, int(opening.candidates[best.argmax()]), probability)
