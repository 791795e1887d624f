"""Tells which of a patch's files are excluded. A patch does not say which folder it starts from."""

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath

from lsp_llm.files.reading import read_text
from lsp_llm.files.repositories import repositories_in, top_of
from lsp_llm.secrets.exclusions import Exclusions
from lsp_llm.secrets.patches import PatchSection, hunks_of

_LONGEST_PATH = 4096


class PatchExclusions:
    """Looks for a patch's files from the roots, from more folders, and from those around them.

    It remembers its answers, so make a new one for a new request.
    """

    def __init__(
        self, exclusions: Exclusions, folders: Iterable[Path | None] = (), *, remote: bool = True
    ) -> None:
        """For a remote model, a file whose exclusions cannot be read counts as excluded."""
        self._exclusions = exclusions
        self._folders = folders
        self._remote = remote
        self._answers: dict[str, bool] = {}

    def hunks_in(self, text: str) -> list[PatchSection]:
        """Those of excluded files."""
        return list(hunks_of(text, self._excludes))

    def _excludes(self, name: str) -> bool:
        # With and without the first folder, which most patches add as `a/` and `b/`.
        plain = name[-_LONGEST_PATH:].replace(os.sep, "/").lstrip("/")
        spellings = list(filter(None, (plain, plain.partition("/")[2].lstrip("/"))))
        for each in spellings:
            if each not in self._answers:
                self._answers[each] = self._excludes_path(each)
        return name != "/dev/null" and any(self._answers[each] for each in spellings)

    def _excludes_path(self, name: str) -> bool:
        likely, possible = self._starts
        paths = [start / name for start in likely]
        sign = name.rpartition("/")[0] or name  # The file itself may be gone.
        paths += (start / name for start in possible if os.path.lexists(start / sign))
        return self._exclusions.excludes(PurePosixPath(name)) or any(
            self._exclusions.excludes(path, read_text(path) or "")
            or (self._remote and self._exclusions.doubt(path))
            for path in paths
        )

    @cached_property
    def _starts(self) -> tuple[set[Path], set[Path]]:
        """Where paths likely start, and where they start only if a path's folder is there."""
        folders = {*self._exclusions.roots.real, *filter(None, self._folders)}
        likely = folders | set(filter(None, map(top_of, folders)))
        around = (each for folder in likely for each in (*folder.parents, *repositories_in(folder)))
        return likely, set(around) - likely
