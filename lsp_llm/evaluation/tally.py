"""What suggestions did for a typist: the counts, and the figures that come of them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from statistics import median


@dataclass
class Tally:
    """Counts for one hole, or for several. A figure with nothing to count is NaN."""

    characters: int = 0
    """The keys that the text takes with no suggestions."""
    keys: int = 0
    lengths: list[int] = field(default_factory=list)
    """Of each newly shown suggestion. The rest of one that is being typed through is not new."""
    right: int = 0
    """The newly shown suggestions that were wholly right."""
    finishing: int = 0
    """The newly shown suggestions whose first line was exactly the rest of the line."""
    taken: int = 0
    characters_taken: int = 0

    @property
    def shown(self) -> int:
        return len(self.lengths)

    @property
    def saved(self) -> float:
        return 1 - _share(self.keys, self.characters)

    @property
    def precision(self) -> float:
        return _share(self.right, self.shown)

    @property
    def characters_a_time(self) -> float:
        return _share(self.characters_taken, self.taken)

    @property
    def median_length(self) -> float:
        return median(self.lengths) if self.lengths else math.nan

    @property
    def share_finishing(self) -> float:
        return _share(self.finishing, self.shown)


def pooled(tallies: Iterable[Tally]) -> Tally:
    """The sum of tallies, so that a long hole weighs more than a short one."""
    total = Tally()
    for tally in tallies:
        for count in fields(Tally):
            setattr(total, count.name, getattr(total, count.name) + getattr(tally, count.name))
    return total


@dataclass
class Offers:
    """Counts of ghost text, or of next edits."""

    shown: int = 0
    wrong: int = 0
    taken: int = 0

    def __add__(self, other: "Offers") -> "Offers":
        return Offers(self.shown + other.shown, self.wrong + other.wrong, self.taken + other.taken)


@dataclass
class EditTally:
    """Counts for one commit, or for several."""

    by_hand: int = 0
    """The keys that it takes with no help."""
    keys: int = 0
    ghost_text: Offers = field(default_factory=Offers)
    next_edits: Offers = field(default_factory=Offers)

    def __add__(self, other: "EditTally") -> "EditTally":
        return EditTally(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))

    @property
    def saved(self) -> float:
        return 1 - _share(self.keys, self.by_hand)

    @property
    def wrong_per_100_keys(self) -> float:
        """Of the keys by hand, which are the same for every model."""
        return 100 * _share(self.ghost_text.wrong + self.next_edits.wrong, self.by_hand)


def _share(part: int, whole: int) -> float:
    return part / whole if whole else math.nan
