"""Several typists on one llama-server at once, beside the same typists one at a time.

Each has an lsp-llm of their own, and retypes a hole in real time. A server that is too slow for all
of them shows as fewer keys saved, and one whose slots are mixed up as more prompt tokens read.
With `--thin`, the model of `benchmarks.thin` stands for a GPU's speed, and saves no keys.
"""

import argparse
import math
import re
import shlex
import time
import urllib.request
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path

from benchmarks import metrics, product
from benchmarks.machine import ProcessTree, hardware
from benchmarks.markdown import table
from benchmarks.peer import HOST
from benchmarks.projects import SETS, Hole, holes_in, scratch_copy
from benchmarks.systems.lsp_llm import LspLlm
from benchmarks.systems.protocol import Setup
from benchmarks.systems.remote import SETTINGS, team_server
from benchmarks.thin import thin_model
from lsp_llm.evaluation.keyboard import REST_SECONDS, Keyboard
from lsp_llm.evaluation.typist import Habits, retype

DOCUMENTED = "--no-cache-idle-slots"
HEADER = "keys saved", "precision", "keys answered in time", "tokens read", "its CPU ms for a key"


def type_together(model: Path, places: Sequence[Hole], options: argparse.Namespace, at_once: int):
    """The figures under `HEADER`."""
    with ExitStack() as running:
        flags = "--metrics", *options.server_flags
        peer, ours = running.enter_context(team_server(model, *flags, slots=at_once))

        def editor(place: Hole) -> LspLlm:
            setup = Setup(model, running.enter_context(scratch_copy(place.project)), popup=False)
            started = LspLlm(setup, command=(*options.command, *ours), settings=SETTINGS)
            return running.enter_context(closing(started))

        def type_hole(system: LspLlm, place: Hole) -> tuple[dict, list[float]]:
            system.visit(place)
            system.rest()
            keyboard = Keyboard(system)
            keyboard.pass_time(time.monotonic() + REST_SECONDS)
            return asdict(retype(place.text, Habits(), keyboard.look)), keyboard.waits

        with ThreadPoolExecutor(at_once) as pool:
            runs, waits = zip(*pool.map(type_hole, list(map(editor, places)), places), strict=True)
        with urllib.request.urlopen(f"http://{HOST}:{peer.port}/metrics") as reply:
            read = re.search(r"(?m)^llamacpp:prompt_tokens_total (\S+)", reply.read().decode())[1]
        spent = ProcessTree(peer.process.pid).cpu_seconds()
    in_time = [math.isfinite(wait) for its in waits for wait in its]
    shares = metrics.saved(runs), metrics.precision(runs), sum(in_time) / len(in_time)
    per_key = 1000 * spent / len(in_time)
    return *(f"{each:.2f}" for each in shares), f"{float(read):,.0f}", f"{per_key:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--typists", type=int, default=8)
    parser.add_argument("--model", default=product.MODEL)
    parser.add_argument("--thin", action="store_true")
    parser.add_argument("--only-together", action="store_true")
    parser.add_argument("--server-flags", type=shlex.split, default=DOCUMENTED)
    parser.add_argument("--command", type=shlex.split, default=product.COMMAND)
    options = parser.parse_args()
    model = product.pull(options.model)
    model = thin_model(model, "Granite") if options.thin else model
    by_project = zip(*map(holes_in, SETS["report"]), strict=False)
    places = [hole for each in by_project for hole in each][: options.typists]
    ways = {"together": len(places)} | ({} if options.only_together else {"one at a time": 1})
    rows = [(way, *type_together(model, places, options, count)) for way, count in ways.items()]
    print(table(f"{len(places)} typists, {model.name}, {hardware()}", ("typists", *HEADER), rows))


if __name__ == "__main__":
    main()
