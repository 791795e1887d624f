"""Where to end a suggestion, so that what is shown is usually right."""

from collections.abc import Sequence
from dataclasses import dataclass

from lsp_llm.engine.protocol import Guess

SHORTEST = 2
"""Accepting takes a key, so a single character saves nothing."""
GAIN_OF_EXTENDING = 0.5
SURE = 0.9


@dataclass(frozen=True)
class Cut:
    text: str
    final: bool
    """No later guess can change the text."""


def confident_text(guesses: Sequence[Guess], threshold: float) -> Cut:
    """The guesses up to a word boundary, while their probabilities multiply to the threshold.

    A wrong ending spoils every right character before it, whereas ending early costs at most one
    more key. So the longer a suggestion is, the surer its extension has to be.
    """
    if not threshold:
        return Cut("".join(g.text for g in guesses), bool(guesses) and not guesses[-1].text)
    text = whole_words = ""
    overall = extension = 1.0
    for guess in guesses:
        if _is_boundary(text[-1:], guess.text[:1]):
            whole_words = text
        overall *= guess.probability
        if at_stake := len(_worth_showing(whole_words)):
            extension *= guess.probability
        needed = min(at_stake / (at_stake + GAIN_OF_EXTENDING), SURE)
        if not guess.text or overall < threshold or extension < needed:
            return Cut(_worth_showing(whole_words), final=True)
        text += guess.text
    return Cut(_worth_showing(whole_words if _in_word(text[-1:]) else text), final=False)


def _worth_showing(text: str) -> str:
    return text.rstrip() if len(text.rstrip()) >= SHORTEST else ""


def _in_word(character: str) -> bool:
    return character.isalnum() or character == "_"


def _is_boundary(before: str, after: str) -> bool:
    """The words inside snake_case and camelCase names count too."""
    if not (_in_word(before) and _in_word(after)):
        return True
    return after == "_" or (before.islower() and after.isupper())
