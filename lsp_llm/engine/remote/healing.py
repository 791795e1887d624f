"""Token healing without the logits: the last word is taken off the prompt, to be written again."""

import re
from collections.abc import Iterator

from lsp_llm.engine.protocol import Guess
from lsp_llm.engine.remote.prompts import is_control
from lsp_llm.engine.remote.service import Piece

LONGEST = 24
UNRANKED = 0.4
"""How likely a forced token is taken to be if it is not among the rivals that were reported."""
_REMEMBERED = 256

_LETTERS, _MARKS = r"[^\W\d_]+", r"(?:[^\w\s]|_)+"
_APART = re.compile(rf"(?:[ \t]?{_LETTERS}|[ \t]?{_MARKS}|\s+)\Z")
_JOINED = re.compile(rf"(?:[ \t]?(?:{_MARKS})?{_LETTERS}|[ \t]?{_MARKS}(?:\n\s*)?|\s+)\Z")


def last_word(text: str, *, joins_punctuation: bool) -> str:
    """The end of `text` from a place where a token surely starts."""
    found = (_JOINED if joins_punctuation else _APART).search(text[-LONGEST - 1 :])
    return found[0] if found and len(found[0]) <= LONGEST else ""


def past(owed: str, piece: Piece) -> tuple[str, Guess | None] | None:
    """What is still owed of the typed text after `piece`, and what the piece adds to it.

    None if it disagrees. The probability is the piece's among those that would have agreed.
    """
    if piece.text and owed.startswith(piece.text):
        return owed.removeprefix(piece.text), None
    if not piece.text.startswith(owed):
        return None
    share = piece.probability
    if piece.text in piece.rivals:
        share /= sum(p for text, p in piece.rivals.items() if text.startswith(owed)) or 1
    elif piece.rivals:
        share = UNRANKED
    return "", Guess(piece.text.removeprefix(owed), min(share, 1))


class KnownPieces:
    """What a service has lately written after each prompt, with its rivals.

    The next key mostly lies within one of those tokens. Taking it from here spares the service a
    second request, or a pass of a grammar over its whole vocabulary, for which all its users wait.
    """

    def __init__(self) -> None:
        self._after: dict[int, Piece] = {}

    def note(self, prompt: str, suffix: str | None, piece: Piece) -> None:
        self._after.pop(key := hash((prompt, suffix)), None)
        self._after[key] = piece
        if len(self._after) > _REMEMBERED:
            del self._after[next(iter(self._after))]

    def agreeing(self, prompt: str, suffix: str | None, owed: str) -> Iterator[Piece]:
        """The likeliest tokens that write what is owed, as far as they are known."""
        while owed and (piece := self._after.get(hash((prompt, suffix)))):
            chances = {piece.text: piece.probability, **piece.rivals}
            if not (texts := [text for text in chances if _agrees(text, owed)]):
                return
            best = max(texts, key=chances.__getitem__)
            yield Piece(best, chances[best], piece.rivals)
            prompt, owed = prompt + best, owed[len(best) :]


def _agrees(text: str, owed: str) -> bool:
    is_text = bool(text) and "\ufffd" not in text and not is_control(text)
    return is_text and (text.startswith(owed) or owed.startswith(text))
