"""Prints what learning gains and costs, as Markdown."""

import argparse
from itertools import chain

from benchmarks.learning import cost, gain, idiom
from benchmarks.learning.week import week_in
from benchmarks.machine import hardware
from benchmarks.product import MODEL, pull
from benchmarks.projects import SETS, SUFFIXES
from harness.local_model import local_model

PARTS = ("idiom", "cost", "gain")
COSTED_LINES = 150


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--set", choices=SETS, default="report")
    parser.add_argument(
        "--languages", choices=SUFFIXES, nargs="+", default=["python", "typescript"]
    )
    parser.add_argument("--lines", type=int, default=1000, help="of history in each project")
    parser.add_argument("--passages", type=int, default=7, help="typed in each project")
    options = parser.parse_args()

    path = pull(options.model)
    projects = [project for project in SETS[options.set] if project.language in options.languages]
    print(f"{options.model} on {hardware()}\n")
    if "idiom" in options.only:
        print(idiom.measure(path), end="\n\n", flush=True)
    with local_model(path) as model:
        costed = gain.history_of(week_in(projects[0], min(options.lines, COSTED_LINES)))
        reports = {
            "cost": cost.measure(model, costed),
            "gain": gain.measure(model, projects, options.lines, options.passages),
        }
        for name, report in reports.items():
            for line in chain(report, [""]) if name in options.only else ():
                print(line, flush=True)


if __name__ == "__main__":
    main()
