"""Where Git keeps a repository and its work trees, read from its own files."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from lsp_llm.files.paths import real_path
from lsp_llm.files.reading import read_text

_WORK_TREE = re.compile(r'^[ \t]*worktree[ \t]*=[ \t]*"?(.*?)"?[ \t\r]*$', re.MULTILINE)
_SUBMODULE = re.compile(r'^[ \t]*path[ \t]*=[ \t]*"?(.*?)"?[ \t\r]*$', re.MULTILINE)


def top_of(folder: Path) -> Path | None:
    """The nearest folder, from this one up, that is the top of a work tree."""
    return next((each for each in (folder, *folder.parents) if _is_top(each)), None)


def is_git_folder(folder: Path) -> bool:
    """Whether Git keeps its own files here, such as a commit's message."""
    return os.path.lexists(folder / "HEAD") and any(
        os.path.lexists(folder / name) for name in ("objects", "commondir")
    )


def common_git_folder(top: Path) -> Path:
    """What all work trees of a repository share. It holds `config` and `info/exclude`."""
    own = _git_folder(top)
    return _pointed_to(own, read_text(own / "commondir")) or own


def main_work_tree(top: Path) -> Path | None:
    """For a work tree that `git worktree add` made, the repository's first one."""
    common = common_git_folder(top)
    return work_tree_of(common) if common != _git_folder(top) else None


def work_tree_of(git_folder: Path, candidates: Iterable[Path] = ()) -> Path | None:
    """After `--separate-git-dir` nothing points back, so only one of the candidates can be it."""
    if link := _pointed_to(git_folder, read_text(git_folder / "gitdir")):
        return link.parent
    if named := _WORK_TREE.search(read_text(git_folder / "config") or ""):
        return _pointed_to(git_folder, named[1])
    if git_folder.name == ".git":
        return git_folder.parent
    tops = filter(None, map(top_of, candidates))
    return next((top for top in tops if _git_folder(top) == real_path(git_folder)), None)


def repositories_in(folder: Path) -> list[Path]:
    """Its submodules, and the repositories that lie directly in it."""
    names = _SUBMODULE.findall(read_text(folder / ".gitmodules") or "")
    found = [path for name in names if (path := _pointed_to(folder, name))]
    with suppress(OSError, ValueError), os.scandir(folder) as entries:
        found += [Path(each.path) for each in entries if each.is_dir(follow_symlinks=False)]
    return list(filter(_is_top, dict.fromkeys(found)))


def _is_top(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")


def _git_folder(top: Path) -> Path:
    """In a linked work tree or a submodule, `.git` is a file that names it."""
    named = (read_text(top / ".git") or "").removeprefix("gitdir:")
    return _pointed_to(top, named) or top / ".git"


def _pointed_to(folder: Path, name: str | None) -> Path | None:
    if not (name := (name or "").strip()):
        return None
    path = folder / name
    # Merely looking at a file on a share makes Windows log in there.
    is_on_another_host = path.drive.startswith(os.sep) and path.drive != folder.drive
    return None if is_on_another_host else real_path(path)
