"""Constrained decoding: the text must go on with one of some names, and then it is free."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from lsp_llm.decoding.arrays import TokenArray, Tokens
from lsp_llm.decoding.distribution import Distribution
from lsp_llm.decoding.healing import MOST_TOKENS_TAKEN_BACK, PieceIndex


class NameConstraint:
    """Which tokens may follow, at a prompt's last tokens and after them."""

    def __init__(self, index: PieceIndex, prompt: Tokens, endings: Sequence[str]) -> None:
        """`endings` are the ways to finish the name that the prompt ends in."""
        self._index = index
        self._prompt = prompt
        self._endings = sorted(each.encode() for each in endings)

    def allowed(self, tokens: Tokens, row: Distribution) -> TokenArray | None:
        """For the token after `tokens`. None once the name is over."""
        shared = max(len(self._prompt) - MOST_TOKENS_TAKEN_BACK, 0)
        typed, text = self._spelled(self._prompt[shared:]), self._spelled(tokens[shared:])
        owed, written = typed[len(text) :], text[len(typed) :]
        if not all(map(_is_in_name, written)):
            return None
        # The row lists the likely tokens, among them those that end the name. The model may also
        # have to be led to a name that it would never think of.
        pieces = self._index.pieces
        likely = (t for t in row.tokens.tolist() if self._fits(owed, written, pieces[t]))
        rests = (owed + each[len(written) :] for each in self._endings if each.startswith(written))
        starts = {rest[:size] for rest in rests for size in range(len(owed) + 1, len(rest) + 1)}
        spelled = (self._index.token_of(each) for each in starts)
        return np.array(sorted({*likely, *(t for t in spelled if t is not None)}), dtype=np.int32)

    def _fits(self, owed: bytes, written: bytes, piece: bytes) -> bool:
        if not piece.startswith(owed):
            return False
        text = written + piece[len(owed) :]
        end = next((at for at, byte in enumerate(text) if not _is_in_name(byte)), None)
        at = bisect_left(self._endings, text[:end])
        nearest = self._endings[at] if at < len(self._endings) else None
        if end is None and piece:
            return nearest is not None and nearest.startswith(text)
        return nearest == text[:end]

    def _spelled(self, tokens: Tokens) -> bytes:
        return b"".join(self._index.pieces[token] for token in tokens)


def _is_in_name(byte: int) -> bool:
    return byte > 127 or chr(byte).isalnum() or byte in b"_$#"
