"""An adapter in words, so that users can see what was learned from them."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from lsp_llm.decoding.arrays import Tokens
from lsp_llm.learning.adapter import Adapter
from lsp_llm.learning.training import Learned

LISTED = 12


def describe(adapter: Adapter, pieces: Sequence[bytes], name_of: Callable[[int], str]) -> Learned:
    """The strongest biases and the commonest lines. `name_of` names a token that has no text."""

    def spell(tokens: Tokens) -> str:
        return b"".join(pieces[t] for t in tokens).decode(errors="replace")

    def strongest(sign: int) -> tuple[tuple[str, float], ...]:
        tokens = np.argsort(-sign * adapter.bias)[:LISTED].tolist()
        biases = [(t, round(float(adapter.bias[t]), 3)) for t in tokens]
        return tuple((spell((t,)) or name_of(t), b) for t, b in biases if sign * b > 0)

    phrases = adapter.phrases.phrases
    lines = Counter(line.strip() for each in phrases for line in spell(each.tokens).splitlines())
    by_saving = sorted(filter(None, lines), key=lambda line: (1 - lines[line]) * len(line))
    return Learned(
        vocab=len(adapter.bias),
        created_at=adapter.created_at,
        history_mark=adapter.history_mark,
        examples=len(phrases),
        tokens=sum(len(phrase.tokens) for phrase in phrases),
        raised=strongest(+1),
        lowered=strongest(-1),
        phrases=tuple((line, lines[line]) for line in by_saving[:LISTED]),
    )
