"""The repositories and the settings files above a file, as they are on disk just now."""

import os
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from lsp_llm.config.exclusions import ABSOLUTE, plain_pattern
from lsp_llm.config.layers import merge
from lsp_llm.config.sources import WORKSPACE_FILE, workspace_layer
from lsp_llm.files import file_stamp
from lsp_llm.files.reading import stamp_of
from lsp_llm.files.repositories import main_work_tree
from lsp_llm.files.roots import is_project
from lsp_llm.secrets.gitignore import compile_patterns


class Patterns:
    """A list such as `context.exclude`. Letter case does not matter."""

    def __init__(self, given: tuple[str, ...] = ()) -> None:
        patterns = [plain_pattern(each).lower() for each in given if not each.startswith("!")]
        self._relative = compile_patterns(p for p in patterns if not p.startswith(ABSOLUTE))
        self._absolute = compile_patterns(p[1:] for p in patterns if p.startswith(ABSOLUTE))

    def match(self, whole: str, relatives: list[str]) -> str | None:
        """The pattern that takes a path, given whole and from each folder that they apply in."""
        found = (_matching(self._relative, each) for each in relatives)
        return next(filter(None, found), None) or _matching(self._absolute, whole.lstrip("/"))


@dataclass(frozen=True, eq=False)
class FolderRules:
    """A folder that is a work tree's top or has a settings file. A change makes a new object."""

    folder: Path
    stamp: Hashable
    is_top: bool
    is_project: bool
    main: Path | None
    """The repository's first work tree, if this is a linked one."""
    patterns: Patterns
    problem: str | None
    """Why the settings file cannot be read, so that `patterns` may lack some."""

    @property
    def file(self) -> Path:
        return self.folder / WORKSPACE_FILE


class RuleReader:
    """Reads each settings file again once it has changed. Any thread may ask."""

    def __init__(self) -> None:
        self._known: dict[str, FolderRules] = {}

    def above(self, folder: Path) -> tuple[FolderRules, ...]:
        """From this folder up, past the tops of repositories: a submodule is part of its parent."""
        found, below, name = [], "", str(folder)
        while name != below:
            if rules := self._in(name):
                found.append(rules)
            below, name = name, os.path.dirname(name)  # noqa: PTH120 (a Path is slow to make)
        return tuple(found)

    def _in(self, folder: str) -> FolderRules | None:
        git, file = (folder.rstrip(os.sep) + os.sep + name for name in (".git", WORKSPACE_FILE))
        is_top, has_file = os.path.lexists(git), os.path.lexists(file)
        if not (is_top or has_file):
            return None
        stamp = is_top, is_top and stamp_of(git), has_file and file_stamp(Path(file))
        known = self._known.get(folder)
        if known and known.stamp == stamp:
            return known
        path = Path(folder)
        settings, problems = merge([workspace_layer(path)])
        problem = next((each.detail for each in problems if each.hides_exclusions), None)
        # A half-made edit must not lift what the file excluded before.
        patterns = known.patterns if problem and known else Patterns(settings.context.exclude)
        main = main_work_tree(path) if is_top else None
        rules = FolderRules(path, stamp, is_top, is_project(path), main, patterns, problem)
        self._known[folder] = rules
        return rules


def _matching(spec: GitIgnoreSpec, name: str) -> str | None:
    index = spec.check_file(name.lower()).index if spec.patterns else None
    return None if index is None else str(getattr(spec.patterns[index], "pattern", "a pattern"))
