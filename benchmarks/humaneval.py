"""HumanEval's infilling sets through the installed server, beside llama-server's /infill.

    python -m benchmarks.humaneval FOLDER [single-line=120] [multi-line=40] [random-span=40]

FOLDER holds the `.jsonl.gz` files of github.com/openai/human-eval-infilling. The score is the exact
match with the removed text, whitespace at its end apart; nothing that a model writes is run.
Results are kept as they come, so a stopped run resumes. Report on these sets; never tune on them.
"""

import argparse
import gzip
import json
import math
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks import product
from benchmarks.markdown import table
from benchmarks.peer import Peer
from benchmarks.report import PEER
from benchmarks.results import Results
from benchmarks.scenarios import Desk
from benchmarks.systems.lsp_llm import LspLlm
from benchmarks.systems.protocol import N_CTX, THREADS, Setup
from harness import CACHE
from lsp_llm.evaluation.ghost_text import INVOKED
from lsp_llm.evaluation.holes import Hole
from lsp_llm.evaluation.keyboard import PATIENCE_SECONDS, sleep_until
from lsp_llm.evaluation.typist import PAUSE_SECONDS, Filling

SINGLE_LINE = "single-line"
SETS = {
    SINGLE_LINE: ("SingleLine", 120),
    "multi-line": ("MultiLine", 40),
    "random-span": ("RandomSpan", 40),
}
"""The name in each set's file, and how many of its tasks are sampled by default."""
ON_REQUEST = "on-request"
UNASKED = "unasked"
PEER_TOKENS = 256
TASKS_FOR_A_SERVER = 10
"""A new server has no history, so what it learns from ignored suggestions stays negligible."""
COLUMNS = {
    "exact": "exactly the text",
    "indentation_apart": "the same, its first indentation apart",
    "first_line": "exactly its first line",
    "answered": "any answer",
}


@dataclass(frozen=True)
class Task(Hole):
    name: str
    one_line: bool


Solver = Callable[[Task], str]


def tasks(folder: Path, set_name: str, count: int, seed: int) -> list[Task]:
    """A seeded sample, of which a smaller one is the beginning."""
    with gzip.open(folder / f"HumanEval-{SETS[set_name][0]}Infilling.jsonl.gz", "rt") as file:
        records = [json.loads(line) for line in file]
    random.Random(seed).shuffle(records)
    return [task_from(each, set_name) for each in records if each["canonical_solution"].strip()][
        :count
    ]


def task_from(record: dict[str, str], set_name: str) -> Task:
    """Whole lines are cut as a user would find them: the cursor on an indented empty line."""
    before, text, after = record["prompt"], record["canonical_solution"], record["suffix"]
    if set_name != "random-span":
        start, end = len(text) - len(text.lstrip()), len(text.rstrip())
        before, text, after = before + text[:start], text[start:end], text[end:] + after
    return Task(
        "solution.py", "python", before, text, after, record["task_id"], set_name == SINGLE_LINE
    )


def on_request(ours: LspLlm, task: Task) -> str:
    ours.visit(task)
    ours.ask(INVOKED).result(PATIENCE_SECONDS)
    return ours.showing()


def unasked(ours: LspLlm, task: Task) -> str:
    """The cursor rests at the end of the line above. What stands 1 s after Enter is the answer."""
    above, line_break, indentation = task.before.rpartition("\n")
    ours.visit(replace(task, before=above))
    Desk(ours, real_time=False).rest()
    pressed = time.monotonic()
    ours.edit(Filling(line_break + indentation))
    ours.ask()
    sleep_until(pressed + PAUSE_SECONDS)
    return ours.showing()


@contextmanager
def solver(system: str, model: Path, settings: dict[str, object]) -> Iterator[Solver]:
    if system == PEER:
        with closing(Peer(model, threads=THREADS, n_ctx=N_CTX)) as peer:
            yield lambda task: _infill(peer, task)
        return
    # An empty workspace, and one file at a time: tasks of one function hold each other's answers.
    with (
        tempfile.TemporaryDirectory() as root,
        closing(LspLlm(Setup(model, Path(root), popup=False), settings=settings)) as ours,
    ):

        def solve(task: Task) -> str:
            try:
                return (unasked if system == UNASKED else on_request)(ours, task)
            finally:
                ours.leave()

        yield solve


