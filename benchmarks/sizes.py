"""What a key costs in a large file and workspace, what a large change costs, and what limits do.

Needs `prlimit`, from util-linux.
"""

import argparse
import json
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import mean, median
from unittest.mock import patch

import psutil

from benchmarks import product
from benchmarks.client import AUTOMATIC, Client
from benchmarks.machine import ProcessTree, hardware
from benchmarks.markdown import table, verdict
from benchmarks.projects import SETS, holes_in, sources
from benchmarks.scenarios import KEY_SECONDS, PATIENCE_SECONDS
from benchmarks.search.__main__ import labelled
from lsp_llm.config.settings import ContextSettings
from lsp_llm.context.files import Files
from lsp_llm.context.search import find
from lsp_llm.errors import UserError
from lsp_llm.learning.examples import MAX_EXAMPLES
from lsp_llm.server.buffer import Buffer
from lsp_llm.server.rpc.transport import MAX_MESSAGE_BYTES
from lsp_llm.server.session import MAX_DOCUMENT_CHARACTERS
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace

PROJECT = next(project for project in SETS["report"] if project.name == "rich")
LINE_COUNTS = (500, 5_000, 50_000)
AROUND_THE_CURSOR = 250
MINIFIED_CHARACTERS = 1_000_000
JSON_CHARACTERS = 560_000
EDITED_LINES = 20_000
KEYS = 60
KEYS_BETWEEN_PAUSES = 10
WORKSPACE_FILES = 10_000
MEMORY_CAP_BYTES = 1 << 30

Row = tuple[object, ...]
Insertion = tuple[int, int, str]
"""A line, a column, and the text that goes there."""


def documents() -> Iterator[tuple[str, str, str, str]]:
    """A title, and the text before, in and after a hole. The lines near it are always the same."""
    hole = max(holes_in(PROJECT), key=lambda each: min(len(each.before), len(each.after)))
    filler = "".join(sources(PROJECT).values()).splitlines(keepends=True)
    above = hole.before.splitlines(keepends=True)[-AROUND_THE_CURSOR:]
    below = hole.after.splitlines(keepends=True)[:AROUND_THE_CURSOR]
    for count in LINE_COUNTS:
        padding = list(islice(cycle(filler), count - len(above) - len(below)))
        half = len(padding) // 2
        before, after = "".join(padding[:half] + above), "".join(below + padding[half:])
        yield f"{count:,} lines", before, hole.text, after
    before, typed, after = (" ".join(text.split()) for text in (before, hole.text, after))
    reach = MINIFIED_CHARACTERS // 2
    yield "one line of 1 MB", before[-reach:] + " ", typed, " " + after[:reach]


def key_cost(model: Path, before: str, typed: str, after: str) -> tuple[float, float, float]:
    """The median and the mean wait, and the server process's CPU time, in ms for each key."""
    with product.started() as (client, home):
        client.initialize(options={"completion": {"model": str(model)}})
        client.request("lsp-llm/generate", {"prompt": "import", "max_tokens": 1})
        uri = client.open(home / "large.py", before + after)
        # The client's own positions take longer in a large file, so they are found beforehand.
        buffer = Buffer(before + typed, client.encoding)
        points = (buffer.point(len(before) + n) for n in range(KEYS + 1))
        places = [{"line": line, "character": column} for line, column in points]
        client.notify("lsp-llm/cursor", client.at(uri, len(before)))
        time.sleep(1)
        ProcessTree(client.process.pid).wait_until_idle(time.monotonic() + PATIENCE_SECONDS)

        server, waits = psutil.Process(client.process.pid), []
        spent = sum(server.cpu_times()[:2])
        for number, key in enumerate(typed[:KEYS]):
            document, pressed = {"uri": uri, "version": number + 2}, time.monotonic()
            change = {"range": {"start": places[number], "end": places[number]}, "text": key}
            client.notify(
                "textDocument/didChange", {"textDocument": document, "contentChanges": [change]}
            )
            at = {"textDocument": {"uri": uri}, "position": places[number + 1]}
            client.request(
                "textDocument/inlineCompletion", at | {"context": {"triggerKind": AUTOMATIC}}
            )
            waits.append(1000 * (time.monotonic() - pressed))
            # A pause sets off indexing, and the next key has to compete with that.
            time.sleep(KEY_SECONDS * (1 if number % KEYS_BETWEEN_PAUSES else 1.6))
        return median(waits), mean(waits), 1000 * (sum(server.cpu_times()[:2]) - spent) / KEYS


