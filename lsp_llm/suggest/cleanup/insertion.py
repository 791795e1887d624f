"""A model's text as the parser reads it at the cursor: what it opens, and what it closes."""

from functools import cached_property
from typing import NamedTuple

from lsp_llm.suggest.cleanup.surroundings import Surroundings
from lsp_llm.syntax.delimiters import Delimiter, take_opener


class Cut(NamedTuple):
    """Where a rule ends the suggestion. Unless `final`, more text may lift the cut."""

    at: int
    final: bool = True


class Pair(NamedTuple):
    """A pair that the text opens. It is open up to `end`, or for good if that is None."""

    opener: Delimiter
    end: int | None


class Insertion:
    """A model's text in its place, on the way to becoming a suggestion.

    It is read once, whole. What it says of an offset holds for any cut after that offset.
    """

    def __init__(self, text: str, place: Surroundings) -> None:
        self.place = place
        self._size = len(text)
        self._reading = place.vicinity.read(text)

    @property
    def pairs(self) -> list[Pair]:
        return self._paired[0]

    @property
    def outer_closers(self) -> list[Delimiter]:
        """The ends of pairs that were opened before the cursor."""
        return self._paired[1]

    def is_keyword(self, offset: int) -> bool:
        return self._reading.is_keyword(offset)

    def open_at(self, offset: int) -> list[Delimiter]:
        """What a cut here would leave open, the outermost first. A line comment ends by itself."""
        return [opener for opener in self._around(offset) if opener.closer != "\n"]

    def is_in_text(self, offset: int) -> bool:
        """Whether the offset lies in a string or a comment."""
        if around := self._around(offset):
            return around[-1].is_text
        left = any(closer.is_text and closer.end <= offset for closer in self.outer_closers)
        return self.place.inside is not None and not left

    def _around(self, offset: int) -> list[Delimiter]:
        return [
            opener
            for opener, end in self.pairs
            if opener.start < offset and (end is None or offset < end)
        ]

    @cached_property
    def _paired(self) -> tuple[list[Pair], list[Delimiter]]:
        opened: list[Delimiter] = []
        ends: dict[Delimiter, int | None] = {}
        outer = []
        for each in self._reading.delimiters:
            if each.start >= self._size or each.end > self._size or each.end < (each.start < 0):
                continue
            if each.opens:
                opened.append(each)
                ends[each] = None
            elif not (opener := take_opener(opened, each)):
                outer.append(each)
            elif each.start < each.end or each.kind == "comment":
                ends[opener] = each.end
        # An element such as `<br>` or `<li>` needs no end.
        pairs = [
            Pair(opener, end)
            for opener, end in ends.items()
            if end is not None or not opener.may_stay_open
        ]
        return pairs, outer
