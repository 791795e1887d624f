"""The folders that the editor has open, and where a file lies in them."""

from collections.abc import Iterable
from pathlib import Path, PurePath

from lsp_llm.files.paths import below, names_of, real_path


class Roots:
    """A window's folders."""

    def __init__(self, folders: Iterable[Path]) -> None:
        given = [folder.expanduser().absolute() for folder in folders]
        self.real = list(dict.fromkeys(map(real_path, given)))
        self.projects = list(filter(is_project, self.real))
        # Innermost first, and under both names where a root is reached through a link.
        self._names = sorted({*given, *self.real}, key=lambda root: (-len(root.parts), root))

    def locate(self, path: PurePath) -> tuple[str, str]:
        """The root's name and the path in it; outside every root, "" and the file's name."""
        for name in names_of(path):
            for root in self._names:
                if (relative := below(root, name)) is not None:
                    return root.name, relative
        return "", path.name

    def relatives(self, path: PurePath) -> list[str]:
        """The way to a path from each root that holds it, in whatever letter case."""
        found = (below(root, path, any_case=True) for root in self._names)
        return [relative for relative in found if relative is not None]


def is_project(folder: Path) -> bool:
    """The home folder, and whatever holds it, is nobody's project."""
    return folder.parent != folder and below(folder, real_path(Path("~").expanduser())) is None