def key_costs(model: Path) -> Iterator[Row]:
    smaller: list[float] = []
    for title, *parts in documents():
        typical, average, cpu = key_cost(model, *parts)
        level = all(average <= max(1.5 * other, other + 5) for other in smaller)
        smaller = [*smaller, average][:2]
        yield title, f"{typical:.1f}", f"{average:.1f}", f"{cpu:.1f}", verdict(level)


def large_changes() -> Iterator[tuple[str, str, list[Insertion]]]:
    """A title, a text, and what a formatter inserts into it, in ascending order."""
    row = json.dumps({"név": "Zoë", "город": [1, 2]}, ensure_ascii=False, separators=(",", ":"))
    minified = f"[{','.join([row] * (JSON_CHARACTERS // (len(row) + 1)))}]"
    breaks = [(0, found.end(), "\n  ") for found in re.finditer(r"[,\[{]", minified)]
    yield "minified non-ASCII JSON", minified, breaks
    code = "".join(f"total_{line} = count({line})\n" for line in range(EDITED_LINES)) + "# 😀\n"
    yield "a file with one emoji", code, [(line, 0, "    ") for line in range(EDITED_LINES)]


def ways_to_send(text: str, insertions: list[Insertion]) -> Iterator[list[dict[str, object]]]:
    """The same change as edits in descending order, in ascending order, and as the whole text."""

    def event(line: int, column: int, new: str) -> dict[str, object]:
        place = {"line": line, "character": column}
        return {"range": {"start": place, "end": place}, "text": new}

    yield [event(*insertion) for insertion in reversed(insertions)]
    starts = [0, *(found.end() for found in re.finditer("\n", text))]
    pieces, ascending = [], []
    done = line = column = 0
    for old_line, old_column, new in insertions:
        kept = text[done : (done := starts[old_line] + old_column)]
        line, column = _after(line, column, kept)
        ascending.append(event(line, column, new))
        line, column = _after(line, column, new)
        pieces += kept, new
    yield ascending
    yield [{"text": "".join(pieces) + text[done:]}]


def _after(line: int, column: int, text: str) -> tuple[int, int]:
    *whole, last = text.split("\n")
    return line + len(whole), len(last) + (0 if whole else column)


def change_cost(text: str, events: list[dict[str, object]]) -> float:
    """The server's CPU time for one `didChange`, in seconds."""
    with product.started() as (client, home):
        client.initialize("vscode", options={"completion": {"automatic": False}})
        uri = client.open(home / "large.txt", text, "plaintext")
        client.command("lsp-llm.status")
        server = psutil.Process(client.process.pid)
        spent = sum(server.cpu_times()[:2])
        document = {"uri": uri, "version": 2}
        client.notify(
            "textDocument/didChange", {"textDocument": document, "contentChanges": events}
        )
        client.command("lsp-llm.status")
        return sum(server.cpu_times()[:2]) - spent


def change_costs() -> Iterator[Row]:
    for title, text, insertions in large_changes():
        costs = (change_cost(text, events) for events in ways_to_send(text, insertions))
        yield title, f"{len(text):,}", f"{len(insertions):,}", *(f"{cost:.2f}" for cost in costs)


