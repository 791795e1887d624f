"""Cases from the history of a Git repository: single files, and commits of several."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from lsp_llm.evaluation.git_history import GitRevision, files_before, revisions, texts_of
from lsp_llm.evaluation.places import changes
from lsp_llm.text.strings import squeezed

LANGUAGES = {".py": "python", ".js": "javascript", ".ts": "typescript", ".go": "go", ".rs": "rust"}
CHANGES, MAX_LINES_IN_A_CHANGE, FILES = range(2, 21), 4, range(2, 6)
MAX_FILE_CHARACTERS = 200_000
GENERATED_FOLDERS = {"dist", "vendor", "node_modules"}


@dataclass(frozen=True)
class Case:
    repository: Path
    commit: str
    before: dict[str, str]
    after: dict[str, str]

    def sources(self) -> dict[str, str]:
        """The workspace before the commit, with the files that set up its checker."""
        files = files_before(self.repository, self.commit)
        wanted = {name: blob for name, blob in files.items() if _is_in_workspace(name)}
        return texts_of(self.repository, wanted)


def cases(repository: Path, count: int, *, several_files: bool) -> list[Case]:
    """A seeded sample, taken whether or not the changes are alike."""
    commits = [each for each in revisions(repository) if any(map(_is_source, each.before))]
    random.Random(0).shuffle(commits)
    return list(islice(filter(None, _tried(repository, commits, several_files)), count))


def _tried(repository: Path, commits: list[GitRevision], several: bool) -> Iterator[Case | None]:
    for commit in commits:
        paths = list(filter(_is_source, commit.before))
        if not several:
            yield _case(repository, commit, [random.Random(commit.id).choice(paths)])
        elif len(paths) in FILES:
            yield _case(repository, commit, paths)


def _case(repository: Path, commit: GitRevision, paths: list[str]) -> Case | None:
    before, after = (
        texts_of(repository, {path: ids[path] for path in paths})
        for ids in (commit.before, commit.after)
    )
    if not len(before) == len(after) == len(paths):  # A partial clone lacks some files.
        return None
    count = 0
    for old, new in zip(before.values(), after.values(), strict=True):
        if len(old) > MAX_FILE_CHARACTERS or squeezed(old) == squeezed(new):
            return None
        found = changes(old, new)
        if any(max(c.old.count("\n"), c.new.count("\n")) > MAX_LINES_IN_A_CHANGE for c in found):
            return None
        count += len(found)
    return Case(repository, commit.id, before, after) if count in CHANGES else None


def _is_in_workspace(name: str) -> bool:
    return (
        _is_source(name) or PurePosixPath(name).match("tsconfig*.json") or name.endswith("go.mod")
    )


def _is_source(name: str) -> bool:
    path = PurePosixPath(name)
    is_generated = GENERATED_FOLDERS & set(path.parts) or ".min" in path.suffixes
    return path.suffix in LANGUAGES and not is_generated
