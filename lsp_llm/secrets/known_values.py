"""Finds where any of many values stands in a text, in time that grows only with the two."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from lsp_llm.text.snapshot import Span

_SHORTEST, _SHORTEST_DISTINCTIVE = 3, 6
_LONGEST, _OVERLAP = 128, 8
_BEFORE_A_VALUE = re.compile(r"""(?:["'`=:\n][ \t+-]*|\A[ \t]*)\Z""")
_AFTER_A_VALUE = ("", '"', "'", "`", "\r", "\n")


class KnownValues:
    """Secrets that were found by their name or place, to be found again without either."""

    def __init__(self, values: Iterable[str]) -> None:
        self._sorted = sorted({piece for value in values for piece in _pieces(value)})
        self._shorter = _longest_prefixes(self._sorted)
        self._beginnings = {value[:_SHORTEST] for value in self._sorted}
        letters = (re.escape("".join(set(each))) for each in zip(*self._beginnings, strict=True))
        self._may_begin = re.compile(f"(?=({''.join(f'[{each}]' for each in letters)}))")

    def spans_in(self, text: str) -> Iterator[Span]:
        """In order. They may overlap."""
        for found in self._may_begin.finditer(text) if self._sorted else ():
            if found[1] in self._beginnings and (span := self._longest_at(text, found.start())):
                yield span

    def _longest_at(self, text: str, at: int) -> Span | None:
        """Whichever value starts the text also starts the last one that sorts before the text."""
        index = bisect_right(self._sorted, text[at : at + _LONGEST])
        value = self._sorted[index - 1] if index else ""
        while value and not (text.startswith(value, at) and _counts(value, text, at)):
            value = self._shorter[value]
        return Span(at, at + len(value)) if value else None


def _longest_prefixes(values: list[str]) -> dict[str, str]:
    """For each of these sorted values, the longest other one that starts it, or else ""."""
    found, chain = {}, [""]
    for value in values:
        while not value.startswith(chain[-1]):
            chain.pop()
        found[value] = chain[-1]
        chain.append(value)
    return found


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
