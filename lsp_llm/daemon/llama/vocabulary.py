"""Prompts to tokens, and tokens to bytes."""

from functools import cached_property, lru_cache
from itertools import chain

import numpy as np

from lsp_llm.daemon.llama.native import Weights
from lsp_llm.decoding.arrays import TokenArray, Tokens
from lsp_llm.decoding.healing import PieceIndex
from lsp_llm.engine.protocol import Glued, Part, Prompt
from lsp_llm.errors import RequestError


class Vocabulary:
    """A model's tokenizer."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self.pieces = weights.pieces()
        self.index = PieceIndex(self.pieces)
        self.ends = frozenset(filter(weights.ends_generation, range(weights.n_vocab)))
        # Converters do not always flag a control token as one, so look at its shape as well.
        self.controls = {
            weights.spelling(token): token
            for token, piece in enumerate(self.pieces)
            if not piece or (len(piece) > 3 and piece.lstrip()[:1] + piece[-1:] in (b"<>", b"[]"))
        }
        self._adds_space = self._spell(self._tokenize("a")) != b"a"
        self._part_tokens = lru_cache(maxsize=64)(self._encode_part)
        self.reference_tokens = lru_cache(maxsize=1024)(self._encode_reference)

    @cached_property
    def specials(self) -> dict[str, bool]:
        return {text: control for text, control in self._weights.specials().items() if text}

    def encode(self, prompt: Prompt) -> Tokens:
        return self.with_bos(tuple(chain.from_iterable(map(self._part_tokens, prompt))))

    def parse(self, text: str, *, glued: bool = False) -> Tokens:
        """For a chat template's output, where a control token's spelling means that token."""
        return self._glued(text, controls=True) if glued else self._tokenize(text, controls=True)

    def with_bos(self, tokens: Tokens) -> Tokens:
        bos = self._weights.bos
        if bos >= 0 and tokens[:1] != (bos,) and (self._weights.adds_bos or not tokens):
            return (bos, *tokens)
        return tokens

    def _encode_part(self, part: Part) -> Tokens:
        if isinstance(part, str):
            return self._tokenize(part)
        if isinstance(part, Glued):
            return self._glued(part.text)
        if part.spelling not in self.controls:
            raise RequestError(f"The model has no control token {part.spelling}.")
        return (self.controls[part.spelling],)

    def _encode_reference(self, text: str) -> TokenArray:
        return np.array(self._glued(text), dtype=np.int32)

    def _glued(self, text: str, controls: bool = False) -> Tokens:
        if not self._adds_space:
            return self._tokenize(text, controls)
        # The space lands before a line break of our own, which never merges with what follows.
        return self._tokenize("\n" + text, controls)[len(self._tokenize("\n")) :]

    def _tokenize(self, text: str, controls: bool = False) -> Tokens:
        return self._weights.tokenize(text.encode(errors="replace"), controls)

    def _spell(self, tokens: Tokens) -> bytes:
        return b"".join(self.pieces[token] for token in tokens)
