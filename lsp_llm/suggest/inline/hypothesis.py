"""What a model has written at one place so far, and what can be made of it."""

import math

from lsp_llm.engine.protocol import Guess
from lsp_llm.suggest.cleanup import Cleaned, clean_up
from lsp_llm.suggest.policy.choice import Moment
from lsp_llm.suggest.policy.display import ADDS_ERROR, UNLISTED_MEMBER, Decision, DisplayPolicy
from lsp_llm.suggest.policy.endings import Ending, endings
from lsp_llm.text.lines import indentation

GOES_ON_FROM = 0.3
"""Amid code, a request gets more than a line only while all the further ones are this likely."""
PROBABILITY_FOR_A_CHANCE = 0.4
"""Models doubt themselves too much, so text is read on until it falls to this share of the bar."""
SPARING_PROBABILITY_FOR_A_CHANCE = 0.8
"""The same for work ahead, on battery, and for a typist, whose next key is about to come."""
MOST_GUESSES_UNSHOWN = 12
"""A typist has mostly pressed the next key by the time that more are written."""


def least_probability(moment: Moment, confidence: float, *, sparing: bool = False) -> float:
    """Below this, no more of a first line could be shown at that moment."""
    is_sparing = sparing or moment is Moment.TYPING
    share = SPARING_PROBABILITY_FOR_A_CHANCE if is_sparing else PROBABILITY_FOR_A_CHANCE
    return share * moment.bar(confidence)


class Hypothesis:
    """All the guesses at one place.

    Takes guesses one by one. The best suggestion so far can be had after any of them.
    """

    def __init__(self, policy: DisplayPolicy) -> None:
        self.policy = policy
        self.guesses: list[Guess] = []
        self._cleaned: Cleaned | None = None
        self._endings: list[Ending] | None = None

    def add(self, guess: Guess) -> None:
        self.guesses.append(guess)
        self._cleaned = self._endings = None

    @property
    def raw(self) -> str:
        return "".join(guess.text for guess in self.guesses)

    @property
    def probability(self) -> float:
        return math.prod(guess.probability for guess in self.guesses)

    @property
    def cleaned(self) -> Cleaned:
        if self._cleaned is None:
            place, max_lines = self.policy.place, self.policy.settings.max_lines
            self._cleaned = clean_up(self.raw, place, max_lines=max_lines, finished=self.has_ended)
        return self._cleaned

    @property
    def endings(self) -> list[Ending]:
        if self._endings is None:
            self._endings = list(endings(self.guesses, self.cleaned, finished=self.has_ended))
        return self._endings

    @property
    def is_complete(self) -> bool:
        """Whether more guesses could add nothing, however likely they were."""
        return self.has_ended or self.cleaned.complete or self.invents_member

    @property
    def invents_member(self) -> bool:
        return self.policy.members.allow(self.cleaned.written, is_final=self.has_ended) == "no"

    @property
    def has_a_line(self) -> bool:
        """Whether the first line is over, with all that it opens."""
        written, insertion = self.cleaned.written, self.cleaned.insertion
        first = len(written) - len(written.lstrip())
        ends = (at for at in range(first, len(written)) if written[at] == "\n")
        return any(not insertion.open_at(end) for end in ends)

    def is_enough_for(self, moment: Moment) -> bool:
        """Whether reading on could no longer change what is shown at that moment."""
        if self.is_complete:
            return True
        confidence, moment = self.policy.settings.confidence, self.policy.moment_for(moment)
        if moment is Moment.BLOCK and self.has_a_line:
            return self.decision(moment) is None
        bar = Moment.TYPING if self.has_a_line else moment
        return self.probability < least_probability(bar, confidence)

    def is_fruitless(self, moment: Moment) -> bool:
        """Whether there is nothing to show, though a line is over or has run long.

        For a typist that is the cursor's line, even if nothing is left of it.
        """
        written = self.cleaned.written
        has_broken = "\n" in (written if moment is Moment.TYPING else written.lstrip())
        is_far = has_broken or len(self.guesses) >= MOST_GUESSES_UNSHOWN
        return is_far and self.decision(moment) is None

    def decision(self, moment: Moment) -> Decision | None:
        return self.policy.decision(self.endings, self.cleaned, moment)

    @property
    def is_enough_for_request(self) -> bool:
        if self.is_complete or not (self._is_amid_code and self.has_a_line):
            return self.is_complete
        return any(self.probability < GOES_ON_FROM * first.probability for first in self._lines[:1])

    def on_request(self) -> str:
        """All of the text, less the last lines if they are doubtful or add a syntax error."""
        text, lines = self.cleaned.text, self._lines
        if self.policy.members.allow(self.cleaned.written, is_final=True) == "no":
            return ""
        if not lines or "\n" not in text.strip():
            return text
        if self._is_amid_code:
            lines = [
                each for each in lines if each.probability >= GOES_ON_FROM * lines[0].probability
            ]
        # Only the model's own end may leave something open, such as a header that is rewritten.
        is_kept_whole = (
            lines[-1] is self._lines[-1] and self.is_complete and not self._lacks_body(text)
        )
        texts = [text] * is_kept_whole + [each.text for each in reversed(lines)]
        return next((each for each in texts if not self.policy.adds_errors(each)), texts[0])

    def objection(self, moment: Moment | None, shown: int) -> str:
        """What is wrong with the text after `shown` characters, if anything.

        It ends a sentence about that text. A request has no moment.
        """
        cleaned = self.cleaned
        if not cleaned.written.strip():
            return "is not code" if self.raw.strip() else ""
        if shown >= len(cleaned.text):
            return cleaned.reason
        if moment is None:
            if not shown:
                return UNLISTED_MEMBER
            if self._lacks_body(cleaned.text):
                return "ends with a block's header, and no body"
            return ADDS_ERROR if self.policy.adds_errors(cleaned.text) else "is too unlikely"
        if objection := self.policy.objection(self.endings, cleaned, moment, shown):
            return objection
        confidence = self.policy.settings.confidence
        if self.probability < self.policy.moment_for(moment).bar(confidence):
            return (
                f"has a probability of only {self.probability:.2f} "
                f"(completion.confidence is {confidence:g})"
            )
        if not self.policy.place.is_gap:
            return "does not join the rest of the line"
        return "ends no expression or line, or leaves something open"

    @property
    def _lines(self) -> list[Ending]:
        """The endings of whole lines at which a request may stop."""
        return [
            each for each in self.endings if each.finishes_line and not self._lacks_body(each.text)
        ]

    def _lacks_body(self, text: str) -> bool:
        """Whether the text ends with a block's header, and the lines below are not its body."""
        place, code = self.policy.place, text.rstrip()
        for opener, end in reversed(self.cleaned.insertion.pairs):
            if opener.kind == "comment" and opener.start < len(code) <= (end or len(code)):
                code = code[: opener.start].rstrip()
        if place.mid_line or not code or self.cleaned.insertion.is_in_text(len(code)):
            return False
        line = (place.head + code).rpartition("\n")[2]
        depth_below = len(indentation("".join(place.below[:1])))
        return place.language.opens_block(line) and depth_below <= len(indentation(line))

    @property
    def _is_amid_code(self) -> bool:
        """Whether the code below may follow at any line, as it cannot in an empty body."""
        place = self.policy.place
        return bool(place.below) and not place.starts_block

    @property
    def has_ended(self) -> bool:
        return bool(self.guesses) and not self.guesses[-1].text
