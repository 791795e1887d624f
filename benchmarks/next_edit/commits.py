"""Cases from the history of a Git repository: single files, and commits of several."""

import io
import random
import subprocess
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate, islice
from pathlib import Path, PurePosixPath

from lsp_llm.text.edit import Edit
from lsp_llm.text.strings import shared_length, unix_lines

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
        with tarfile.open(
            fileobj=io.BytesIO(_git(self.repository, "archive", f"{self.commit}^"))
        ) as tar:
            files = {
                m.name: tar.extractfile(m).read()
                for m in tar
                if m.isfile() and _is_in_workspace(m.name)
            }
        return {name: _text(data) for name, data in files.items()} | self.before


def cases(repository: Path, count: int, *, several_files: bool) -> list[Case]:
    """A seeded sample, taken whether or not the changes are alike."""
    commits = list(_commits(repository))
    random.Random(0).shuffle(commits)
    found = (_several if several_files else _single)(repository, commits)
    return list(islice(found, count))


def changes(old: str, new: str) -> list[Edit]:
    """The runs of lines that differ, from top to bottom, each at its place in `old`."""
    one, other = old.splitlines(keepends=True), new.splitlines(keepends=True)
    head = shared_length(one, other)
    tail = shared_length(one[head:][::-1], other[head:][::-1])
    starts = list(accumulate(map(len, one), initial=0))[head:]
    one, other = one[head : len(one) - tail], other[head : len(other) - tail]
    return [
        Edit(starts[i], "".join(one[i:j]), "".join(other[k:m]))
        for kind, i, j, k, m in SequenceMatcher(None, one, other).get_opcodes()
        if kind != "equal"
    ]


def _single(repository: Path, commits: list[tuple[str, list[str]]]) -> Iterator[Case]:
    for commit, paths in commits:
        path = random.Random(commit).choice(paths)
        if (case := _case(repository, commit, [path])) is not None:
            yield case


def _several(repository: Path, commits: list[tuple[str, list[str]]]) -> Iterator[Case]:
    for commit, paths in commits:
        if len(paths) in FILES and (case := _case(repository, commit, paths)):
            yield case


def _case(repository: Path, commit: str, paths: list[str]) -> Case | None:
    before, after, count = {}, {}, 0
    for path in paths:
        try:
            old, new = (
                _text(_git(repository, "show", f"{c}:{path}")) for c in (f"{commit}^", commit)
            )
        except subprocess.CalledProcessError:  # A partial clone lacks some files.
            return None
        if len(old) > MAX_FILE_CHARACTERS or "".join(old.split()) == "".join(new.split()):
            return None
        if (
            len(set(old.splitlines()) ^ set(new.splitlines()))
            > 2 * MAX_LINES_IN_A_CHANGE * CHANGES.stop
        ):
            return None
        found = changes(old, new)
        if any(max(c.old.count("\n"), c.new.count("\n")) > MAX_LINES_IN_A_CHANGE for c in found):
            return None
        before[path], after[path], count = old, new, count + len(found)
    return Case(repository, commit, before, after) if count in CHANGES else None


def _commits(repository: Path) -> Iterator[tuple[str, list[str]]]:
    """Each commit with the source files that it modifies."""
    options = "--no-merges", "--no-renames", "--diff-filter=M", "--name-only", "--format=%x00%H"
    for entry in _git(repository, "log", *options).decode(errors="replace").split("\0")[1:]:
        commit, *paths = entry.splitlines()
        if sources := list(filter(_is_source, paths)):
            yield commit, sources


def _is_in_workspace(name: str) -> bool:
    return (
        _is_source(name) or PurePosixPath(name).match("tsconfig*.json") or name.endswith("go.mod")
    )


def _is_source(name: str) -> bool:
    path = PurePosixPath(name)
    is_generated = GENERATED_FOLDERS & set(path.parts) or ".min" in path.suffixes
    return path.suffix in LANGUAGES and not is_generated and ".." not in path.parts


def _text(data: bytes) -> str:
    return unix_lines(data.decode(errors="replace"))


def _git(repository: Path, *arguments: str) -> bytes:
    return subprocess.run(
        ["git", "-C", repository, *arguments], capture_output=True, check=True
    ).stdout
