"""Replays typing against lsp-llm and llama-server, and prints the results as Markdown.

Results are kept as they come, so a stopped run resumes. For example:

    python -m benchmarks.typing_replay --chart docs/typing.svg
    python -m benchmarks.typing_replay --set tuning timed=6 waiting=6 --redo lsp-llm
    python -m benchmarks.typing_replay timed --systems bold --name bold \\
        --settings '{"completion": {"confidence": 0.2}}'
"""

import argparse
import json
import shlex
import sys
import time
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchmarks import chart, product
from benchmarks.machine import busy_core
from benchmarks.projects import SETS, Hole, holes, scratch_copy
from benchmarks.report import OURS, PEER, report
from benchmarks.results import Results
from benchmarks.scenarios import Desk, Scenario, Typing, cold_jump, going_back, long_pause
from benchmarks.systems.llama_server import LlamaServer
from benchmarks.systems.lsp_llm import LspLlm
from benchmarks.systems.protocol import Launcher, Setup
from lsp_llm.evaluation.typist import Habits
from tests.support.llama_source import CACHE

NO_CACHE = "no-cache"
LOW_POWER = "low-power"
CHART_LABELS = {OURS: OURS, PEER: PEER, NO_CACHE: "llama-server, no cache"}


@dataclass(frozen=True)
class Section:
    title: str
    scenario: Scenario
    holes: int
    also: tuple[str, ...] = (NO_CACHE,)
    """The systems that run here besides lsp-llm and llama-server."""
    popup: bool = False
    busy: bool = False


SECTIONS = {
    "timed": Section("Typing at 200 ms a key", Typing(), 20, also=(NO_CACHE, LOW_POWER)),
    "waiting": Section("Waiting for every answer", Typing(waiting=True), 20, also=()),
    "line-at-a-time": Section("A line at a time", Typing(Habits(line_at_a_time=True)), 8),
    "cold": Section("The first answer in a cold file", cold_jump, 20, also=()),
    "back": Section("Going back to the last three files", going_back, 1, also=()),
    "idle": Section("CPU after a pause of 30 s", long_pause, 1, also=()),
    "auto-close": Section("The editor closes brackets", Typing(Habits(auto_close=True)), 4),
    "typos": Section("Typos and deletes", Typing(Habits(typos=True)), 4),
    "popup": Section("The popup, as Helix asks for it", Typing(), 4, popup=True),
    "busy": Section("One core kept busy", Typing(), 4, busy=True),
}


def launchers(options: argparse.Namespace) -> dict[str, Launcher]:
    ours = partial(LspLlm, command=options.command)
    return {
        options.name: partial(ours, settings=options.settings),
        PEER: LlamaServer,
        NO_CACHE: partial(LlamaServer, cache=False),
        LOW_POWER: partial(ours, settings={"completion": {"low_power": True}}),
    }


def run_section(name: str, count: int, options: argparse.Namespace, results: Results) -> None:
    section = SECTIONS[name]
    scenario = section.scenario
    if section.popup and isinstance(scenario, Typing):
        scenario = replace(scenario, popup_triggers=product.trigger_characters(options.command))
    chosen = holes(options.set, count)
    limits = {NO_CACHE: options.no_cache_holes, LOW_POWER: options.low_power_holes}

    def to_do(system: str) -> list[Hole]:
        done = {} if system in options.redo else results.by_hole(name, system)
        return [hole for hole in chosen[: limits.get(system)] if hole.name not in done]

    # Systems alternate by project, so that a drift in the machine's speed falls on them all.
    for project in SETS[options.set]:
        for system, launch in launchers(options).items():
            in_section = system not in limits or system in section.also
            here = [hole for hole in to_do(system) if hole.project == project]
            if not here or not in_section or system not in (options.systems or [system]):
                continue
            with (
                scratch_copy(project) as root,
                closing(launch(Setup(product.pull(options.model), root, section.popup))) as running,
            ):
                desk = Desk(running, options.real_time)
                desk.settle()
                for hole in here:
                    started = time.monotonic()
                    with busy_core() if section.busy else nullcontext():
                        results.add(name, system, hole.name, scenario(desk, hole))
                    seconds = time.monotonic() - started
                    print(f"{name}, {system}, {hole.name}: {seconds:.0f} s", file=sys.stderr)


def section_and_count(argument: str) -> tuple[str, int]:
    name, _, count = argument.partition("=")
    if name not in SECTIONS:
        raise argparse.ArgumentTypeError(f"choose from {', '.join(SECTIONS)}")
    return name, int(count or SECTIONS[name].holes)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    everything = " ".join(f"{name}={section.holes}" for name, section in SECTIONS.items())
    add("sections", nargs="*", type=section_and_count, help=f"default: {everything}")
    add("--set", choices=SETS, default="report", help="the projects; tune only on `tuning`")
    add("--systems", nargs="+", help=f"only these of {OURS}, {PEER}, {NO_CACHE}, {LOW_POWER}")
    add("--redo", nargs="+", default=[], metavar="SYSTEM", help="measure these again")
    add("--no-cache-holes", type=int, default=1, metavar="N")
    add("--low-power-holes", type=int, default=4, metavar="N")
    add("--real-time", action="store_true", help="sit out the time in which a system is idle")
    add("--model", default=product.MODEL)
    add("--name", default=OURS, help="what to call lsp-llm as --settings and --command vary it")
    add("--settings", type=json.loads, default={}, metavar="JSON")
    add("--command", type=shlex.split, default=product.COMMAND, help="starts lsp-llm")
    add("--results", type=Path, metavar="FILE", help="default: .cache/replay-SET.jsonl")
    add("--print-only", action="store_true", help="measure nothing")
    add("--chart", type=Path, metavar="SVG")
    options = parser.parse_args()
    if unknown := {*(options.systems or []), *options.redo} - launchers(options).keys():
        parser.error(f"no system is called {', '.join(sorted(unknown))}")
    return options


def main() -> None:
    options = parse_options()
    results = Results(options.results or CACHE / f"replay-{options.set}.jsonl", options.model)
    if not options.print_only:
        for name, count in options.sections or map(section_and_count, SECTIONS):
            run_section(name, count, options, results)
    print(report(results, {name: section.title for name, section in SECTIONS.items()}))
    if options.chart:
        chart.draw(results, CHART_LABELS, options.chart)


if __name__ == "__main__":
    main()
