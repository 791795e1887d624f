"""What was learned from the user, as a change to the model's logits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lsp_llm.decoding.arrays import Scores, Tokens
from lsp_llm.learning.phrases import Phrase, Phrases

REMEMBERED_TOKENS = 100_000


@dataclass(frozen=True, eq=False)
class Adapter:
    """A bias for every token, and the phrases that the user writes."""

    bias: Scores
    phrases: Phrases
    created_at: float = 0
    history_mark: int = 0
    """The id of the last example of the history that it has learned."""

    @classmethod
    def neutral(cls, vocab: int) -> Self:
        return cls(np.zeros(vocab, dtype=np.float32), Phrases(()))

    def apply(self, logits: Scores, context: Tokens) -> Scores:
        adapted = logits + self.bias
        self.phrases.raise_followers(adapted, context)
        return adapted

    def remembering(self, new: Sequence[Phrase]) -> Self:
        """With these phrases too. The oldest make room for them."""
        phrases = [*self.phrases.phrases, *new]
        sizes = np.cumsum([len(phrase.tokens) for phrase in reversed(phrases)])
        fitting = int(sizes.searchsorted(REMEMBERED_TOKENS, "right"))
        return replace(self, phrases=Phrases(phrases[len(phrases) - fitting :]))