def answers(
    system: str, to_do: list[Task], options: argparse.Namespace
) -> Iterator[tuple[Task, str]]:
    for start in range(0, len(to_do), TASKS_FOR_A_SERVER):
        with solver(system, product.pull(options.model), options.settings) as solve:
            yield from ((task, solve(task)) for task in to_do[start : start + TASKS_FOR_A_SERVER])


def _infill(peer: Peer, task: Task) -> str:
    stop = ["\n"] if task.one_line else []
    answer = peer.infill(task.before, task.after, n_predict=PEER_TOKENS, stop=stop, **Peer.GREEDY)
    return str(answer["content"])


def score(task: Task, answer: str) -> dict[str, bool]:
    expected = task.text.rstrip()
    return {
        "exact": answer.rstrip() == expected,
        # A model often indents again, and a plugin could drop that.
        "indentation_apart": answer.strip() == expected.strip(),
        "first_line": answer.partition("\n")[0].rstrip() == expected.partition("\n")[0].rstrip(),
        "answered": bool(answer.strip()),
    }


def summary(results: Results, set_name: str, sample: list[Task]) -> str:
    def share(done: list[dict[str, bool]], name: str) -> str:
        value = sum(each[name] for each in done) / len(done)
        return f"{value:.2f} ± {math.sqrt(value * (1 - value) / len(done)):.2f}"

    rows = []
    for system in results.systems(set_name):
        kept = results.by_hole(set_name, system)
        if done := [score(task, kept[task.name]["answer"]) for task in sample if task.name in kept]:
            shares = (share(done, name) for name in COLUMNS)
            rows.append((system if system == PEER else f"lsp-llm, {system}", len(done), *shares))
    return table(f"HumanEval, {set_name}", ("system", "tasks", *COLUMNS.values()), rows)


def set_and_count(argument: str) -> tuple[str, int]:
    name, _, count = argument.partition("=")
    if name not in SETS:
        raise argparse.ArgumentTypeError(f"choose from {', '.join(SETS)}")
    return name, int(count or SETS[name][1])


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    systems = (ON_REQUEST, UNASKED, PEER)
    add("folder", type=Path)
    add("sets", nargs="*", type=set_and_count, metavar="SET[=N]")
    add("--systems", nargs="+", choices=systems, default=systems)
    add("--redo", nargs="+", choices=systems, default=[], help="measure these again")
    add("--seed", type=int, default=0)
    add("--model", default=product.MODEL)
    add("--settings", type=json.loads, default={}, metavar="JSON")
    add("--results", type=Path, default=CACHE / "humaneval.jsonl", metavar="FILE")
    options = parser.parse_args()
    if not any(options.folder.glob("HumanEval-*Infilling.jsonl.gz")):
        parser.error(f"{options.folder} holds none of HumanEval's infilling sets")
    return options


def main() -> None:
    options = parse_options()
    results = Results(options.results, options.model)
    text = ""
    for name, count in options.sets or map(set_and_count, SETS):
        sample = tasks(options.folder, name, count, options.seed)
        for system in options.systems:
            done = {} if system in options.redo else results.by_hole(name, system)
            to_do = [task for task in sample if task.name not in done]
            if system != UNASKED or name == SINGLE_LINE:
                for number, (task, answer) in enumerate(answers(system, to_do, options), 1):
                    results.add(name, system, task, {"answer": answer})
                    print(f"{name}, {system}: {number} of {len(to_do)}", file=sys.stderr)
        text += summary(results, name, sample)
    print(f"{options.model} on {' and '.join(results.machines())}; ± is a standard error.\n")
    print(text, end="")


if __name__ == "__main__":
    main()
