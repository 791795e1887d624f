"""Chooses commits for the reader to make again, and gives the project as it was before each."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from lsp_llm.errors import UserError
from lsp_llm.evaluation.git_history import GitRevision, files_before, revisions, texts_of
from lsp_llm.evaluation.places import changes, keys_by_hand, places
from lsp_llm.evaluation.project import MOST_FILES, EvaluatedProject
from lsp_llm.text.strings import squeezed

NEWEST_COMMITS = 1000
FEWEST_KEYS, MOST_KEYS = 20, 200
"""For one commit. Fewer are mostly a version number, and more would outweigh the others."""
MOST_FILES_IN_A_COMMIT = 5
_MOST_LINES = 80
"""Old and new together. A file with more changed is passed over before its lines are paired."""


@dataclass(frozen=True)
class Commit:
    """The files of a commit that the reader changes, by their path from the project's root."""

    id: str
    before: dict[str, str]
    after: dict[str, str]
    left_out: frozenset[str] = frozenset()
    """The other files that it modified."""

    @property
    def keys(self) -> int:
        """What it takes with no help."""
        return sum(_keys(old, self.after[path]) for path, old in self.before.items())


def choose_commits(project: EvaluatedProject, count: int) -> list[Commit]:
    """A seeded sample. Tiny commits, and parts of large ones, serve only if others are too few."""
    history = revisions(project.folder, NEWEST_COMMITS)
    random.Random(0).shuffle(history)
    if not (chosen := list(islice(_usable(project, history), count))):
        raise UserError(
            f"Found no commit to replay in {project.folder}. It takes one that changes an "
            f"existing source file, which is not excluded, by at most {MOST_KEYS} keys."
        )
    return chosen


def project_before(project: EvaluatedProject, commit: Commit) -> dict[str, str]:
    """The files that the server would have indexed. Those nearest to the commit's go first."""
    ids = _from_root(project, files_before(project.folder, commit.id))
    folders = {folder for path in commit.before for folder in Path(path).parents}
    nearest = sorted(ids, key=lambda path: -len(folders.intersection(Path(path).parents)))
    wanted = {path: ids[path] for path in islice(filter(project.lists, nearest), MOST_FILES)}
    texts = texts_of(project.folder, wanted)
    return {
        path: text for path, text in texts.items() if project.admits(path, text)
    } | commit.before


def _usable(project: EvaluatedProject, history: list[GitRevision]) -> Iterator[Commit]:
    set_aside: list[tuple[GitRevision, list[str]]] = []
    for revision in history:
        modified = _from_root(project, revision.before)
        paths = [path for path in modified if project.language_id(path) and project.lists(path)]
        whole = 0 < len(paths) <= MOST_FILES_IN_A_COMMIT and _commit(project, revision, paths)
        if whole and whole.before.keys() == set(paths) and whole.keys >= FEWEST_KEYS:
            yield whole
        elif paths:
            set_aside.append((revision, paths))
    yield from filter(None, (_commit(project, *each) for each in set_aside))


def _commit(project: EvaluatedProject, revision: GitRevision, paths: list[str]) -> Commit | None:
    """As many of the files as fit."""
    before, after, room = {}, {}, MOST_KEYS
    for path, old, new in _versions(project, revision, paths):
        if sum((each.old + each.new).count("\n") for each in changes(old, new)) > _MOST_LINES:
            continue
        if squeezed(old) != squeezed(new) and (keys := _keys(old, new)) <= room:
            before[path], after[path], room = old, new, room - keys
        if len(before) == MOST_FILES_IN_A_COMMIT:
            break
    left_out = frozenset(_from_root(project, revision.before).keys() - before.keys())
    return Commit(revision.id, before, after, left_out) if before else None


def _versions(
    project: EvaluatedProject, revision: GitRevision, paths: list[str]
) -> Iterator[tuple[str, str, str]]:
    old, new = (
        texts_of(project.folder, {path: ids[path] for path in paths})
        for ids in (_from_root(project, revision.before), _from_root(project, revision.after))
    )
    for path in filter(new.__contains__, old):
        if project.admits(path, old[path]) and project.admits(path, new[path]):
            yield path, old[path], new[path]


def _from_root(project: EvaluatedProject, ids: dict[str, str]) -> dict[str, str]:
    folder = project.folder.relative_to(project.root)
    return {(folder / path).as_posix(): blob for path, blob in ids.items()}


def _keys(old: str, new: str) -> int:
    return keys_by_hand(old, places(old, new))
