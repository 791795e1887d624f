"""The predictor with no server, no model and no disk: for fitting, and for tests of the rules."""

import asyncio
from pathlib import Path

from lsp_llm.config.next_edit import NextEditSettings
from lsp_llm.semantics.facts import Facts
from lsp_llm.suggest.next_edit.next_edit import NextEdit
from lsp_llm.suggest.next_edit.predictor import Predictor, Wanted
from lsp_llm.text.delta import Delta
from lsp_llm.text.edit import Edit
from lsp_llm.text.recent import RecentEdit, RecentEdits
from lsp_llm.text.snapshot import Snapshot

ROOT = Path("/project").absolute()


class Project:
    """Stands in for the workspace. A file's URI is its name."""

    has_scanned = True

    def __init__(self, files: dict[str, str]) -> None:
        self.files = {name: Snapshot(name, text, path=ROOT / name) for name, text in files.items()}
        self.log = RecentEdits()
        self.predictor = Predictor(self, Facts())

    def start(self) -> None:
        pass

    def recent_edits(
        self, limit: int, *_: object, **__: object
    ) -> list[tuple[Snapshot, RecentEdit]]:
        return [(self.files[edit.uri], edit) for edit in self.log.newest(limit)]

    def files_holding(self, word: str, limit: int) -> list[Snapshot]:
        return [each for each in self.files.values() if word in each.text][:limit]

    def locate(self, snapshot: Snapshot) -> tuple[str, str]:
        return "", snapshot.uri

    def make(self, name: str, edit: Edit) -> None:
        before = self.files[name]
        self.files[name] = Snapshot(name, edit.applied_to(before.text), path=before.path)
        delta = Delta(before, self.files[name], (edit.narrowed(),), edit.new_end)
        self.log.record(delta)
        self.predictor.feedback.follow(delta)
        self.place = name, edit.new_end

    def propose(self, confidence: float = NextEditSettings().confidence) -> list[NextEdit]:
        name, cursor = self.place
        wanted = Wanted(confidence, lambda _: True)
        return asyncio.run(self.predictor.propose(self.files[name], cursor, wanted))

    def take_next(self) -> bool:
        for found in self.propose()[:1]:
            self.make(found.snapshot.uri, found.edit)
            return True
        return False
