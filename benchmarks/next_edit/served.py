"""The installed lsp-llm, asked over LSP as our plugins ask it."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks import product
from benchmarks.checker import CHECKERS, Editor
from benchmarks.next_edit.commits import LANGUAGES, Case
from lsp_llm.evaluation.connection import Json
from lsp_llm.evaluation.proposed_edit import ProposedEdit
from lsp_llm.text.edit import Edit

SECONDS_TO_INDEX = 1.0
"""A user has looked at the project for at least this long before the first key."""


class Served:
    """With a checker, each file that the typist opens has been checked before their first key."""

    def __init__(self, editor: Editor, options: Json) -> None:
        self.editor, self._options = editor, options
        self.root = editor.home / "0"

    def begin(self, case: Case) -> None:
        """A single file is replayed alone: what else its commit changed is not known."""
        is_single = len(case.before) == 1
        language = LANGUAGES[Path(next(iter(case.before))).suffix]
        checker = CHECKERS.get(language) if self.editor.relays else None
        self.enter(case.before if is_single and not checker else case.sources(), checker)
        settings = self._options | {"next_edit": {"other_files": not is_single}}
        self.editor.configure(settings)
        if not is_single:
            time.sleep(SECONDS_TO_INDEX)

    def enter(self, sources: dict[str, str], checker: tuple[str, ...] | None) -> None:
        left, self.root = self.root, self.root.with_name(str(int(self.root.name) + 1))
        self._sources = sources
        for name, text in sources.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text, "utf-8", newline="")
        self._paths = {(self.root / name).as_uri(): name for name in sources}
        self.editor.enter(self.root, checker)
        shutil.rmtree(left, ignore_errors=True)

    def opened(self, path: str) -> str:
        uri = (self.root / path).as_uri()
        if uri not in self.editor.texts:
            self.editor.open(uri, self._sources[path], LANGUAGES[Path(path).suffix])
            if self.editor.checker:
                self.editor.checker.settle()
        return uri

    def edit(self, path: str, edit: Edit) -> None:
        self.editor.edit(self.opened(path), edit.start, edit.old_end, edit.new)

    def ask(self, path: str, cursor: int) -> ProposedEdit | None:
        if not (edits := self.editor.next_edits(self.opened(path), cursor)):
            return None
        item, uri = edits[0], edits[0]["textDocument"]["uri"]
        text = self.editor.texts.get(uri, self._sources[self._paths[uri]])
        proposed = ProposedEdit.parse(item, self._paths[uri], text, self.editor.encoding)
        if proposed.is_jump:
            self.editor.command(item["command"]["command"], *item["command"]["arguments"])
        return proposed


@contextmanager
def served(model: str | None, *, relays: bool) -> Iterator[Served]:
    """With a model, completion works on every key, as it does for a user."""
    completion = {"model": str(product.pull(model))} if model else {"automatic": False}
    with Editor(relays=relays) as editor:
        editor.start({"completion": completion})
        if model:
            editor.request("lsp-llm/generate", {"prompt": "import", "max_tokens": 1})
        yield Served(editor, {"completion": completion})
