"""A copy of the user's project with holes cut in it, so that no index sees their answers."""

import random
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pathspec import GitIgnoreSpec

from lsp_llm.config.settings import Settings
from lsp_llm.config.sources import WORKSPACE_FILE
from lsp_llm.errors import UserError
from lsp_llm.evaluation.holes import HOLE_LINES, Hole, cut, draw, places_in
from lsp_llm.files import reading
from lsp_llm.secrets.exclusions import Exclusions
from lsp_llm.syntax.languages import UNKNOWN, language_of
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import unix_lines
from lsp_llm.workspace.walking import walk

MOST_FOLDERS = 2000
MOST_FILES = 2000
FILES_FOR_A_HOLE = 10
"""Holes are drawn from this many files each, so that a large project is not parsed whole."""
LONGEST_HOLE = 500
"""In characters. Longer lines are mostly data, and would take minutes to type."""
DATA_LANGUAGES = frozenset(("json", "json5", "yaml", "toml", "ini", "xml", "diff"))


@dataclass(frozen=True)
class Sample:
    """The folder of the copy, and its holes."""

    root: Path
    """Of the copy."""
    holes: list[Hole]


@contextmanager
def sampled(folder: Path, root: Path, settings: Settings, count: int) -> Iterator[Sample]:
    """Up to `count` holes in `folder`, one to a file. Exclusions count from `root`."""
    files = _read_files(folder, root, settings)
    if not (holes := _choose_holes(files, settings, count)):
        raise UserError(
            f"Found no code to retype in {folder}. Give a folder with a source file that is "
            f"not excluded and has {HOLE_LINES} lines of code in a row."
        )
    files |= {hole.path: hole.before + hole.after for hole in holes}
    if own_settings := reading.read_text(root / WORKSPACE_FILE):
        files[WORKSPACE_FILE] = own_settings
    with tempfile.TemporaryDirectory(prefix="lsp-llm-") as scratch:
        copy = Path(scratch).resolve() / root.name
        for path, text in files.items():
            (copy / path).parent.mkdir(parents=True, exist_ok=True)
            (copy / path).write_text(text, "utf-8", newline="\n")
        yield Sample(copy, holes)


def _read_files(folder: Path, root: Path, settings: Settings) -> dict[str, str]:
    """The files that the server would index, by their path from the root."""
    if unread := settings.context.unread:
        raise UserError(f"The exclusions in {unread[0]} cannot be read. Correct them first.")
    exclusions = Exclusions([root], settings.context.exclude)
    folders = list(islice(walk([folder], exclusions), MOST_FOLDERS))
    for each in folders:
        for link in each.links:
            exclusions.note_link(each.path / link)
    paths = (
        each.path / name
        for each in folders
        for name in each.files
        if not reading.is_skipped_file(name)
        and not each.rules.ignores(each.path / name, is_folder=False)
    )
    fit = (
        (path.relative_to(root).as_posix(), unix_lines(text))
        for path in paths
        if (text := reading.read_text(path))
        and reading.looks_authored(text)
        and not exclusions.excludes(path, text)
    )
    return dict(islice(fit, MOST_FILES))


def _choose_holes(files: dict[str, str], settings: Settings, count: int) -> list[Hole]:
    wanted = GitIgnoreSpec.from_lines(settings.completion.files or ["*"])
    paths = [path for path in sorted(files) if wanted.match_file(path) and _is_code(path)]
    random.Random(0).shuffle(paths)
    offers = (
        (path, _short_places(path, files[path])) for path in paths if _language_id(path, settings)
    )
    places = dict(
        islice(((path, found) for path, found in offers if found), count * FILES_FOR_A_HOLE)
    )
    return [
        Hole(path, _language_id(path, settings), *cut(files[path], lines))
        for path, lines in draw(places, seed="evaluate")[:count]
    ]


def _short_places(path: str, source: str) -> list[range]:
    lengths = [len(line.strip()) for line in source.split("\n")]
    places = places_in(path, source, "lines")
    return [lines for lines in places if sum(lengths[at] for at in lines) <= LONGEST_HOLE]


def _is_code(path: str) -> bool:
    language = language_of(path)
    return language != UNKNOWN and not language.prose and language.name not in DATA_LANGUAGES


def _language_id(path: str, settings: Settings) -> str:
    """What an editor calls a file's language. Empty if the settings give it no suggestions."""
    language = language_of(path)
    ids = settings.completion.languages or [language.name]
    return next((id_ for id_ in ids if language_of(Snapshot("", "", language=id_)) == language), "")
