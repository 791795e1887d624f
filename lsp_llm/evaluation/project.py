"""Which of the user's files an evaluation may use, and the copy that the server is given."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from pathspec import GitIgnoreSpec

from lsp_llm.config.settings import Settings
from lsp_llm.config.sources import WORKSPACE_FILE
from lsp_llm.errors import UserError
from lsp_llm.files import reading
from lsp_llm.secrets.exclusions import Exclusions
from lsp_llm.secrets.gitignore import IgnoreRules
from lsp_llm.syntax.languages import UNKNOWN, language_of
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import unix_lines
from lsp_llm.workspace.walking import may_enter, walk

MOST_FOLDERS = 2000
MOST_FILES = 2000
DATA_LANGUAGES = frozenset(("json", "json5", "yaml", "toml", "ini", "xml", "diff"))


class EvaluatedProject:
    """A folder of a project. Paths count from `root`, and today's rules apply to old files too."""

    def __init__(self, folder: Path, root: Path, settings: Settings) -> None:
        if unread := settings.context.unread:
            raise UserError(f"The exclusions in {unread[0]} cannot be read. Correct them first.")
        self.folder, self.root = folder, root
        self._languages = settings.completion.languages
        self._served = GitIgnoreSpec.from_lines(settings.completion.files or ["*"])
        self._exclusions = Exclusions([root], settings.context.exclude)
        self._rules: dict[Path, IgnoreRules | None] = {
            folder: IgnoreRules.above(folder).entering(folder)
        }
        self._folders = list(islice(walk([folder], self._exclusions), MOST_FOLDERS))
        for each in self._folders:
            for link in each.links:
                self._exclusions.note_link(each.path / link)

    def files(self) -> dict[str, str]:
        """What the server would index now."""
        paths = (
            (each.path / name).relative_to(self.root).as_posix()
            for each in self._folders
            for name in each.files
        )
        fit = (
            (path, unix_lines(text))
            for path in filter(self.lists, paths)
            if (text := reading.read_text(self.root / path)) and self.admits(path, text)
        )
        return dict(islice(fit, MOST_FILES))

    def lists(self, path: str) -> bool:
        """Whether the index would look at a file, which need not exist any more."""
        file = self.root / path
        if reading.is_skipped_file(file.name) or file.name == WORKSPACE_FILE:
            return False
        rules = self._rules_in(file.parent)
        return rules is not None and not rules.ignores(file, is_folder=False)

    def admits(self, path: str, text: str) -> bool:
        """Whether a model may read a listed file with this text."""
        file = self.root / path
        return (
            reading.looks_authored(text)
            and not self._exclusions.excludes(file, text)
            and not self._exclusions.doubt(file)
        )

    def language_id(self, path: str) -> str:
        """What an editor calls a file's language. Empty unless it is code with suggestions."""
        language = language_of(path)
        is_code = language != UNKNOWN and not language.prose and language.name not in DATA_LANGUAGES
        if not (is_code and self._served.match_file(path)):
            return ""
        ids = self._languages or [language.name]
        return next(
            (id_ for id_ in ids if language_of(Snapshot("", "", language=id_)) == language), ""
        )

    @contextmanager
    def copied(self, files: dict[str, str]) -> Iterator[Path]:
        """A temporary root with these files, and the project's settings."""
        if own_settings := reading.read_text(self.root / WORKSPACE_FILE):
            files = files | {WORKSPACE_FILE: own_settings}
        with tempfile.TemporaryDirectory(prefix="lsp-llm-") as scratch:
            copy = Path(scratch).resolve() / self.root.name
            for path, text in files.items():
                (copy / path).parent.mkdir(parents=True, exist_ok=True)
                (copy / path).write_text(text, "utf-8", newline="\n")
            yield copy

    def _rules_in(self, folder: Path) -> IgnoreRules | None:
        """None if the index would not enter the folder."""
        if folder not in self._rules:
            above = self._rules_in(folder.parent)
            enters = above is not None and may_enter(folder, above, self._exclusions)
            self._rules[folder] = above.entering(folder) if above and enters else None
        return self._rules[folder]
