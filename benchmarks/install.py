"""Times a plain `pip install` of the engine and the installer's compile, and compares tokens/s."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from benchmarks import product
from benchmarks.machine import hardware
from benchmarks.markdown import table, verdict
from benchmarks.systems.protocol import THREADS
from installer.package import engine_wanted

ROOT = Path(__file__).parents[1]
LONGEST_COMPILE = 0.6
SLOWEST_ENGINE = 0.95

# Each engine's own Python runs this, which has llama-cpp-python and nothing of ours.
SPEEDS = """
import argparse, json, sys, time
from pathlib import Path
from llama_cpp import Llama

def seconds(work):
    began = time.perf_counter()
    return work(), time.perf_counter() - began

path, threads, written = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
options = {"n_ctx": 2048, "n_threads": threads, "n_threads_batch": threads, "verbose": False}
model, loading = seconds(lambda: Llama(path, **options))
tokens, tokenizing = seconds(lambda: model.tokenize(Path(argparse.__file__).read_bytes()))
read = 4 * written
_, reading = seconds(lambda: model.eval(tokens[:read]))
_, writing = seconds(lambda: [model.eval([token]) for token in tokens[read : read + written]])
print(json.dumps({
    "prefill, tokens/s": read / reading,
    "decode, tokens/s": written / writing,
    "tokenizing, tokens/ms": len(tokens) / tokenizing / 1000,
    "model loads a minute": 60 / loading,
}))
"""

Row = Sequence[object]


def install(folder: Path, *arguments: str | Path) -> tuple[Path, dict[str, float]]:
    """Runs a new environment's Python with the arguments. Returns that Python, and the cost."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    python = folder / "bin" / "python"
    began, spent = time.monotonic(), _cpu_seconds_of_children()
    environment = os.environ | {"CMAKE_ARGS": "", "CCACHE_DISABLE": "1"}
    subprocess.run([python, *arguments], env=environment, stdout=sys.stderr, check=True)
    wall, cpu = time.monotonic() - began, _cpu_seconds_of_children() - spent
    return python, {"installing, seconds": wall, "installing, CPU seconds": cpu}


def _cpu_seconds_of_children() -> float:
    return os.times().children_user + os.times().children_system


def speeds(plain: Path, ours: Path, model: Path, rounds: int, tokens: int) -> Iterator[Row]:
    runs: dict[Path, list[dict[str, float]]] = {plain: [], ours: []}
    for turn in range(rounds):
        for python in (ours, plain) if turn % 2 else (plain, ours):
            command = [python, "-c", SPEEDS, model, str(THREADS), str(tokens)]
            runs[python].append(json.loads(subprocess.check_output(command)))
    for name in runs[plain][0]:
        theirs, mine = (median(run[name] for run in runs[python]) for python in (plain, ours))
        yield _row(
            name, theirs, mine, f"at least {SLOWEST_ENGINE}", mine >= SLOWEST_ENGINE * theirs
        )


def _row(name: str, theirs: float, mine: float, target: str, reached: bool) -> Row:
    return name, f"{theirs:.1f}", f"{mine:.1f}", f"{mine / theirs:.2f}", target, verdict(reached)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=product.MODEL)
    parser.add_argument("--rounds", type=int, default=7, help="timed runs of each engine")
    parser.add_argument("--tokens", type=int, default=128, help="tokens decoded in a run")
    parser.add_argument(
        "--built",
        nargs=2,
        type=Path,
        metavar=("PLAIN", "OURS"),
        help="two Pythons that have the engines already: only compare their speed",
    )
    options = parser.parse_args()

    model, rows = product.pull(options.model), []
    with tempfile.TemporaryDirectory() as scratch:
        if options.built:
            plain, ours = options.built
        else:
            pip = "-m", "pip", "install", "--quiet", "--no-cache-dir", engine_wanted(ROOT)
            plain, plain_cost = install(Path(scratch, "plain"), *pip)
            compile_it = "--engine-only", "--backend=cpu", "--engine-index=none"
            script = ROOT / "install.py", *compile_it, "--prefix", scratch
            ours, our_cost = install(Path(scratch, "ours"), *script)
            for name, theirs in plain_cost.items():
                reached = our_cost[name] <= LONGEST_COMPILE * theirs
                rows.append(
                    _row(name, theirs, our_cost[name], f"at most {LONGEST_COMPILE}", reached)
                )
        rows += speeds(plain, ours, model, options.rounds, options.tokens)

    print(f"{options.model} on {hardware()}. Speeds are medians of {options.rounds}.\n")
    header = ("", "pip install", "install.py", "ratio", "must be", "reached")
    print(table("The compiled engine", header, rows))


if __name__ == "__main__":
    main()
