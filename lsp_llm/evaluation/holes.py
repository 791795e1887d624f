"""Holes: stretches of real code that are cut out of a file, for the typist to write again.

A hole holds only what a typist could type key by key: ASCII lines of code, none of which starts in
a comment, a docstring or a string of several lines.
"""

import random
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.outline import outline_of
from lsp_llm.text.snapshot import Span

HOLE_LINES = 5
BODY_LINES = range(3, 13)

Kind = Literal["lines", "body"]
"""Five lines in a row, or all of a function's body after its docstring."""


@dataclass(frozen=True)
class Hole:
    """Code to retype. `before + text + after` is the file, and `before` has the indentation."""

    path: str
    language: str
    """As an editor would name it."""
    before: str
    text: str
    after: str

    @property
    def line(self) -> int:
        return self.before.count("\n") + 1


def places_in(path: str, source: str, kind: Kind) -> list[range]:
    """The lines, counted from 0, of every hole of this kind that a file offers."""
    file = _Outlined(path, source)
    candidates = file.runs() if kind == "lines" else file.bodies()
    return [lines for lines in candidates if file.unfit.isdisjoint(lines)]


def draw(places: Mapping[str, Iterable[range]], seed: str) -> list[tuple[str, range]]:
    """One place for each file, in a seeded order in which all places are equally likely."""
    shuffled = [(path, lines) for path in sorted(places) for lines in places[path]]
    random.Random(seed).shuffle(shuffled)
    first_in_file: dict[str, range] = {}
    for path, lines in shuffled:
        first_in_file.setdefault(path, lines)
    return list(first_in_file.items())


def cut(source: str, lines: range) -> tuple[str, str, str]:
    """The text before, in and after the hole that takes these lines."""
    all_lines = source.split("\n")
    whole = "\n".join(all_lines[lines.start : lines.stop])
    end = sum(len(earlier) + 1 for earlier in all_lines[: lines.start]) + len(whole)
    hole = Span(end - len(whole.lstrip()), end)
    return source[: hole.start], hole.of(source), source[hole.end :]


class _Outlined:
    """A file's outline, seen line by line."""

    def __init__(self, path: str, source: str) -> None:
        language = language_of(path)
        self._source, self._outline = source, outline_of(language, source)
        self._lines = source.split("\n")
        self._starts = list(accumulate((len(line) + 1 for line in self._lines), initial=0))
        openings = {0, *(each.body.start for each in self._outline.definitions if each.body)}
        strings = self._outline.strings
        self._docstrings = {
            each.start: each for each in strings if language.docstrings and each.start in openings
        }
        long_strings = (each for each in strings if "\n" in each.of(source))
        prose = (*self._outline.comments, *self._docstrings.values(), *long_strings)
        self.unfit = {number for number, line in enumerate(self._lines) if not line.isascii()}
        self.unfit.update(number for span in prose for number in self._lines_starting_in(span))

    def runs(self) -> Iterator[range]:
        for start in range(len(self._lines) - HOLE_LINES + 1):
            if all(map(str.strip, self._lines[start : start + HOLE_LINES])):
                yield range(start, start + HOLE_LINES)

    def bodies(self) -> Iterator[range]:
        for definition in self._outline.definitions:
            if definition.kind != "function" or not (body := definition.body):
                continue
            if docstring := self._docstrings.get(body.start):
                rest = self._source[docstring.end : body.end].lstrip()
                body = Span(body.end - len(rest), body.end)
            lines = self._lines_starting_in(body)
            whole = "\n".join(self._lines[lines.start : lines.stop])
            if len(lines) in BODY_LINES and whole.strip() == body.of(self._source):
                yield lines

    def _lines_starting_in(self, span: Span) -> range:
        first, last = (bisect_right(self._starts, at) - 1 for at in (span.start, span.end - 1))
        follows_code = bool(self._source[self._starts[first] : span.start].strip())
        return range(first + follows_code, last + 1)
