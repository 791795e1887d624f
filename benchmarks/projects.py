"""Real projects at pinned versions, and the holes that are cut from them.

A hole is five consecutive ASCII lines of code: none blank, none part of a comment or a docstring.
Holes are drawn uniformly from all such places outside a project's tests, at most one to a file.
"""

import ast
import random
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import chain, zip_longest
from pathlib import Path
from typing import Literal

from filelock import FileLock

from tests.support.llama_source import CACHE

HOLE_LINES = 5
HOLES_PER_PROJECT = 10
TEST_FILE = re.compile(r"(^|/)(tests?|__tests__)/|\.(test|test-d|spec|d)\.ts$")

Language = Literal["python", "typescript"]


@dataclass(frozen=True)
class Project:
    name: str
    version: str
    language: Language


SETS = {
    "tuning": (
        Project("click", "8.1.7", "python"),
        Project("immer", "10.1.1", "typescript"),
        Project("httpx", "0.27.2", "python"),
        Project("rxjs", "7.8.1", "typescript"),
        Project("jinja2", "3.1.4", "python"),
        Project("@tanstack/table-core", "8.20.5", "typescript"),
    ),
    "report": (
        Project("flask", "3.0.3", "python"),
        Project("mobx", "6.13.5", "typescript"),
        Project("rich", "13.9.4", "python"),
        Project("@tanstack/query-core", "5.59.0", "typescript"),
        Project("starlette", "0.41.3", "python"),
        Project("@reduxjs/toolkit", "2.3.0", "typescript"),
    ),
}


@dataclass(frozen=True)
class Hole:
    """`before + text + after` is the file. The first line's indentation belongs to `before`."""

    project: Project
    path: str
    before: str
    text: str
    after: str

    @property
    def name(self) -> str:
        line = self.before.count("\n") + 1
        return f"{self.project.name}:{self.path}:{line}"


def holes(set_name: str, count: int) -> list[Hole]:
    """The set's first holes. Projects take turns, so that any leading slice is balanced."""
    turns = chain.from_iterable(zip_longest(*map(holes_in, SETS[set_name])))
    available = [hole for hole in turns if hole]
    if count > len(available):
        raise ValueError(f"The {set_name} set has only {len(available)} holes.")
    return available[:count]


def sources(project: Project) -> dict[str, str]:
    """The text of each file that is not a test, by its path."""
    root = _installed(project)
    pattern = "*.py" if project.language == "python" else "*.ts"
    paths = sorted(file.relative_to(root).as_posix() for file in root.rglob(pattern))
    return {path: (root / path).read_text("utf-8") for path in paths if not TEST_FILE.search(path)}


@cache
def holes_in(project: Project) -> tuple[Hole, ...]:
    texts = sources(project)
    places = [(path, at) for path in texts for at in hole_starts(texts[path], project.language)]
    random.Random(project.name).shuffle(places)
    first_in_file: dict[str, int] = {}
    for path, line in places:
        first_in_file.setdefault(path, line)
    chosen = list(first_in_file.items())[:HOLES_PER_PROJECT]
    return tuple(Hole(project, path, *cut(texts[path], line)) for path, line in chosen)


@contextmanager
def scratch_copy(project: Project) -> Iterator[Path]:
    """A copy of the project with all its holes cut, so that no index ever sees an answer."""
    # Outside this repository, whose .gitignore would hide every file from the server.
    with tempfile.TemporaryDirectory(prefix="lsp-llm-benchmark-") as scratch:
        root = Path(scratch).resolve() / Path(project.name).name
        shutil.copytree(_installed(project), root)
        for hole in holes_in(project):
            (root / hole.path).write_text(hole.before + hole.after, "utf-8", newline="\n")
        yield root


def hole_starts(source: str, language: Language) -> list[int]:
    """The lines, counted from 0, at which a hole may start."""
    prose = _python_prose(source) if language == "python" else _typescript_prose(source)
    is_code = [
        bool(line.strip()) and line.isascii() and number not in prose
        for number, line in enumerate(source.split("\n"))
    ]
    starts = range(len(is_code) - HOLE_LINES + 1)
    return [start for start in starts if all(is_code[start : start + HOLE_LINES])]


def cut(source: str, line: int) -> tuple[str, str, str]:
    """The text before, in and after the hole that starts at a line."""
    lines = source.split("\n")
    whole = "\n".join(lines[line : line + HOLE_LINES])
    end = sum(len(earlier) + 1 for earlier in lines[:line]) + len(whole)
    start = end - len(whole.lstrip())
    return source[:start], source[start:end], source[end:]


def _python_prose(source: str) -> set[int]:
    lines = source.split("\n")
    prose = {number for number, line in enumerate(lines) if line.lstrip().startswith("#")}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str):
            prose.update(range(node.lineno - 1, node.end_lineno or node.lineno))
    return prose


def _typescript_prose(source: str) -> set[int]:
    prose: set[int] = set()
    for comment in re.finditer(r"^[ \t]*(//[^\n]*|/\*.*?\*/)", source, re.MULTILINE | re.DOTALL):
        first = source.count("\n", 0, comment.start())
        prose.update(range(first, first + comment[0].count("\n") + 1))
    return prose


def _installed(project: Project) -> Path:
    """The project's source, fetched on first use. None of its code is run."""
    root = CACHE / "projects" / f"{project.name.replace('/', '-')}-{project.version}"
    root.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "projects.lock"):
        if not root.exists():
            fetch = _from_pip if project.language == "python" else _from_npm
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                source = fetch(project, Path(scratch))
                (Path(scratch) / "root").mkdir()
                source.rename(Path(scratch) / "root" / source.name)
                (Path(scratch) / "root").rename(root)
    return root


def _from_pip(project: Project, folder: Path) -> Path:
    options = ["--quiet", "--no-deps", "--no-compile", "--only-binary", ":all:", "--target"]
    requirement = f"{project.name}=={project.version}"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *options, str(folder), requirement], check=True
    )
    return folder / project.name


def _from_npm(project: Project, folder: Path) -> Path:
    command = ["npm", "pack", "--silent", "--ignore-scripts", f"{project.name}@{project.version}"]
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as archive:
        archive.extractall(folder, filter="data")
    return folder / "package" / "src"
