"""Replays real commits through lsp-llm and through plain repetition, and prints one table."""

import argparse
import statistics
from pathlib import Path

from benchmarks.machine import hardware
from benchmarks.markdown import table
from benchmarks.next_edit.commits import cases
from benchmarks.next_edit.repetition import Repetition
from benchmarks.next_edit.replay import Tally, replay
from benchmarks.next_edit.served import served

HEADER = (
    "cases",
    "system",
    "later changes",
    "made",
    "shown",
    "led",
    "precision",
    "median ms",
    "p95 ms",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.next_edit", description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="paths of Git repositories")
    parser.add_argument("--files", type=int, default=40, help="single files from each")
    parser.add_argument(
        "--commits", type=int, default=10, help="commits of several files from each"
    )
    parser.add_argument("--model", help="a preset or a file; without it, no model is loaded")
    parser.add_argument(
        "--relay", action="store_true", help="beside Pyright or TypeScript's server"
    )
    options = parser.parse_args()
    rows = []
    with served(options.model, relays=options.relay) as ours:
        for kind, count in (("single files", options.files), ("several files", options.commits)):
            several = kind == "several files"
            sample = [
                c
                for path in options.repositories
                for c in cases(path, count, several_files=several)
            ]
            for name, system in (("lsp-llm", ours), ("plain repetition", Repetition())):
                tally = Tally()
                for case in sample:
                    replay(case, system, tally)
                rows += [(f"{len(sample)} of {kind}", name, *figures(tally))] if sample else []
    print(table(f"Next edit, {options.model or 'no model'}, {hardware()}", HEADER, rows))


def figures(tally: Tally) -> tuple[object, ...]:
    made, precision = tally.made / tally.later, tally.right / max(tally.shown, 1)
    waits = statistics.median(tally.waits), statistics.quantiles(tally.waits, n=20)[-1]
    return (
        tally.later,
        f"{made:.2f}",
        tally.shown,
        tally.led,
        f"{precision:.2f}",
        *(round(1000 * w) for w in waits),
    )


if __name__ == "__main__":
    main()
