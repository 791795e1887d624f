"""Token healing without the logits: the last word is taken off the prompt, to be written again."""

import re

from lsp_llm.engine.protocol import Guess
from lsp_llm.engine.remote.prompts import is_control
from lsp_llm.engine.remote.service import Piece

LONGEST = 24
UNRANKED = 0.4
"""How likely a forced token is taken to be if it is not among the rivals that were reported."""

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


def from_rivals(owed: str, piece: Piece) -> Guess | None:
    """After a piece that disagrees: what the likeliest rival that agrees adds to the typed text."""
    agreeing = {
        text: chance
        for text, chance in piece.rivals.items()
        if text.startswith(owed) and "\ufffd" not in text and not is_control(text)
    }
    best = max(agreeing, key=agreeing.__getitem__, default=owed)
    if best == owed:
        return None
    return Guess(best.removeprefix(owed), agreeing[best] / (sum(agreeing.values()) or 1))
