"""Finds the file in which a project would keep the tests of some code, and adds them to it."""

import re
import textwrap
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from lsp_llm.context.files import Files
from lsp_llm.edit.target import Target
from lsp_llm.errors import RequestError
from lsp_llm.files.paths import real_path
from lsp_llm.syntax import testing
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.outline import outline
from lsp_llm.text.markdown import fenced
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import unix_lines

_EXAMPLE_CHARACTERS = 600
_NOT_THE_PROJECTS = re.compile(r"(?:^|/)(?:\.[^/]*|vendor|target|build|dist)/")


@dataclass(frozen=True)
class Destination:
    """The file that new tests go into."""

    snapshot: Snapshot
    path: str
    exists: bool = True
    example: str = ""
    """The start of the nearest test file, whose ways the new tests should follow."""

    def guidance(self, target: Target) -> str:
        """What the model is told of it."""
        where = f"The code is in `{target.path}`, and the tests go into `{self.path}`."
        if not self.example:
            return where
        return f"{where} The project's tests look like this:\n\n{fenced(self.example)}"


def destination_for(target: Target, files: Files) -> Destination:
    """Searches the project, so call it off the event loop."""
    source, language = target.snapshot, language_of(target.snapshot)
    if not source.path or not source.path.suffix or testing.keeps_tests_inline(language):
        return Destination(source, target.path)
    root = next((root for root in files.roots if source.path.is_relative_to(root)), None)
    found = files.workspace.search.files_under(root) if root else ()
    own = (path for path in found if not _NOT_THE_PROJECTS.search(str(path)))
    existing = [path for path in own if testing.is_test_file(path, language)]
    if not root:  # A lone file has no project, and its tests stay beside it.
        root = source.path.parent
        files = replace(files, roots=[root])
    relative = PurePosixPath(source.path.relative_to(root).as_posix())
    home, example = testing.home_of_tests(relative, language, existing)
    if home == relative:
        return Destination(source, target.path)
    path = root / home
    try:
        if not real_path(path).is_relative_to(real_path(root)):
            raise RequestError("it is outside the workspace")
        known = files.read(str(path))
    except RequestError as reason:
        raise RequestError(f"The tests belong in {home}, but {reason}.") from None
    text = known.text if known else ""
    nearest = files.readable(str(root / example)) if example and not text else known
    shown = unix_lines(nearest.text if nearest and files.may_quote(nearest) else "")
    snapshot = Snapshot(path.as_uri(), text, language=source.language, path=path)
    start = shown[: shown.rfind("\n", 0, _EXAMPLE_CHARACTERS) + 1]
    return Destination(snapshot, str(home), known is not None, start)


def with_tests(destination: Destination, target: Target, tests: str) -> str:
    """The destination's new text, with `\\n` line ends."""
    language, source = language_of(target.snapshot), unix_lines(target.snapshot.text)
    text = testing.with_tests(language, unix_lines(destination.snapshot.text), tests, source)
    if destination.snapshot is target.snapshot:
        return text
    paths = PurePosixPath(destination.path), PurePosixPath(target.path)
    for each in outline(target.snapshot).definitions:
        if not each.owner and each.span.start < target.span.end > target.span.start < each.span.end:
            text = testing.with_import_of(each.name, Code(language, source), paths, text)
    return text


def without_code_under_test(tests: str, target: Target) -> str:
    """Models like to repeat a definition before they test it."""
    code = textwrap.dedent(unix_lines(target.code))
    return (tests.replace(code, "") if "\n" in code else tests).strip("\n")
