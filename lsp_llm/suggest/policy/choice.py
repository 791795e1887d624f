"""Which ending to show: the one that a reader gains most from, if any is worth their attention."""

from collections.abc import Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from lsp_llm.suggest.policy.endings import Ending

# What a reader pays, in keys.
KEYS_TO_TAKE = 3
KEYS_TO_START_ON_WORDS = 2
# `benchmarks.policy` fits these again.
KEYS_LOST_BY_A_WRONG_ONE = 2.0
LEAST_GAIN = 1.0
PAUSE_BOLDNESS = 2.5
BLOCK_BOLDNESS = 4.5


class Moment(Enum):
    """How much attention the user has to spare."""

    TYPING = "typing"
    PAUSE = "pause"
    """They have stopped, or have just accepted: a whole line is welcome."""
    BLOCK = "block"
    """They have stopped at an empty body or under a comment."""

    def bar(self, confidence: float) -> float:
        """The least chance at which a line is shown. It is 0 and 1 where `confidence` is."""
        boldness = {Moment.PAUSE: PAUSE_BOLDNESS, Moment.BLOCK: BLOCK_BOLDNESS}.get(self, 1.0)
        return float(confidence**boldness)


class Option(NamedTuple):
    """A place at which the suggestion could end, and the chance that it is then taken."""

    ending: Ending
    chance: float


def ranked(options: Sequence[Option], moment: Moment, confidence: float) -> list[Ending]:
    """The endings that may be shown, the best first. `options` come the shortest first."""
    gains = dict(zip(options, _gains(options), strict=True))
    if not confidence:
        return [option.ending for option in reversed(options)]
    worthwhile = [
        each for each in options if each.chance >= confidence and gains[each] > LEAST_GAIN
    ]
    worthwhile.sort(key=gains.__getitem__, reverse=True)
    lines = [each for each in options if each.ending.finishes_line]
    # A block is judged by its start: hardly any is likely as a whole.
    deciding = options if moment is Moment.BLOCK else lines
    if moment is Moment.TYPING or not lines or deciding[0].chance < moment.bar(confidence):
        return [option.ending for option in worthwhile]
    if moment is Moment.BLOCK:
        whole = lines[::-1]
    else:
        whole = [each for each in worthwhile if each.ending.finishes_line] + lines[:1]
    return [each.ending for each in whole + worthwhile if each.ending.keys > KEYS_TO_TAKE]


def _gains(options: Sequence[Option]) -> Iterator[float]:
    """The keys that each is expected to save. Of a wrong one, the right start can be taken."""
    salvaged, first_line, previous = 0.0, 0, None
    for option in options:
        ending, chance = option
        if previous:
            by_words = previous.ending.keys - KEYS_TO_START_ON_WORDS - previous.ending.words
            salvaged += max(previous.chance - chance, 0) * max(by_words, first_line, 0)
        saved = chance * (ending.keys - KEYS_TO_TAKE)
        yield saved + salvaged - (1 - chance) * KEYS_LOST_BY_A_WRONG_ONE
        if ending.finishes_line and not first_line:
            first_line = ending.keys - KEYS_TO_TAKE
        previous = option
