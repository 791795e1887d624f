"""Lists the folders and files of a workspace that may be indexed."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lsp_llm.files.paths import ignores_case, real_path
from lsp_llm.files.reading import is_skipped_folder
from lsp_llm.secrets.exclusions import Exclusions
from lsp_llm.secrets.folder_rules import FolderRules
from lsp_llm.secrets.gitignore import IgnoreRules


class FolderContents(NamedTuple):
    """What a folder held when it was listed."""

    path: Path
    rules: IgnoreRules
    settings: tuple[FolderRules, ...]
    files: list[str]
    links: list[str]
    children: list[Path]
    """The folders in it that may be entered."""
    inode: int


def walk(roots: Sequence[Path], exclusions: Exclusions) -> Iterator[FolderContents]:
    """Goes breadth first, so that every root has its share of a cap. Follows no link."""
    waiting = deque((root, IgnoreRules.above(root)) for root in roots)
    while waiting:
        if folder := list_folder(*waiting.popleft(), exclusions):
            yield folder
            waiting += ((child, folder.rules) for child in folder.children if child not in roots)


def list_folder(
    path: Path, rules_above: IgnoreRules, exclusions: Exclusions
) -> FolderContents | None:
    """None if it is gone or cannot be read."""
    rules, settings = rules_above.entering(path), exclusions.rules_in(path)
    try:
        inode = path.stat().st_ino
        with os.scandir(path) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        files = [entry.name for entry in entries if entry.is_file(follow_symlinks=False)]
        folders = [path / entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
        links = [entry.name for entry in entries if entry.is_symlink()]
    except OSError:
        return None
    children = [each for each in folders if may_enter(each, rules, exclusions)]
    return FolderContents(path, rules, settings, files, links, children, inode)


def is_former_name(path: Path) -> bool:
    """Whether a name still finds its file only because a rename changed nothing but its case."""
    name = real_path(path).name if ignores_case() else path.name
    return name != path.name and name.lower() == path.name.lower()


def may_enter(folder: Path, rules: IgnoreRules, exclusions: Exclusions) -> bool:
    return not (
        is_skipped_folder(folder)
        or rules.ignores(folder, is_folder=True)
        or exclusions.excludes_folder(folder)
        # Windows' junctions pass for plain folders.
        or os.path.realpath(folder) != str(folder)
    )
