"""Guessing a model's next tokens by copying, so that one batch can verify several of them.

A draft only decides what is read together. Each token is still chosen from the model's own logits.
No clock is consulted, so the same request is read in the same batches, and rounds the same way.
"""

from array import array
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lsp_llm.decoding.arrays import TokenArray, Tokens

LONGEST_DRAFT = 31
MATCH_LENGTHS = (1, 2, 3, 4, 6, 12, 24)
FIRST_CHANCES = (0.2, 0.35, 0.5, 0.6, 0.75, 0.88, 0.95)
"""That a match of at least each length goes on, until this text has shown how its own fare."""
WORTH_OF_FIRST_CHANCES = 6
"""In tokens seen."""
MEMORY = 0.98
"""What each token leaves of the weight of those before it, since prose and code take turns."""
COPYING_FROM = 6
RESUMES_WITHIN = 24
RESUMING_BONUS = 3
"""A match shortly after the place where copying broke off counts as this much longer."""
WIDE_ROWS, NARROW_ROWS = 16, 4
"""llama.cpp's CPU kernels take rows in sixteens, then in fours, and the rest one by one."""
LEFTOVER_ROW_COST = 1.25
_BREAK = -1


@dataclass(frozen=True)
class BatchCosts:
    """What it costs to have logits after several tokens at once, where one token costs 1."""

    further_row: float
    further_wide_row: float

    def of(self, rows: int) -> float:
        wide = rows - rows % WIDE_ROWS or 1
        grouped = rows - rows % NARROW_ROWS or 1
        narrow = grouped - wide + LEFTOVER_ROW_COST * (rows - grouped)
        return 1 + self.further_wide_row * (wide - 1) + self.further_row * narrow


class Drafter:
    """Follows a text as it is written, and knows the earlier place that it most likely repeats."""

    def __init__(
        self, costs: BatchCosts, tokens: Tokens, references: Sequence[TokenArray] = ()
    ) -> None:
        self._cost_of_draft = [costs.of(1 + size) for size in range(1 + LONGEST_DRAFT)]
        parts = (part for text in references for part in (text, [_BREAK]))
        head, tail = tokens[: -MATCH_LENGTHS[-1]], tokens[-MATCH_LENGTHS[-1] :]
        self._text = array("i", np.concatenate([*parts, head]).astype(np.intc).tobytes())
        self._matches: dict[int, int] = {}
        """The places that follow the text's last token, and how many of its last they follow."""
        self._copied_to: int | None = None
        self._seen = [0.0 for _ in MATCH_LENGTHS]
        self._right = [0.0 for _ in MATCH_LENGTHS]
        for token in tail:
            self._append(token)
        self._source, self._length = self._best_match()

    def follow(self, token: int) -> None:
        """Takes the next token. It tells how a draft would have fared, even if none was made."""
        if self._length:
            kind, is_right = _kind(self._length), token == self._text[self._source]
            self._seen[kind] = MEMORY * self._seen[kind] + 1
            self._right[kind] = MEMORY * self._right[kind] + is_right
            if is_right and self._matches[self._source] >= COPYING_FROM:
                self._copied_to = self._source + 1
        self._append(token)
        self._source, self._length = self._best_match()

    def draft(self, most: int, ends: Callable[[int], bool] = lambda _: False) -> Tokens:
        """The draft that promises the most tokens for its cost, often none.

        It stops before a token that `ends` the text, since nobody needs the logits after that.
        """
        if not self._length:
            return ()
        copied = self._text[self._source : self._source + min(max(most, 0), LONGEST_DRAFT)]
        best_size, best_rate = 0, 1.0
        all_right = expected_tokens = 1.0
        for size, token in enumerate(copied, 1):
            if token == _BREAK or ends(token):
                break
            all_right *= self._chance(_kind(self._length + size - 1))
            expected_tokens += all_right
            if (rate := expected_tokens / self._cost_of_draft[size]) > best_rate:
                best_size, best_rate = size, rate
        return tuple(copied[:best_size])

    def _chance(self, kind: int) -> float:
        prior = WORTH_OF_FIRST_CHANCES
        return (self._right[kind] + prior * FIRST_CHANCES[kind]) / (self._seen[kind] + prior)

    def _append(self, token: int) -> None:
        [places] = (np.frombuffer(self._text, np.intc) == token).nonzero()
        self._matches = {place + 1: self._matches.get(place, 0) + 1 for place in places.tolist()}
        self._text.append(token)

    def _best_match(self) -> tuple[int, int]:
        """Its place and length. Of equal ones: the next after the last copy, or else the latest."""
        best = max(self._matches, key=self._rank, default=None)
        return (0, 0) if best is None else (best, self._rank(best)[0])

    def _rank(self, place: int) -> tuple[int, int]:
        length = self._matches[place]
        if self._copied_to is None:
            return length, place
        distance = (place - self._copied_to) % (len(self._text) + 1)
        return length + (RESUMING_BONUS if distance < RESUMES_WITHIN else 0), -distance


def _kind(match_length: int) -> int:
    return bisect_right(MATCH_LENGTHS, match_length) - 1
