"""A copy of the user's project with holes cut in it, so that no index sees their answers."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from lsp_llm.errors import UserError
from lsp_llm.evaluation.holes import HOLE_LINES, Hole, cut, draw, places_in
from lsp_llm.evaluation.project import EvaluatedProject

FILES_FOR_A_HOLE = 10
"""Holes are drawn from this many files each, so that a large project is not parsed whole."""
LONGEST_HOLE = 500
"""In characters. Longer lines are mostly data, and would take minutes to type."""


@dataclass(frozen=True)
class Sample:
    """The folder of the copy, and its holes."""

    root: Path
    """Of the copy."""
    holes: list[Hole]


@contextmanager
def sampled(project: EvaluatedProject, count: int) -> Iterator[Sample]:
    """Up to `count` holes, one to a file."""
    files = project.files()
    if not (holes := _choose_holes(files, project, count)):
        raise UserError(
            f"Found no code to retype in {project.folder}. Give a folder with a source file that "
            f"is not excluded and has {HOLE_LINES} lines of code in a row."
        )
    with project.copied(files | {hole.path: hole.before + hole.after for hole in holes}) as copy:
        yield Sample(copy, holes)


def _choose_holes(files: dict[str, str], project: EvaluatedProject, count: int) -> list[Hole]:
    paths = list(filter(project.language_id, sorted(files)))
    random.Random(0).shuffle(paths)
    offers = ((path, _short_places(path, files[path])) for path in paths)
    places = dict(
        islice(((path, found) for path, found in offers if found), count * FILES_FOR_A_HOLE)
    )
    return [
        Hole(path, project.language_id(path), *cut(files[path], lines))
        for path, lines in draw(places, seed="evaluate")[:count]
    ]


def _short_places(path: str, source: str) -> list[range]:
    lengths = [len(line.strip()) for line in source.split("\n")]
    places = places_in(path, source, "lines")
    return [lines for lines in places if sum(lengths[at] for at in lines) <= LONGEST_HOLE]
