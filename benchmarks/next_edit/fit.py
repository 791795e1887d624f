"""Fits the weights of the evidence for a next edit, in process and with no model."""

import argparse
import random
from dataclasses import dataclass, field
from pathlib import Path

from lsp_llm.suggest.next_edit.verdicts import Verdicts

from benchmarks.next_edit.commits import Case, cases, changes
from benchmarks.next_edit.network import fitted
from benchmarks.next_edit.replay import Tally, is_right, replay
from lsp_llm.config.next_edit import NextEditSettings
from lsp_llm.suggest.next_edit.finder import Finder, Situation, best
from lsp_llm.suggest.next_edit.next_edit import Candidate, Evidence
from lsp_llm.suggest.next_edit.predictor import RECENT_EDITS
from lsp_llm.suggest.next_edit.weighing import WEIGHTS
from lsp_llm.text.delta import Delta
from lsp_llm.text.edit import Edit
from lsp_llm.text.recent import RecentEdits
from lsp_llm.text.snapshot import Snapshot

LABELLED_PER_ASK = 6
SHARE_BEGUN_IN_THE_MIDDLE = 0.25
"""Or the weights would say that nothing above the cursor is ever wanted."""


@dataclass
class InProcess:
    """The finder without a server. It notes whether its likeliest candidates were right."""

    confidence: float = NextEditSettings().confidence
    labelled: list[tuple[Evidence, bool]] = field(default_factory=list)

    def begin(self, case: Case) -> None:
        self.case, self._log, self._finder = case, RecentEdits(), Finder()
        self._verdicts = Verdicts()
        self._files = {path: Snapshot(path, text) for path, text in case.sources().items()}

    def edit(self, path: str, edit: Edit) -> None:
        before = self._files[path]
        self._files[path] = Snapshot(path, edit.applied_to(before.text))
        change = Delta(before, self._files[path], (edit.narrowed(),), edit.new_end)
        self._log.record(change)
        self._verdicts.follow(change)

    def ask(self, path: str, cursor: int) -> tuple[str, Edit] | None:
        self.edits = self._log.newest(RECENT_EDITS)
        search = self._finder.search(
            Situation(self._files[path], cursor, self.edits, self._files), self
        )
        for batches in (search.here(), search.elsewhere()):
            found = [candidate for batch in batches for candidate in batch]
            found = self._verdicts.applied_to(found, search.steps[0]) if found else []
            self.note(found)
            if chosen := best(search, found, self.confidence):
                self._verdicts.shown(chosen[0], search.steps[0])
                return self.placed(chosen[0])
        return None

    def note(self, found: list[Candidate]) -> None:
        weighed = sorted((c for c in found if c.evidence), key=lambda c: -c.confidence)
        self.labelled += ((c.evidence, self.is_wanted(c)) for c in weighed[:LABELLED_PER_ASK])

    def is_wanted(self, candidate: Candidate) -> bool:
        path, edit = self.placed(candidate)
        goal = self.case.after.get(path)
        return goal is not None and is_right(self._files[path].text, edit, goal)

    def placed(self, candidate: Candidate) -> tuple[str, Edit]:
        suggestion = candidate.page.suggestion(candidate.edit)
        return suggestion.uri, Edit(suggestion.span.start, candidate.edit.old, suggestion.text)

    def files_holding(self, word: str, limit: int) -> list[Snapshot]:
        return [each for each in self._files.values() if word in each.text][:limit]

    def locate(self, snapshot: Snapshot) -> tuple[str, str]:
        return "", snapshot.uri


def skipped_in(case: Case) -> int:
    chance = random.Random(case.commit)
    count = min(len(changes(text, case.after[path])) for path, text in case.before.items())
    return chance.randrange(count) if chance.random() < SHARE_BEGUN_IN_THE_MIDDLE else 0


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.next_edit.fit", description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="paths of Git repositories")
    parser.add_argument("--files", type=int, default=150, help="single files from each")
    parser.add_argument(
        "--commits", type=int, default=30, help="commits of several files from each"
    )
    options = parser.parse_args()
    system, tally = InProcess(), Tally()
    for path in options.repositories:
        single = cases(path, options.files, several_files=False)
        for case in single + cases(path, options.commits, several_files=True):
            replay(case, system, tally, skipped_in(case))
    WEIGHTS.write_text(fitted(system.labelled), "utf-8")
    print(
        f"Fitted to {len(system.labelled)} candidates. The old weights chose them, so run it twice."
    )


if __name__ == "__main__":
    main()
