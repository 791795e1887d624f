"""The reader of `lsp-llm evaluate --edits`, on clones of real projects and for any build."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from benchmarks import product
from benchmarks.client import COMMAND
from benchmarks.machine import hardware
from benchmarks.markdown import table
from lsp_llm.config.settings import Settings
from lsp_llm.evaluation.commits import choose_commits
from lsp_llm.evaluation.edit_trial import run_edit_trial
from lsp_llm.evaluation.project import EvaluatedProject
from lsp_llm.evaluation.tally import EditTally

HEADER = (
    "repository",
    "keys by hand",
    "saved",
    "wrong in 100 keys",
    "ghost text: shown, wrong, taken",
    "next edits: shown, wrong, taken",
)


def main() -> None:
    prog = "python -m benchmarks.next_edit.reader"
    parser = argparse.ArgumentParser(prog=prog, description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="paths of Git repositories")
    parser.add_argument("--commits", type=int, default=2, help="from each, at about 25 s each")
    parser.add_argument("--model", default=product.MODEL, help="a preset or a file")
    parser.add_argument("--command", type=shlex.split, default=COMMAND, help="another lsp-llm")
    parser.add_argument("--config", type=Path, default=os.devnull, help="a settings file")
    options = parser.parse_args()
    model = product.pull(options.model)
    command = [
        *options.command,
        "serve",
        f"--config={options.config.absolute()}",
        f"--model={model}",
    ]
    rows, tallies = [], []
    for path in map(Path.resolve, options.repositories):
        project = EvaluatedProject(path, path, Settings())
        commits = choose_commits(project, options.commits)
        tally = run_edit_trial(command, project, commits, lambda *_: None)
        tallies.append(tally)
        rows.append(("/".join(path.parts[-2:]), *figures(tally)))
        print(*rows[-1], file=sys.stderr)
    title = f"Real commits, {options.model}, {hardware()}"
    print(table(title, HEADER, [*rows, ("all", *figures(sum(tallies, EditTally())))]))


def figures(tally: EditTally) -> tuple[object, ...]:
    offers = (f"{e.shown}, {e.wrong}, {e.taken}" for e in (tally.ghost_text, tally.next_edits))
    return tally.by_hand, f"{tally.saved:.3f}", f"{tally.wrong_per_100_keys:.1f}", *offers


if __name__ == "__main__":
    main()
