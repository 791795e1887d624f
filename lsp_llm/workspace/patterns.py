"""Gitignore patterns, and the ignore files that apply to a folder."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from lsp_llm.workspace.reading import read_text


def compile_patterns(lines: Iterable[str]) -> GitIgnoreSpec:
    """Passes over malformed patterns, as git does."""
    return GitIgnoreSpec.from_lines(filter(_is_valid, lines))


@dataclass(frozen=True)
class IgnoreRules:
    """Ignore files with the folder that each applies to, outermost first."""

    layers: tuple[tuple[str, GitIgnoreSpec], ...] = ()

    @classmethod
    def above(cls, root: Path) -> "IgnoreRules":
        """The rules of the repository around `root`, less any that would hide all of it."""
        rules, in_repository = cls(), False
        for folder in reversed(root.parents):
            if os.path.lexists(folder / ".git"):
                rules, in_repository = cls(), True
            if in_repository:
                rules = rules.entering(folder)
        if os.path.lexists(root / ".git"):
            return cls()
        return cls() if rules.ignores(root, is_folder=True) else rules

    def entering(self, folder: Path) -> "IgnoreRules":
        texts = [read_text(folder / name) for name in (".git/info/exclude", ".gitignore")]
        lines = [line for text in texts if text for line in text.splitlines()]
        if not lines:
            return self
        prefix = str(folder).rstrip(os.sep) + os.sep
        return IgnoreRules((*self.layers, (prefix, compile_patterns(lines))))

    def ignores(self, path: Path, *, is_folder: bool) -> bool:
        for prefix, spec in reversed(self.layers):
            relative = str(path).removeprefix(prefix) + ("/" if is_folder else "")
            if (verdict := spec.check_file(relative).include) is not None:
                return verdict
        return False


def _is_valid(line: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True
