"""Finds where any of many values stands in a text, in time that grows only with the two."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import shared_length

_SHORTEST, _SHORTEST_DISTINCTIVE = 3, 6
_LONGEST, _OVERLAP = 128, 8
_BEFORE_A_VALUE = re.compile(r"""(?:["'`=:\n][ \t+-]*|\A[ \t]*)\Z""")
_AFTER_A_VALUE = ("", '"', "'", "`", "\r", "\n")


class KnownValues:
    """Secrets that were found by their name or place, to be found again without either."""

    def __init__(self, values: Iterable[str]) -> None:
        self._sorted = sorted({piece for value in values for piece in _pieces(value)})
        self._beginnings = {value[:_SHORTEST] for value in self._sorted}
        letters = (re.escape("".join(set(each))) for each in zip(*self._beginnings, strict=True))
        self._may_begin = re.compile(f"(?=({''.join(f'[{each}]' for each in letters)}))")

    def spans_in(self, text: str) -> Iterator[Span]:
        """In order. They may overlap."""
        for found in self._may_begin.finditer(text) if self._sorted else ():
            if found[1] in self._beginnings and (span := self._longest_at(text, found.start())):
                yield span

    def _longest_at(self, text: str, at: int) -> Span | None:
        """The last value that sorts before the text either starts it, or tells where to cut it."""
        rest = text[at : at + _LONGEST]
        while len(rest) >= _SHORTEST and (index := bisect_right(self._sorted, rest)):
            value = self._sorted[index - 1]
            if not rest.startswith(value):
                rest = rest[: shared_length(rest, value)]
            elif _counts(value, text, at):
                return Span(at, at + len(value))
            else:
                rest = value[:-1]
        return None


def _pieces(value: str) -> Iterator[str]:
    """A long value is looked for in overlapping pieces, which bounds the work at each place."""
    if len(value) >= _SHORTEST:
        yield value[-_LONGEST:]
    for at in range(0, len(value) - _LONGEST, _LONGEST - _OVERLAP):
        yield value[at : at + _LONGEST]


def _counts(value: str, text: str, at: int) -> bool:
    """A value that is short or a plain word counts only where it is a whole value."""
    is_word = value.isalpha() and (value.islower() or value.istitle())
    end = at + len(value)
    return (len(value) >= _SHORTEST_DISTINCTIVE and not is_word) or bool(
        text[end : end + 1] in _AFTER_A_VALUE and _BEFORE_A_VALUE.search(text, max(at - 8, 0), at)
    )
