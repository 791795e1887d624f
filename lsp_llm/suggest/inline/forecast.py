"""What a model has written at one place so far, and what can be made of it."""

import math
from dataclasses import replace

from lsp_llm.engine.protocol import Guess
from lsp_llm.suggest.cleanup import Cleaned, clean_up
from lsp_llm.suggest.cleanup.draft import Draft
from lsp_llm.suggest.policy.choice import Moment
from lsp_llm.suggest.policy.endings import Ending, endings
from lsp_llm.suggest.policy.judge import Judge, Verdict

# `benchmarks.policy` fits these again.
JOINS_FROM = 0.1
"""Text ends at a line break where the model gives this chance that the code below follows."""
PROBABILITY_FOR_A_CHANCE = 0.4
"""Models doubt themselves too much, so text is read on until it falls to this share of the bar."""


def least_probability(moment: Moment, confidence: float) -> float:
    """Below this, no more of a first line could be shown at that moment."""
    return PROBABILITY_FOR_A_CHANCE * moment.bar(confidence)


class Forecast:
    """Takes guesses one by one. The best suggestion so far can be had after any of them."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.guesses: list[Guess] = []
        self._cleaned: Cleaned | None = None
        self._endings: list[Ending] | None = None

    def add(self, guess: Guess) -> None:
        line = guess.text.partition("\n")[0]
        if guess.joins >= JOINS_FROM and self._is_whole_with(line):
            self.guesses += [replace(guess, text=line)] if line else []
            guess = Guess("", 1.0)
        self.guesses.append(guess)
        self._cleaned = self._endings = None

    @property
    def cleaned(self) -> Cleaned:
        if self._cleaned is None:
            raw = "".join(guess.text for guess in self.guesses)
            place, max_lines = self.judge.place, self.judge.settings.max_lines
            self._cleaned = clean_up(raw, place, max_lines=max_lines, finished=self.has_ended)
        return self._cleaned

    @property
    def endings(self) -> list[Ending]:
        if self._endings is None:
            self._endings = list(endings(self.guesses, self.cleaned, finished=self.has_ended))
        return self._endings

    @property
    def is_complete(self) -> bool:
        """Whether more guesses could add nothing, however likely they were."""
        return self.has_ended or self.cleaned.complete

    @property
    def has_a_line(self) -> bool:
        """Whether the first line is over, with all that it opens."""
        written, draft = self.cleaned.written, self.cleaned.draft
        first = len(written) - len(written.lstrip())
        ends = (at for at in range(first, len(written)) if written[at] == "\n")
        return any(not draft.open_at(end) for end in ends)

    def is_enough_for(self, moment: Moment) -> bool:
        """Whether reading on could no longer change what is shown at that moment."""
        if self.is_complete:
            return True
        confidence = self.judge.settings.confidence
        if moment is Moment.BLOCK and self.has_a_line:
            return self.verdict(moment) is None
        probability = math.prod(guess.probability for guess in self.guesses)
        bar = Moment.TYPING if self.has_a_line else moment
        return probability < least_probability(bar, confidence)

    def verdict(self, moment: Moment) -> Verdict | None:
        return self.judge.verdict(self.endings, self.cleaned, moment)

    def on_request(self) -> str:
        """All of the text, less the last lines if they would add a syntax error."""
        lines = self.cleaned.text.split("\n")
        shorter = ("\n".join(lines[:count]).rstrip() for count in range(len(lines), 0, -1))
        sound = (text for text in shorter if text and not self.cleaned.draft.open_at(len(text)))
        if len(lines) == 1 or not self.judge.adds_errors(self.cleaned.text):
            return self.cleaned.text
        return next((text for text in sound if not self.judge.adds_errors(text)), self.cleaned.text)

    def _is_whole_with(self, ending: str) -> bool:
        text = "".join(guess.text for guess in self.guesses) + ending
        return bool(text.strip()) and not Draft(text, self.judge.place).open_at(len(text))

    @property
    def has_ended(self) -> bool:
        return bool(self.guesses) and not self.guesses[-1].text
