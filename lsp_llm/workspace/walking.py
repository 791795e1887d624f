"""Lists the folders and files of a workspace that may be indexed."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lsp_llm.files.paths import ignores_case, real_path
from lsp_llm.files.reading import is_skipped_folder
from lsp_llm.secrets.exclusions import Scope
from lsp_llm.secrets.gitignore import IgnoreRules


class FolderContents(NamedTuple):
    """What a folder held when it was listed."""

    path: Path
    rules: IgnoreRules
    files: list[str]
    links: list[str]
    children: list[Path]
    """The folders in it that may be entered."""
    inode: int


def walk(roots: Sequence[Path], scope: Scope) -> Iterator[FolderContents]:
    """Goes breadth first, so that every root has its share of a cap. Follows no link."""
    waiting = deque((root, IgnoreRules.above(root)) for root in roots)
    while waiting:
        if folder := list_folder(*waiting.popleft(), scope):
            yield folder
            waiting += ((child, folder.rules) for child in folder.children if child not in roots)


def list_folder(path: Path, rules_above: IgnoreRules, scope: Scope) -> FolderContents | None:
    """None if it is gone or cannot be read."""
    rules = rules_above.entering(path)
    try:
        inode = path.stat().st_ino
        with os.scandir(path) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        files = [entry.name for entry in entries if entry.is_file(follow_symlinks=False)]
        folders = [path / entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
        links = [entry.name for entry in entries if entry.is_symlink()]
    except OSError:
        return None
    children = [each for each in folders if may_enter(each, rules, scope)]
    return FolderContents(path, rules, files, links, children, inode)


def is_ignored(path: Path, roots: Sequence[Path]) -> bool:
    """Whether a file is outside the roots, or hidden by the ignore files as they are now."""
    folders = list(path.parents)
    if not (root := next((folder for folder in folders if folder in roots), None)):
        return True
    rules = IgnoreRules.above(root)
    for folder in reversed(folders[: folders.index(root) + 1]):
        if folder != root and rules.ignores(folder, is_folder=True):
            return True
        rules = rules.entering(folder)
    return rules.ignores(path, is_folder=False)


def is_former_name(path: Path) -> bool:
    """Whether a name still finds its file only because a rename changed nothing but its case."""
    name = real_path(path).name if ignores_case() else path.name
    return name != path.name and name.lower() == path.name.lower()


def may_enter(folder: Path, rules: IgnoreRules, scope: Scope) -> bool:
    return not (
        is_skipped_folder(folder)
        or rules.ignores(folder, is_folder=True)
        or scope.excludes_folder(folder)
        # Windows' junctions pass for plain folders.
        or os.path.realpath(folder) != str(folder)
    )
