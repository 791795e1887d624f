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


def walk(roots: Sequence[Path], scope: Scope) -> Iterator[Folder]:
    """Goes breadth first, so that every root has its share of a cap. Follows no link."""
    waiting = deque((root, IgnoreRules.above(root)) for root in roots)
    while waiting:
        folder, rules = waiting.popleft()
        rules = rules.entering(folder)
        try:
            with os.scandir(folder) as entries:
                kinds = sorted((e.name, e.is_dir(follow_symlinks=False)) for e in entries)
        except OSError:
            continue
        yield Folder(folder, rules, [name for name, is_folder in kinds if not is_folder])
        for child in (folder / name for name, is_folder in kinds if is_folder):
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
