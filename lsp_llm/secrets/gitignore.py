"""Gitignore patterns, and the ignore files that apply to a folder."""

import os
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from lsp_llm.config.exclusions import is_valid_pattern
from lsp_llm.files import find_program
from lsp_llm.files.paths import folded
from lsp_llm.files.reading import FileStamp, read_text, stamp_of

_SECONDS_FOR_GIT = 5


def compile_patterns(lines: Iterable[str]) -> GitIgnoreSpec:
    """Passes over malformed patterns, as git does."""
    return GitIgnoreSpec.from_lines(filter(is_valid_pattern, lines))


@dataclass(frozen=True)
class IgnoreRules:
    """Ignore files with the folder that each applies to, outermost first.

    Where the disk ignores case, so does Git, and so do these.
    """

    layers: tuple[tuple[str, GitIgnoreSpec], ...] = ()
    stamps: tuple[tuple[str, FileStamp], ...] = ()
    """Each file that they were read from, or would have been."""

    @classmethod
    def above(cls, root: Path) -> "IgnoreRules":
        """The user's rules, and those of the repository around `root` unless they hide it all."""
        own_file = global_ignore_file()
        own = cls()._adding(root, [own_file])
        folders = [root, *root.parents]
        top = next((each for each in folders if os.path.lexists(each / ".git")), root)
        rules = cls()._adding(top, [own_file])
        for folder in reversed(folders[1 : folders.index(top) + 1]):
            rules = rules.entering(folder)
        return own if top == root or rules.ignores(root, is_folder=True) else rules

    def entering(self, folder: Path) -> "IgnoreRules":
        in_git = [folder / ".git/info/exclude"] if os.path.lexists(folder / ".git") else []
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


def global_ignore_file() -> Path:
    """The file that Git's `core.excludesFile` names, or else the one that Git reads by default."""
    home = os.path.expanduser("~")  # noqa: PTH111 (Path raises without a home)
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path(home, ".config"), "git")
    configs = (Path(home, ".gitconfig"), folder / "config", os.environ.get("GIT_CONFIG_GLOBAL"))
    stamps = tuple(stamp_of(os.path.realpath(each)) for each in configs if each)
    named = _excludes_file(stamps) if any(stamps) else ""
    return Path(os.path.realpath(named or folder / "ignore"))  # It is often a link.


@lru_cache(maxsize=1)
def _excludes_file(_config_stamps: tuple[FileStamp, ...]) -> str:
    if not (git := find_program("git")):
        return ""
    command = [str(git), "config", "--global", "--includes", "--path", "core.excludesFile"]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS_FOR_GIT
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(done.stdout).strip()
