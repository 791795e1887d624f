"""Decides what to show of a model's text at one place, for this user."""

import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from lsp_llm.config.settings import CompletionSettings
from lsp_llm.learning.acceptance import AcceptanceModel, PredictedAcceptance
from lsp_llm.suggest.cleanup import Cleaned
from lsp_llm.suggest.cleanup.surroundings import Surroundings
from lsp_llm.suggest.policy.chance import biased, chance_of
from lsp_llm.suggest.policy.choice import KEYS_TO_TAKE, Moment, Option, ranked
from lsp_llm.suggest.policy.endings import Ending
from lsp_llm.suggest.policy.members import Members
from lsp_llm.syntax.members import member_uses

TRIAL_EVERY = 12
"""On one line in this many, suggestions are shown even where the user has been ignoring them."""
MOST_PARSED = 4
ADDS_ERROR = "adds a syntax error"
UNLISTED_MEMBER = "is not a member that the other language server lists"


class Limit(NamedTuple):
    """A place beyond which nothing is shown, and what is wrong with the text there."""

    at: int
    reason: str


@dataclass(frozen=True)
class Decision:
    """The text to show, and the chance that it is taken."""

    text: str
    predicted: PredictedAcceptance


@dataclass
class DisplayPolicy:
    """Weighs each ending by its chance, and holds back what would break the code."""

    place: Surroundings
    settings: CompletionSettings
    acceptance: AcceptanceModel
    lacks_member: Callable[[str, str], bool]
    """Whether a type, by its name, surely has no such member."""
    members: Members = field(default_factory=Members)
    _breaks: dict[str, bool] = field(default_factory=dict)

    def decision(
        self, endings: Sequence[Ending], cleaned: Cleaned, moment: Moment
    ) -> Decision | None:
        """What to show unasked, if anything."""
        moment = self.moment_for(moment)
        options = self._options(endings, min(self._limits(cleaned, moment)))
        best = ranked(options, moment, self.settings.confidence)
        # If the best is wrong, only lines before the faulty one are worth anything.
        for ending in [*best[:1], *(each for each in best[1:] if each.finishes_line)][:MOST_PARSED]:
            if not self.adds_errors(ending.text):
                predicted = PredictedAcceptance(
                    ending.kind, self.place.language.name, chance_of(ending, self.place)
                )
                return Decision(ending.text, predicted)
        return None

    def objection(
        self, endings: Sequence[Ending], cleaned: Cleaned, moment: Moment, shown: int
    ) -> str:
        """Why the decision has only `shown` characters, as the end of a sentence about the rest."""
        moment = self.moment_for(moment)
        limit, confidence = min(self._limits(cleaned, moment)), self.settings.confidence
        options = self._options(endings, limit)
        longer = [
            Option(ending, chance)
            for ending, chance in options
            if len(ending.text) > shown and (ending.finishes_line or ending.keys > KEYS_TO_TAKE)
        ]
        if not longer:
            return limit.reason if limit.at < len(cleaned.text) else ""
        if any(len(each.text) > shown for each in ranked(options, moment, confidence)[:1]):
            return ADDS_ERROR
        lines = [each for each in longer if each.ending.finishes_line]
        is_bold = moment is not Moment.TYPING and lines and not shown
        ending, chance = lines[0] if is_bold and moment is Moment.PAUSE else longer[0]
        bar = moment.bar(confidence) if is_bold else confidence
        if chance >= bar:
            return f"saves too few keys for its chance of {chance:.2f}"
        learned = ", after what you have ignored," if self._bias(ending) < 0 else ""
        return (
            f"has a chance of {chance:.2f}{learned} and needs {bar:.2f} "
            f"(completion.confidence is {confidence:g})"
        )

    def moment_for(self, moment: Moment) -> Moment:
        """Amid text a pause says nothing: the user may be done here, and looking further on."""
        return Moment.TYPING if self.place.is_amid_text else moment

    def adds_errors(self, text: str) -> bool:
        if text not in self._breaks:
            unclosed = [each.opener for each in self.place.enclosures if not each.closed]
            closers = "".join(opener.closer for opener in reversed(unclosed))
            self._breaks[text] = self.place.vicinity.adds_errors(text, closers)
        return self._breaks[text]

    def _options(self, endings: Sequence[Ending], limit: Limit) -> list[Option]:
        return [
            Option(ending, biased(chance_of(ending, self.place), self._bias(ending)))
            for ending in endings
            if len(ending.text) <= limit.at
        ]

    def _limits(self, cleaned: Cleaned, moment: Moment) -> Iterator[Limit]:
        place, text = self.place, cleaned.text
        yield Limit(len(text), cleaned.reason)
        if self.members.allow(cleaned.written, is_final=cleaned.complete) != "yes":
            yield Limit(0, UNLISTED_MEMBER)
            return
        for use in member_uses(place.vicinity.before, cleaned.written):
            is_new = use.member not in place.vicinity.before + place.vicinity.after
            is_whole = use.end < len(cleaned.written) or cleaned.complete
            is_code = not cleaned.insertion.is_in_text(use.end)
            is_known = bool(self.members.names) and use.start <= 0
            if (
                is_new
                and is_whole
                and is_code
                and not is_known
                and self.lacks_member(use.kind, use.member)
            ):
                yield Limit(use.start, f"uses {use.member}, which {use.kind} does not have")
        if not self.settings.prose:
            around = [place.inside.opener] if place.inside else []
            for opener in around + [opener for opener, _ in cleaned.insertion.pairs]:
                if place.language.is_commentary(opener):
                    yield Limit(opener.start, "is a comment, and completion.prose is off")
        if moment is Moment.BLOCK and not place.is_empty_body:
            paragraph = re.search(rf"\n\n{place.head}\S", text)
            yield from [Limit(paragraph.start(), "starts another paragraph")] if paragraph else []

    def _bias(self, ending: Ending) -> float:
        bias = self.acceptance.bias(ending.kind, self.place.language.name)
        return max(bias, 0) if self._is_trial else bias

    @cached_property
    def _is_trial(self) -> bool:
        """Without these, a user could never show that they have changed their mind."""
        line_start = self.place.offset - len(self.place.head)
        return zlib.crc32(f"{self.place.previous_line}{line_start}".encode()) % TRIAL_EVERY == 0
