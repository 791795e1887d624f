"""What each feature takes over LSP and in the terminal, in a small project and in a large one.

The model is the thin one of `benchmarks.thin`, so these times are lsp-llm's own.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from benchmarks import product
from benchmarks.client import Client
from benchmarks.first_answers import PROJECT, Timing, seconds
from benchmarks.machine import ProcessTree, hardware
from benchmarks.markdown import table
from benchmarks.projects import sources
from benchmarks.thin import thin_model
from lsp_llm.evaluation.keyboard import PATIENCE_SECONDS

SIZES = {"200 lines among 20 files": (200, 20), "10,000 lines among 2,000 files": (10_000, 2000)}
FUNCTION = "def total_of(rows):\n    return sum(rows)\n\n\nprint(total_of([1]), total_of([2]))\n"
QUESTION = "where is the session cookie signed"
REPEATS = 3


def write_project(root: Path, lines: int, files: int) -> Path:
    """Gives the file to work in, which ends with `FUNCTION`."""
    texts = [text for text in sources(PROJECT).values() if text]
    (root / ".git").mkdir()
    for number, text in enumerate(islice(cycle(texts), files)):
        (folder := root / f"package_{number // 20}").mkdir(exist_ok=True)
        (folder / f"{number}.py").write_text(text[:3000].replace("_", f"_{number}_"), "utf-8")
    filler = "".join(f"def step_{n}(a):\n    return a + {n}\n\n\n" for n in range(lines // 4))
    (root / "main.py").write_text(filler + FUNCTION, "utf-8")
    return root / "main.py"


def over_lsp(model: Path, file: Path) -> Iterator[Timing]:
    chat = {"model": str(model), "max_tokens": 1}
    with Client() as client:
        options = {"completion": {"model": str(model), "max_lines": 1}, "chat": chat}
        client.initialize(root=file.parent, options=options)
        uri, text = client.open(file, file.read_text("utf-8")), file.read_text("utf-8")
        client.inline(uri)
        name, body = text.rindex("def total_of") + len("def total_of"), text.rindex("sum(rows)")

        def next_edit() -> None:
            client.edit(uri, name, name, "x")
            params = client.at(uri, name + 1)
            params["textDocument"]["version"] = client.versions[uri]
            if not client.request("textDocument/copilotInlineEdit", params)["edits"]:
                raise RuntimeError("The rename led to no next edit.")

        place = {"textDocument": {"uri": uri}, "range": client.range(uri, body, body + 3)}
        asked = {"messages": [{"role": "user", "content": QUESTION}], "max_tokens": 1}
        asked["origin"] = {"uri": uri, "position": client.at(uri, body)["position"]}
        action = {"uri": uri, "range": place["range"], "instruction": "use the session's total"}
        requests: dict[str, Callable[[], object]] = {
            "the menu of code actions": lambda: client.request(
                "textDocument/codeAction", place | {"context": {"diagnostics": []}}
            ),
            "an edit's prompt": lambda: client.command("lsp-llm.preview", {"action": action}),
            "chat's first token": lambda: client.command("lsp-llm.chat", asked),
            "search": lambda: client.command("lsp-llm.search", {"query": QUESTION}),
            "mentions": lambda: client.command("lsp-llm.mentions", {"query": "sess"}),
            "preview": lambda: client.command(
                "lsp-llm.preview", {"uri": uri, "position": place["range"]["start"]}
            ),
            "why": lambda: client.command("lsp-llm.why", {"uri": uri}),
            "the next edit after a rename": next_edit,
        }
        for title, request in requests.items():
            ProcessTree(client.process.pid).wait_until_idle(time.monotonic() + PATIENCE_SECONDS)
            yield f"LSP: {title}", median(seconds(request) for _ in range(REPEATS))


def in_a_terminal(model: Path, file: Path) -> Iterator[Timing]:
    """All but the first find what parsing the project has left in the cache folder."""
    with tempfile.TemporaryDirectory() as home:
        folders = {f"XDG_{kind}_HOME": f"{home}/{kind}" for kind in ("CONFIG", "DATA", "STATE")}

        def run(*arguments: str | Path, **more: str) -> float:
            command, env = [*product.COMMAND, *arguments], os.environ | folders | more
            options = {"stdin": subprocess.DEVNULL, "capture_output": True, "check": True}
            return seconds(lambda: subprocess.run(command, cwd=file.parent, env=env, **options))

        yield "`lsp-llm search`, the first time", run("search", QUESTION, XDG_CACHE_HOME=home)
        for name, *arguments in (
            ("search", QUESTION),
            ("complete", "--model", model, file),
            ("preview", "--model", model, file),
            ("chat", "--model", model, "--max-tokens", "1", "What does @total_of do?"),
            ("stats",),
        ):
            yield f"`lsp-llm {name}`", run(name, *arguments)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    model = thin_model(product.pull(product.MODEL), "Granite").absolute()
    rows: dict[str, list[str]] = defaultdict(list)
    for size in SIZES.values():
        with tempfile.TemporaryDirectory() as root:
            file = write_project(Path(root).resolve(), *size)
            for title, taken in (*over_lsp(model, file), *in_a_terminal(model, file)):
                rows[title].append(f"{1000 * taken:,.0f}")
    print(table(f"Milliseconds, on {hardware()}", ("", *SIZES), ((t, *r) for t, r in rows.items())))


if __name__ == "__main__":
    main()
