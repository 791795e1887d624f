"""A week in a real project: lines written in half of its files, and passages from the others."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, groupby, zip_longest

from benchmarks.projects import Project, places_in, sources

STRETCH_LINES = 20
PASSAGE_LINES = 40
LEAST_CODE_LINES = 28


@dataclass(frozen=True)
class Passage:
    """`before + text + after` is the file, and `text` is whole lines."""

    path: str
    before: str
    text: str
    after: str
    code_lines: tuple[int, ...]
    """The lines of `text` that are neither blank nor prose."""


@dataclass(frozen=True)
class Week:
    files: dict[str, str]
    written: list[Passage]
    upcoming: list[Passage]


def week_in(project: Project, lines: int = 1000) -> Week:
    files = sources(project)
    chance = random.Random(project.name)
    paths = chance.sample(sorted(files), len(files))
    code = {
        path: {line for run in places_in(path, text) for line in run}
        for path, text in files.items()
    }

    stretches = [each for path in paths[::2] for each in _stretches(path, files[path], code[path])]
    written = []
    for stretch in chance.sample(stretches, len(stretches)):
        if lines > 0:
            written.append(stretch)
            lines -= len(stretch.code_lines)
    by_file = [list(_passages(path, files[path], code[path])) for path in paths[1::2]]
    turns = zip_longest(*(chance.sample(passages, len(passages)) for passages in by_file))
    return Week(files, written, [passage for passage in chain.from_iterable(turns) if passage])


def _stretches(path: str, source: str, code: set[int]) -> Iterator[Passage]:
    for _, pairs in groupby(enumerate(sorted(code)), key=lambda pair: pair[1] - pair[0]):
        run = [line for _, line in pairs]
        for start in run[::STRETCH_LINES]:
            yield _cut(path, source, code, start, min(start + STRETCH_LINES, run[-1] + 1))


def _passages(path: str, source: str, code: set[int]) -> Iterator[Passage]:
    free_from = 1
    for start in sorted(code):
        end = start + PASSAGE_LINES
        if start >= free_from and len(code.intersection(range(start, end))) >= LEAST_CODE_LINES:
            yield _cut(path, source, code, start, end)
            free_from = end


def _cut(path: str, source: str, code: set[int], start: int, end: int) -> Passage:
    lines = source.split("\n")
    before, text = "".join(f"{line}\n" for line in lines[:start]), "\n".join(lines[start:end])
    code_lines = tuple(line - start for line in range(start, end) if line in code)
    return Passage(path, before, text, source[len(before) + len(text) :], code_lines)
