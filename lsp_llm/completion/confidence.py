"""Where to end a suggestion, so that what is shown is usually right."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from lsp_llm.engine.protocol import Guess

SHORTEST = 2
EXTENSION = 0.7
_TRAILING_WORD = re.compile(r"\w+\Z")


@dataclass(frozen=True)
class Cut:
    text: str
    final: bool
    """No later guess can change the text."""


def confident_text(guesses: Sequence[Guess], threshold: float) -> Cut:
    """The guesses up to a word boundary, while they are likely enough as a whole.

    Once there is something to show, more is added only if it is very likely: a wrong ending
    spoils a right beginning, whereas a suggestion that ends early costs only one more key.
    """
    text = shown = ""
    overall = extension = 1.0
    for guess in guesses:
        if not (_TRAILING_WORD.search(text[-1:]) and _TRAILING_WORD.search(guess.text[:1])):
            shown = text
        overall *= guess.probability
        if len(shown.strip()) >= SHORTEST:
            extension *= guess.probability
        if not guess.text or overall < threshold or (threshold and extension < EXTENSION):
            return Cut(shown, final=True)
        text += guess.text
    return Cut(shown if _TRAILING_WORD.search(text[-1:]) else text, final=False)
