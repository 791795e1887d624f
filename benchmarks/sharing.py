"""What each further window costs, with the daemon shared and with an engine for each."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from benchmarks import product
from benchmarks.client import INVOKED, Client
from benchmarks.machine import ProcessTree, hardware
from benchmarks.markdown import table
from benchmarks.projects import SETS, Project, holes_in, scratch_copy
from benchmarks.scenarios import PATIENCE_SECONDS

WINDOWS = 4


def use(client: Client, project: Project, root: Path) -> float:
    """Types a key and asks for a suggestion. Returns the seconds until the model was ready."""
    hole = holes_in(project)[0]
    uri = client.open(root / hole.path, hole.before + hole.after, project.language)
    cursor, pressed = len(hole.before), time.monotonic()
    client.edit(uri, cursor, cursor, hole.text[0])
    client.wait_for_state("ready")
    ready = time.monotonic() - pressed
    client.send_inline(uri, cursor + 1, INVOKED).result(PATIENCE_SECONDS)
    return ready


def windows(model: Path, *, shared: bool) -> Iterator[tuple[object, ...]]:
    settings = {"completion": {"model": str(model), "max_lines": 1}, "engine": {"shared": shared}}
    with tempfile.TemporaryDirectory() as home, ExitStack() as resources:
        clients, before = [], 0.0
        for number, project in enumerate(SETS["report"][:WINDOWS], 1):
            clients.append(client := resources.enter_context(Client(home=Path(home))))
            root = resources.enter_context(scratch_copy(project))
            client.initialize(root=root, settings=settings)
            client.command("lsp-llm.status")
            ready = use(client, project, root)
            trees = [ProcessTree(each.process.pid) for each in clients]
            for tree in trees:
                tree.wait_until_idle(time.monotonic() + PATIENCE_SECONDS, longest_timer=1)
            total = sum(tree.resident_bytes() for tree in trees) / 1e6
            loads = sum(
                log.read_text("utf-8").count(" Loaded ") for log in Path(home).rglob(product.LOGS)
            )
            yield number, f"{total:.0f}", f"{total - before:.0f}", f"{ready:.2f}", loads
            before = total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=product.MODEL)
    options = parser.parse_args()
    model = product.pull(options.model)
    print(f"{options.model} on {hardware()}.\n")
    header = ("windows", "MB in all", "MB added", "first key to ready, s", "loads so far")
    for title, shared in (("One daemon", True), ("An engine for each", False)):
        print(table(title, header, windows(model, shared=shared)))


if __name__ == "__main__":
    main()
