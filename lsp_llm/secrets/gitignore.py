"""Gitignore patterns, and the ignore files that apply to a folder."""

import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from lsp_llm.config.exclusions import is_valid_pattern
from lsp_llm.files import find_program
from lsp_llm.files.paths import folded, real_path
from lsp_llm.files.reading import FileStamp, read_text, stamp_of
from lsp_llm.files.repositories import common_git_folder, is_git_folder, top_of
from lsp_llm.secrets.credentials import is_source

_SECONDS_FOR_GIT = 5
_REMEMBERED_FOLDERS = 1024
_REMEMBERED_REPOSITORIES = 64
_INSTALLED = re.compile(
    r"(?:^|/)(?:(?:site|dist)-packages|node_modules|bower_components|vendor|Pods|lua_modules|Cellar"
    r"|lib(?:64)?/python3[\d.t]*|lib/ruby|\.cargo/(?:registry|git)|pkg/mod"
    r"|\.(?:rustup|yarn|m2|nuget|luarocks|pub-cache))/"
)

_Stamps = tuple[tuple[str, FileStamp], ...]


def compile_patterns(lines: Iterable[str]) -> GitIgnoreSpec:
    """Passes over malformed patterns, as git does."""
    return GitIgnoreSpec.from_lines(filter(is_valid_pattern, lines))


@dataclass(frozen=True)
class IgnoreRules:
    """Ignore files with the folder that each applies to, outermost first.

    Where the disk ignores case, so does Git, and so do these.
    """

    layers: tuple[tuple[str, GitIgnoreSpec], ...] = ()
    stamps: _Stamps = ()
    """Each file that they were read from, or would have been."""

    @classmethod
    def above(cls, root: Path) -> "IgnoreRules":
        """The user's rules, and those of the repository around `root` unless they hide it all."""
        top, folders = top_of(root) or root, [root, *root.parents]
        own_file = _excludes_file(top, _config_stamps(top))
        own = cls()._adding(root, [own_file])
        rules = cls()._adding(top, [own_file])
        for folder in reversed(folders[1 : folders.index(top) + 1]):
            rules = rules.entering(folder)
        return own if top == root or rules.ignores(root, is_folder=True) else rules

    def entering(self, folder: Path) -> "IgnoreRules":
        is_top = os.path.lexists(folder / ".git")
        in_git = [common_git_folder(folder) / "info/exclude"] if is_top else []
        return self._adding(folder, [*in_git, folder / ".gitignore"])

    def _adding(self, folder: Path, files: list[Path]) -> "IgnoreRules":
        stamps = (*self.stamps, *((str(file), stamp_of(file)) for file in files))
        lines = [line for file in files for line in folded(read_text(file) or "").splitlines()]
        if not lines:
            return IgnoreRules(self.layers, stamps)
        prefix = folded(str(folder)).rstrip(os.sep) + os.sep
        return IgnoreRules((*self.layers, (prefix, compile_patterns(lines))), stamps)

    def ignores(self, path: Path, *, is_folder: bool) -> bool:
        for prefix, spec in reversed(self.layers):
            relative = folded(str(path)).removeprefix(prefix) + ("/" if is_folder else "")
            if (verdict := spec.check_file(relative).include) is not None:
                return verdict
        return False


class IgnoredFiles:
    """Tells which files Git ignores just now, wherever they lie. Any thread may ask."""

    def __init__(self, roots: Sequence[Path]) -> None:
        """A root counts as a project even where the repository around it ignores all of it."""
        self._roots = roots
        self._known: dict[tuple[Path, Path], tuple[_Stamps, IgnoreRules | None]] = {}

    def is_private(self, path: Path) -> bool:
        """Whether it is ignored, or is Git's own. The code of an installed library is public."""
        names = dict.fromkeys([real_path(path.parent) / path.name, real_path(path)])
        return any(map(self._is_private, names))

    def _is_private(self, path: Path) -> bool:
        if ".git" in path.parts or is_git_folder(path.parent):
            return True
        root = next((folder for folder in path.parents if folder in self._roots), None)
        start = root or top_of(path.parent) or path.parent
        if is_source(path.name) and _INSTALLED.search(path.relative_to(start).as_posix()):
            return False
        rules = self._rules(start, path.parent)
        return rules is None or rules.ignores(path, is_folder=False)

    def _rules(self, start: Path, folder: Path) -> IgnoreRules | None:
        """None in a folder that is itself ignored."""
        stamps, known = self._known.get((start, folder), ((), None))
        if stamps and all(stamp_of(file) == stamp for file, stamp in stamps):
            return known
        configs, rules = _config_stamps(top_of(start) or start), IgnoreRules.above(start)
        folders, is_ignored = [folder, *folder.parents], False
        for each in reversed(folders[: folders.index(start) + 1]):
            if is_ignored := each != start and rules.ignores(each, is_folder=True):
                break
            rules = rules.entering(each)
        if len(self._known) >= _REMEMBERED_FOLDERS:
            self._known.clear()
        known = None if is_ignored else rules
        self._known[start, folder] = (*configs, *rules.stamps), known
        return known


def _users_git_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or _in_home(".config"), "git")


def _in_home(name: str) -> Path:
    return Path(os.path.expanduser("~"), name)  # noqa: PTH111 (Path raises without a home)


def _config_stamps(top: Path) -> _Stamps:
    """Of the files in which Git looks for `core.excludesFile`. They are often links."""
    own = _in_home(".gitconfig"), _users_git_folder() / "config", os.getenv("GIT_CONFIG_GLOBAL")
    files = (os.path.realpath(each) for each in (*own, common_git_folder(top) / "config") if each)
    return tuple((file, stamp_of(file)) for file in files)


def _excludes_file(top: Path, configs: _Stamps) -> Path:
    """The file that Git's `core.excludesFile` names, or else the one that Git reads by default."""
    named = _configured_excludes_file(top, configs) if any(stamp for _, stamp in configs) else ""
    return real_path(top / named if named else _users_git_folder() / "ignore")


@lru_cache(_REMEMBERED_REPOSITORIES)
def _configured_excludes_file(top: Path, _configs: _Stamps) -> str:
    if not (git := find_program("git")):
        return ""
    command = [str(git), "-C", str(top), "config", "--path", "core.excludesFile"]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS_FOR_GIT
        )
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(done.stdout).strip()
