"""How long the first answer takes, through the terminal and over LSP.

With several `--command`s, such as that of an earlier release, they take turns on one model file.
"""

import argparse
import os
import shlex
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks import product
from benchmarks.client import AUTOMATIC, Client, wait_until
from benchmarks.machine import ProcessTree, hardware
from benchmarks.markdown import table
from benchmarks.peer import Peer
from benchmarks.projects import SETS, scratch_copy
from lsp_llm.evaluation.keyboard import PATIENCE_SECONDS

PROJECT = next(each for each in SETS["report"] if each.name == "flask")
LINES_AWAY = 40
QUESTION = "What does this function return?"

Timing = tuple[str, float]


def seconds(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def end_of_a_statement(text: str, line: int) -> tuple[int, int]:
    """The first line from this one on that starts with `return`, and the offset after that word."""
    lines = text.splitlines(keepends=True)
    found = next(n for n in range(line, len(lines)) if lines[n].lstrip().startswith("return "))
    return found, len("".join(lines[:found])) + lines[found].index("return ") + len("return ")


def cut_at(text: str, offset: int) -> str:
    return text[:offset] + text[text.index("\n", offset) :]


def in_a_terminal(command: Sequence[str], model: Path, file: Path, line: int) -> Iterator[Timing]:
    with tempfile.TemporaryDirectory() as home:
        folders = {f"XDG_{kind}_HOME": f"{home}/{kind}" for kind in ("CONFIG", "DATA", "STATE")}

        def run(*arguments: object) -> float:
            words = [*command, *map(str, arguments)]
            options = {"env": os.environ | folders, "capture_output": True, "check": True}
            taken = seconds(lambda: subprocess.run(words, stdin=subprocess.DEVNULL, **options))
            wait_until(lambda: not product.daemons_of(Path(home)))
            return taken

        yield "`lsp-llm --version`", run("--version")
        yield (
            "`lsp-llm complete`, with no model loaded",
            run("complete", "--model", model, f"{file}:{line + 1}"),
        )


def in_an_editor(command: Sequence[str], model: Path, file: Path, line: int) -> Iterator[Timing]:
    text, began = file.read_text("utf-8"), time.monotonic()
    _, here = end_of_a_statement(text, line)
    text = cut_at(text, here)
    options = {"completion": {"model": str(model), "max_lines": 1}, "chat": {"model": str(model)}}
    with Client(command) as client:
        client.initialize(root=file.parents[1], options=options)
        scratch = client.open("untitled:1", "")
        client.send_inline(scratch, kind=AUTOMATIC)
        wait_until(lambda: client.command("lsp-llm.status")["state"] == "ready")
        yield "a new editor, until its model is ready", time.monotonic() - began

        def settle() -> None:
            tree = ProcessTree(client.process.pid)
            tree.wait_until_idle(time.monotonic() + PATIENCE_SECONDS, longest_timer=1)

        settle()
        uri = client.open(file, text)
        yield "asking at a new place", seconds(lambda: client.inline(uri, here))
        settle()
        there = end_of_a_statement(text, text.count("\n", 0, here) + LINES_AWAY)[1]
        client.edit(uri, there, text.index("\n", there), "")
        yield f"asking {LINES_AWAY} lines further", seconds(lambda: client.inline(uri, there))
        settle()
        chat = {"messages": [{"role": "user", "content": QUESTION}], "max_tokens": 1}
        origin = {"origin": {"uri": uri, "position": client.at(uri, there)["position"]}}
        yield "chat's first word", seconds(lambda: client.command("lsp-llm.chat", chat | origin))
    wait_until(lambda: not product.daemons_of(client.home))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=product.MODEL)
    parser.add_argument("--command", type=shlex.split, action="append")
    parser.add_argument("--rounds", type=int, default=5, help="each in another file")
    options = parser.parse_args()
    model, commands = product.pull(options.model), options.command or [product.COMMAND]
    times: dict[str, list[list[float]]] = defaultdict(lambda: [[] for _ in commands])
    with scratch_copy(PROJECT) as root:
        (root / ".git").mkdir(exist_ok=True)
        files = sorted(root.glob("*/*.py"), key=lambda file: -file.stat().st_size)
        for file in files[: options.rounds]:
            line = end_of_a_statement(file.read_text("utf-8"), 150)[0]
            for number, command in enumerate(commands):
                for measure in (in_a_terminal, in_an_editor):
                    for title, taken in measure(command, model, file, line):
                        times[title][number].append(taken)
    rows = [(title, *(f"{median(each):.2f}" for each in its)) for title, its in times.items()]
    print(table(f"Seconds, on {hardware()}", ("", *map(shlex.join, commands)), rows))

    def start_the_peer() -> None:
        with closing(Peer(model)):
            pass

    print(f"llama-server is ready after {median(seconds(start_the_peer) for _ in range(3)):.2f} s.")


if __name__ == "__main__":
    main()
