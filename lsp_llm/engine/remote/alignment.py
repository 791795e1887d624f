"""Pairing a stream's text with the probabilities of its tokens."""

import math
from collections import deque
from collections.abc import Iterable

from lsp_llm.engine.remote.service import Piece


class Alignment:
    """vLLM holds back text that could begin a stop string, but reports its tokens at once."""

    def __init__(self) -> None:
        self._tokens: deque[Piece] = deque()
        self._text = ""

    def feed(self, text: str, tokens: Iterable[Piece], *, is_last: bool) -> list[Piece]:
        """The tokens whose text has now arrived."""
        self._text += text
        self._tokens += tokens
        pieces = []
        while self._text and self._tokens:
            token = self._tokens[0]
            if token.text and self._text.startswith(token.text):
                pieces.append(self._tokens.popleft())
                self._text = self._text.removeprefix(token.text)
            elif token.text.startswith(self._text) and not is_last:
                return pieces
            else:  # Half a character, say, is not spelled as in the text.
                break
        if self._text:
            pieces.append(Piece(self._text, self.unsaid))
            self._tokens.clear()
            self._text = ""
        return pieces

    @property
    def unsaid(self) -> float:
        """The probability of the tokens whose text has not arrived."""
        return math.prod(each.probability for each in self._tokens)
