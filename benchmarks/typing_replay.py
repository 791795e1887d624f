"""Replays typing against lsp-llm and llama-server, and prints the results as Markdown.

Results are kept as they come, so a stopped run resumes. For example:

    python -m benchmarks.typing_replay timed bodies waiting --chart docs/typing.svg
    python -m benchmarks.typing_replay --set tuning timed=8 --redo lsp-llm
    python -m benchmarks.typing_replay --set tuning timed=8 --systems llama-server plain healing
    python -m benchmarks.typing_replay timed --systems bold --name bold \\
        --settings '{"completion": {"confidence": 0.2}}'
"""

import argparse
import itertools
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
from benchmarks.projects import SETS, holes, scratch_copy
from benchmarks.report import OURS, PEER, report
from benchmarks.results import Results
from benchmarks.scenarios import Desk, Scenario, Typing, cold_jump, going_back, long_pause
from benchmarks.systems.llama_server import LAYOUTS, LlamaServer, Tactics
from benchmarks.systems.lsp_llm import LspLlm
from benchmarks.systems.protocol import Launcher, Setup
from harness import CACHE, ON_BATTERY
from lsp_llm.evaluation.holes import Kind
from lsp_llm.evaluation.typist import Habits

NO_CACHE = "no-cache"
LOW_POWER = "low-power"
BATTERY = "battery"
SILENT_CHECKER = "silent-checker"
CHART_LABELS = {OURS: OURS, PEER: PEER, "healing-streaming": f"{PEER}, healing"}
PEER_VARIANTS = {
    **{layout: Tactics(layout) for layout in LAYOUTS},
    "plain-short-suffix": Tactics("plain", suffix_characters=100),
    "short-suffix": Tactics(suffix_characters=100),
    "long-suffix": Tactics(suffix_characters=900),
    "streaming": Tactics(streams=True),
    "healing": Tactics("suffix-first", heals=True),
    "healing-streaming": Tactics("suffix-first", heals=True, streams=True),
    NO_CACHE: Tactics(cache=False),
}


@dataclass(frozen=True)
class Section:
    title: str
    scenario: Scenario
    holes: int
    kind: Kind = "lines"
    popup: bool = False
    busy: bool = False


SECTIONS = {
    "timed": Section("Five lines, at 200 ms a key", Typing(), 20),
    "bodies": Section("A function's body, at 200 ms a key", Typing(), 8, kind="body"),
    "waiting": Section("Waiting for every answer", Typing(waiting=True), 8),
    "line-at-a-time": Section("Taking only whole lines", Typing(Habits(line_at_a_time=True)), 8),
    "cold": Section("The first answer in a cold file", cold_jump, 8),
    "back": Section("Going back to the last three files", going_back, 1),
    "idle": Section("CPU after a pause of 30 s", long_pause, 1),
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
        LOW_POWER: partial(ours, settings={"completion": {"low_power": True}}),
        BATTERY: partial(LspLlm, command=ON_BATTERY),
        SILENT_CHECKER: partial(ours, relays=True),
        **{name: partial(LlamaServer, tactics=each) for name, each in PEER_VARIANTS.items()},
    }


def run_section(name: str, count: int, options: argparse.Namespace, results: Results) -> None:
    section = SECTIONS[name]
    scenario = section.scenario
    if section.popup and isinstance(scenario, Typing):
        scenario = replace(scenario, popup_triggers=product.trigger_characters(options.command))
    chosen = holes(options.set, count, section.kind)

    # Systems alternate by project, so that a drift in the machine's speed falls on them all.
    for project, system in itertools.product(SETS[options.set], options.systems):
        done = {} if system in options.redo else results.by_hole(name, system)
        if not (here := [h for h in chosen if h.project == project and h.name not in done]):
            continue
        launch = launchers(options)[system]
        with (
            scratch_copy(project, section.kind) as root,
            closing(launch(Setup(product.pull(options.model), root, section.popup))) as running,
        ):
            desk = Desk(running, options.real_time)
            desk.settle()
            for hole in here:
                started = time.monotonic()
                with busy_core() if section.busy else nullcontext():
                    results.add(name, system, hole, scenario(desk, hole))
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
    others = ", ".join([LOW_POWER, BATTERY, SILENT_CHECKER, *PEER_VARIANTS])
    add("--systems", nargs="+", help=f"default: {OURS} {PEER}. There are also {others}")
    add("--redo", nargs="+", default=[], metavar="SYSTEM", help="measure these again")
    add("--real-time", action="store_true", help="sit out the time in which a system is idle")
    add("--model", default=product.MODEL)
    add("--name", default=OURS, help="what to call lsp-llm as --settings and --command vary it")
    add("--settings", type=json.loads, default={}, metavar="JSON")
    add("--command", type=shlex.split, default=product.COMMAND, help="starts lsp-llm")
    add("--results", type=Path, metavar="FILE", help="default: .cache/replay-SET.jsonl")
    add("--print-only", action="store_true", help="measure nothing")
    add("--chart", type=Path, metavar="SVG")
    options = parser.parse_args()
    options.systems = options.systems or [options.name, PEER]
    if unknown := {*options.systems, *options.redo} - launchers(options).keys():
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