def large_workspace() -> Iterator[Row]:
    texts = [text[:3000] for text in sources(PROJECT).values() if text]
    with (
        tempfile.TemporaryDirectory() as scratch,
        tempfile.TemporaryDirectory() as empty,
        patch.dict(os.environ, XDG_CACHE_HOME=empty),
    ):
        root = Path(scratch).resolve()
        for number, text in enumerate(islice(cycle(texts), WORKSPACE_FILES)):
            (folder := root / f"package_{number // 20}").mkdir(exist_ok=True)
            # Every file gets names of its own.
            (folder / f"{number}.py").write_text(text.replace("_", f"_{number}_"), "utf-8")
        process = psutil.Process()
        resident, began = process.memory_info().rss, time.monotonic()
        workspace = Workspace([root], ContextSettings())
        workspace.wait_until_indexed()
        yield "first indexing", f"{time.monotonic() - began:.0f} s"
        yield "resident memory added", f"{(process.memory_info().rss - resident) / 2**20:.0f} MiB"
        similar = partial(workspace.search.similar, remote=False)
        for title, search in (("passages", similar), ("lines", workspace.search.lines_like)):
            times = []
            for text in texts:
                began = time.monotonic()
                search(Snapshot("untitled:a.py", text), len(text) // 2, limit=24)
                times.append(1000 * (time.monotonic() - began))
            yield f"finding similar {title}", f"{median(times):.1f} ms, at most {max(times):.1f}"
        files, times = Files([root], (), workspace), []
        for case in labelled(PROJECT) * 3:
            began = time.monotonic()
            find(case.question, files)
            times.append(1000 * (time.monotonic() - began))
        yield "a search for a question", f"{median(times):.0f} ms, at most {max(times):.0f}"
        workspace.close()
        began = time.monotonic()
        with closing(Workspace([root], ContextSettings())) as again:
            again.wait_until_indexed()
        yield "indexing at the next start", f"{time.monotonic() - began:.0f} s"


def refusals() -> Iterator[Row]:
    def send(body: bytes) -> Callable[[Client], object]:
        return lambda client: client.process.stdin.write(
            b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
        )

    def retrain(client: Client) -> None:
        examples = [{"prefix": "a", "completion": "b"}] * (10 * MAX_EXAMPLES)
        with suppress(UserError):
            client.command("lsp-llm.retrain", {"examples": examples})

    excesses = {
        "a message of 640 MiB": send(b'{"id": 7, "params": "%b"}' % bytes(10 * MAX_MESSAGE_BYTES)),
        "a million nested lists": send(b"[" * 1_000_000),
        "a document of 48 million characters": lambda client: client.open(
            "untitled:huge", "x" * 3 * MAX_DOCUMENT_CHARACTERS
        ),
        "200,000 examples": retrain,
        "100,000 settings": lambda client: client.configure(
            {"completion": {f"key{number}": 1 for number in range(100_000)}}
        ),
    }
    capped = ("prlimit", f"--data={MEMORY_CAP_BYTES}", *product.COMMAND)
    for title, exceed in excesses.items():
        with product.started(capped) as (client, _):
            client.initialize()
            client.command("lsp-llm.status")
            began = time.monotonic()
            exceed(client)
            client.command("lsp-llm.status")
            errors = [each["error"]["message"] for each in client.received if "error" in each]
            yield title, f"{time.monotonic() - began:.1f}", " ".join(errors + client.shown())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=product.MODEL)
    options = parser.parse_args()
    print(f"{options.model} on {hardware()}.\n")
    print(table(f"{WORKSPACE_FILES:,} files", ("", ""), large_workspace()))
    header = ("file", "wait p50, ms", "mean", "server's CPU, ms", "within 1.5 times, or 5 ms")
    print(table("One key", header, key_costs(product.pull(options.model))))
    header = ("file", "characters", "edits", "descending", "ascending", "as the whole text")
    print(table("One formatting, in seconds of the server's CPU", header, change_costs()))
    print(table("Past a limit, in 1 GiB", ("", "seconds", "answer"), refusals()))


if __name__ == "__main__":
    main()
