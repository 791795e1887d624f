"""Holes: stretches of real code that are cut out of a file, for the typist to write again."""

import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from lsp_llm.text.snapshot import Span

HOLE_LINES = 5


@dataclass(frozen=True)
class Hole:
    """`before + text + after` is the file. The first line's indentation belongs to `before`."""

    path: str
    before: str
    text: str
    after: str

    @property
    def line(self) -> int:
        return self.before.count("\n") + 1


def runs_of_lines(source: str, prose: Collection[int]) -> list[range]:
    """Every five lines in a row that are ASCII code: none blank, and none among `prose`."""
    is_code = [
        bool(line.strip()) and line.isascii() and number not in prose
        for number, line in enumerate(source.split("\n"))
    ]
    starts = range(len(is_code) - HOLE_LINES + 1)
    return [range(at, at + HOLE_LINES) for at in starts if all(is_code[at : at + HOLE_LINES])]


def draw(places: Mapping[str, Sequence[range]], seed: str) -> list[tuple[str, range]]:
    """One place for each file, in a seeded order in which all places are equally likely."""
    shuffled = [(path, lines) for path in sorted(places) for lines in places[path]]
    random.Random(seed).shuffle(shuffled)
    first_in_file: dict[str, range] = {}
    for path, lines in shuffled:
        first_in_file.setdefault(path, lines)
    return list(first_in_file.items())


def cut(source: str, lines: range) -> tuple[str, str, str]:
    """The text before, in and after the hole that takes these lines, counted from 0."""
    all_lines = source.split("\n")
    whole = "\n".join(all_lines[lines.start : lines.stop])
    end = sum(len(earlier) + 1 for earlier in all_lines[: lines.start]) + len(whole)
    hole = Span(end - len(whole.lstrip()), end)
    return source[: hole.start], hole.of(source), source[hole.end :]
