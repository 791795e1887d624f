"""Lists the folders and files of a workspace that may be indexed."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lsp_llm.workspace.patterns import IgnoreRules
from lsp_llm.workspace.reading import is_skipped_folder
from lsp_llm.workspace.scope import Scope


class Folder(NamedTuple):
    path: Path
    rules: IgnoreRules
    files: list[str]
    links: list[str]


def walk(roots: Sequence[Path], scope: Scope) -> Iterator[Folder]:
    """Goes breadth first, so that every root has its share of a cap. Follows no link."""
    waiting = deque((root, IgnoreRules.above(root)) for root in roots)
    while waiting:
        folder, rules = waiting.popleft()
        rules = rules.entering(folder)
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
            files = [entry.name for entry in entries if entry.is_file(follow_symlinks=False)]
            children = [folder / e.name for e in entries if e.is_dir(follow_symlinks=False)]
            links = [entry.name for entry in entries if entry.is_symlink()]
        except OSError:
            continue
        yield Folder(folder, rules, files, links)
        for child in children:
            if child not in roots and may_enter(child, rules, scope):
                waiting.append((child, rules))


def may_enter(folder: Path, rules: IgnoreRules, scope: Scope) -> bool:
    return not (
        is_skipped_folder(folder)
        or rules.ignores(folder, is_folder=True)
        or scope.excludes_folder(folder)
        # Windows' junctions pass for plain folders.
        or os.path.realpath(folder) != str(folder)
    )
