"""Fits the weights of the evidence for a next edit, in process and with no model."""

import argparse
import random
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.next_edit.commits import Case, cases
from benchmarks.next_edit.in_process import Project
from benchmarks.next_edit.network import fitted
from benchmarks.next_edit.replay import Tally, replay
from lsp_llm.evaluation.places import changes
from lsp_llm.evaluation.proposed_edit import ProposedEdit, is_right
from lsp_llm.suggest.next_edit.examples import Step
from lsp_llm.suggest.next_edit.next_edit import Evidence, NextEdit
from lsp_llm.suggest.next_edit.weighing import WEIGHTS
from lsp_llm.text.edit import Edit

LABELLED_PER_ASK = 6
SHARE_BEGUN_IN_THE_MIDDLE = 0.25
"""Or the weights would say that nothing above the cursor is ever wanted."""


class InProcess:
    """The predictor without a server. It notes whether its likeliest candidates were right."""

    def __init__(self) -> None:
        self.labelled: list[tuple[Evidence, bool]] = []

    def begin(self, case: Case) -> None:
        self._case = case
        self.project = Project(case.sources() if len(case.before) > 1 else case.before)
        feedback = self.project.predictor.feedback
        filtered = feedback.filtered

        def noted(found: list[NextEdit], newest: Step) -> list[NextEdit]:
            kept = filtered(found, newest)
            weighed = sorted((each for each in kept if each.evidence), key=lambda e: -e.confidence)
            self.labelled += ((e.evidence, self.is_wanted(e)) for e in weighed[:LABELLED_PER_ASK])
            return kept

        feedback.filtered = noted

    def edit(self, path: str, edit: Edit) -> None:
        self.project.make(path, edit)

    def ask(self, path: str, cursor: int) -> ProposedEdit | None:
        self.project.place = path, cursor
        for found in self.project.propose()[:1]:
            return ProposedEdit(found.snapshot.uri, found.edit, found.placeholder)
        return None

    def is_wanted(self, found: NextEdit) -> bool:
        goal = self._case.after.get(found.snapshot.uri)
        return goal is not None and is_right(found.snapshot.text, found.edit, goal)


def skipped_in(case: Case) -> int:
    chance = random.Random(case.commit)
    count = min(len(changes(text, case.after[path])) for path, text in case.before.items())
    return chance.randrange(count) if chance.random() < SHARE_BEGUN_IN_THE_MIDDLE else 0


def labelled_in(repository: Path, files: int, commits: int) -> list[tuple[Evidence, bool]]:
    system, single = InProcess(), cases(repository, files, several_files=False)
    for case in single + cases(repository, commits, several_files=True):
        replay(case, system, Tally(), skipped_in(case))
    return system.labelled


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.next_edit.fit", description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="paths of Git repositories")
    parser.add_argument("--files", type=int, default=250, help="single files from each")
    parser.add_argument(
        "--commits", type=int, default=40, help="commits of several files from each"
    )
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        sizes = options.files, options.commits
        parts = [pool.submit(labelled_in, path, *sizes) for path in options.repositories]
        labelled = [each for part in parts for each in part.result()]
    WEIGHTS.write_text(fitted(labelled), "utf-8")
    print(f"Fitted to {len(labelled)} candidates. The old weights chose them, so run it twice.")


if __name__ == "__main__":
    main()
