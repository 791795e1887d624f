"""Real projects at pinned versions, and the holes that are cut from them.

Holes are drawn uniformly from all places outside a project's tests, at most one to a file. Python
comes from pip, TypeScript from npm, and Go and Rust from Debian 12 by `apt-get download`.
"""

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

from harness import CACHE
from lsp_llm.evaluation import holes as cutting
from lsp_llm.evaluation.holes import Kind

HOLES_PER_PROJECT = 10
SUFFIXES = {"python": ".py", "typescript": ".ts", "go": ".go", "rust": ".rs"}
TEST_FILE = re.compile(
    r"(^|/)(tests?|__tests__|testdata|testutils?|test_helpers)[/.]"
    r"|\.(test|test-d|spec|d)\.ts$|_test\.go$"
)
RUST_TESTS = re.compile(r"^#\[cfg\(test\)\]\nmod \w+ \{.*", re.MULTILINE | re.DOTALL)

Language = Literal["python", "typescript", "go", "rust"]


@dataclass(frozen=True)
class Project:
    name: str
    version: str
    language: Language


SETS = {
    "tuning": (
        Project("click", "8.1.7", "python"),
        Project("immer", "10.1.1", "typescript"),
        Project("gin-gonic/gin", "1.8.1-1", "go"),
        Project("ignore", "0.4.18-2+b1", "rust"),
        Project("httpx", "0.27.2", "python"),
        Project("rxjs", "7.8.1", "typescript"),
        Project("sirupsen/logrus", "1.9.0-1", "go"),
        Project("grep-searcher", "0.1.10-1", "rust"),
    ),
    "report": (
        Project("flask", "3.0.3", "python"),
        Project("mobx", "6.13.5", "typescript"),
        Project("spf13/cobra", "1.6.1-1", "go"),
        Project("serde_json", "1.0.87-1", "rust"),
        Project("rich", "13.9.4", "python"),
        Project("@tanstack/query-core", "5.59.0", "typescript"),
        Project("gorilla/mux", "1.8.0-1", "go"),
        Project("semver", "1.0.14-1", "rust"),
    ),
}


@dataclass(frozen=True)
class Hole(cutting.Hole):
    """A hole in one of these projects."""

    project: Project

    @property
    def name(self) -> str:
        return f"{self.project.name}:{self.path}:{self.line}"


def holes(set_name: str, count: int, kind: Kind = "lines") -> list[Hole]:
    """The set's first holes. Languages and projects take turns, so any leading slice is mixed."""
    turns = chain.from_iterable(zip_longest(*(holes_in(each, kind) for each in SETS[set_name])))
    available = [hole for hole in turns if hole]
    if count > len(available):
        raise ValueError(f"The {set_name} set has only {len(available)} holes.")
    return available[:count]


def sources(project: Project) -> dict[str, str]:
    """The text of each file that is not a test, by its path."""
    root = _installed(project)
    files = root.rglob(f"*{SUFFIXES[project.language]}")
    paths = sorted(file.relative_to(root).as_posix() for file in files)
    return {path: (root / path).read_text("utf-8") for path in paths if not TEST_FILE.search(path)}


@cache
def holes_in(project: Project, kind: Kind = "lines") -> tuple[Hole, ...]:
    texts = sources(project)
    places = {path: places_in(path, text, kind) for path, text in texts.items()}
    chosen = cutting.draw(places, seed=project.name)[:HOLES_PER_PROJECT]
    return tuple(
        Hole(path, project.language, *cutting.cut(texts[path], lines), project)
        for path, lines in chosen
    )


@contextmanager
def whole_copy(project: Project) -> Iterator[Path]:
    # Outside this repository, whose .gitignore would hide every file from the server.
    with tempfile.TemporaryDirectory(prefix="lsp-llm-benchmark-") as scratch:
        root = Path(scratch).resolve() / Path(project.name).name
        shutil.copytree(_installed(project), root)
        yield root


@contextmanager
def scratch_copy(project: Project, kind: Kind = "lines") -> Iterator[Path]:
    """A copy of the project with all its holes of one kind cut, so that no index sees an answer."""
    with whole_copy(project) as root:
        for hole in holes_in(project, kind):
            (root / hole.path).write_text(hole.before + hole.after, "utf-8", newline="\n")
        yield root


def places_in(path: str, source: str, kind: Kind = "lines") -> list[range]:
    """Where a hole may be, outside the tests that Rust keeps at a file's end."""
    return cutting.places_in(path, RUST_TESTS.sub("", source), kind)


def _installed(project: Project) -> Path:
    """The project's source, fetched on first use. None of its code is run."""
    root = CACHE / "projects" / f"{project.name.replace('/', '-')}-{project.version}"
    root.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "projects.lock"):
        if not root.exists():
            fetch = {"python": _from_pip, "typescript": _from_npm}.get(
                project.language, _from_debian
            )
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


def _from_debian(project: Project, folder: Path) -> Path:
    is_go = project.language == "go"
    name = re.sub("[/_]", "-", project.name)
    package = f"{'golang-github' if is_go else 'librust'}-{name}-dev={project.version}"
    fetched = subprocess.run(
        ["apt-get", "download", package], cwd=folder, capture_output=True, text=True
    )
    if fetched.returncode:
        raise RuntimeError(f"{package} needs Debian 12 among apt's sources:\n{fetched.stderr}")
    subprocess.run(["dpkg-deb", "--extract", next(folder.glob("*.deb")), folder], check=True)
    if is_go:
        return folder / "usr/share/gocode/src/github.com" / project.name
    return next(folder.glob("usr/share/cargo/registry/*/src"))
