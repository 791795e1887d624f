"""The typing replay through a remote llama-server, and several typists sharing one.

The direct runs are those of `benchmarks.typing_replay`, and are measured here only if missing.
"""

import argparse
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing

from benchmarks import metrics, product
from benchmarks.client import AUTOMATIC, Client
from benchmarks.machine import hardware
from benchmarks.markdown import table
from benchmarks.projects import SETS, holes, scratch_copy
from benchmarks.report import PEER
from benchmarks.results import Results
from benchmarks.scenarios import Desk, Typing
from benchmarks.systems.llama_server import LlamaServer
from benchmarks.systems.protocol import Launcher, Setup
from benchmarks.systems.remote import SETTINGS, Remote, team_server
from harness import CACHE
from lsp_llm.evaluation.keyboard import PATIENCE_SECONDS
from lsp_llm.evaluation.typist import KEY_SECONDS

REMOTE = "through lsp-llm"
NAMES = ("apple", "river", "stone", "tiger", "cloud", "piano", "lemon", "horse")


def replay(options: argparse.Namespace) -> str:
    direct = Results(CACHE / f"replay-{options.set}.jsonl", options.model)
    remote = Results(CACHE / f"remote-{options.set}.jsonl", options.model)
    chosen = holes(options.set, options.holes)

    def measure(results: Results, system: str, launch: Launcher, *, again: bool) -> None:
        done = {} if again else results.by_hole("timed", system)
        for project in SETS[options.set]:
            if not (here := [h for h in chosen if h.project == project and h.name not in done]):
                continue
            with (
                scratch_copy(project) as root,
                closing(launch(Setup(product.pull(options.model), root, popup=False))) as running,
            ):
                desk = Desk(running, real_time=False)
                desk.settle()
                for hole in here:
                    results.add("timed", system, hole, Typing()(desk, hole))
                    print(f"{system}, {hole.name}", file=sys.stderr)

    measure(direct, PEER, LlamaServer, again=False)
    measure(remote, REMOTE, Remote, again=options.redo)
    sides = {
        system: {hole.name: results.by_hole("timed", system)[hole.name] for hole in chosen}
        for system, results in ((PEER, direct), (REMOTE, remote))
    }
    ratio = metrics.ratio(metrics.saved, sides[REMOTE], sides[PEER])
    rows = [
        (
            system,
            *(
                f"{metric(list(runs.values())):.2f}"
                for metric in (metrics.saved, metrics.precision)
            ),
        )
        for system, runs in sides.items()
    ]
    title = f"Typing at 200 ms a key, {len(chosen)} holes"
    header = ("system", "keys saved", "precision")
    return f"{table(title, header, rows)}Ratio of keys saved: {ratio}.\n\n"


def type_lines(client: Client, name: str, lines: int) -> Counter[str]:
    """Every line of a typist's file holds their name, so a reply shows whose it is."""

    def line(number: int) -> str:
        return f"item{number} = {name}.get({number})\n"

    uri = client.open(f"untitled:{name}", "".join(map(line, range(4))))
    replies = []
    tally: Counter[str] = Counter()
    for number in range(4, 4 + lines):
        for key in line(number):
            end = len(client.texts[uri])
            client.edit(uri, end, end, key)
            if key == "=":
                replies.append(invoked := client.send_inline(uri))
                wait([invoked], PATIENCE_SECONDS)
                tally["asked"] += 1
                tally["own"] += invoked.done() and f"{name}.get" in str(invoked.result())
            else:
                replies.append(client.send_inline(uri, kind=AUTOMATIC))
                time.sleep(KEY_SECONDS)
    answered, lost = wait(replies, PATIENCE_SECONDS)
    texts = [item["insertText"] for reply in answered for item in reply.result()]
    others = set(NAMES) - {name}
    crossed = sum(any(f"{other}.get" in text for other in others) for text in texts)
    tally.update(requests=len(replies), lost=len(lost), crossed=crossed, errors=len(client.shown()))
    return tally


def crowd(options: argparse.Namespace) -> str:
    names = NAMES[: options.typists]
    with team_server(product.pull(options.model)) as (_, flags), ExitStack() as editors:
        command = (*product.COMMAND, *flags)
        clients = [editors.enter_context(product.started(command))[0] for _ in names]
        for client in clients:
            client.initialize(options={"completion": SETTINGS["completion"] | {"max_lines": 1}})
        with ThreadPoolExecutor(len(names)) as pool:
            tallies = pool.map(type_lines, clients, names, [options.lines] * len(names))
            total = sum(tallies, Counter[str]())
    header = (
        "requests",
        "lost",
        "crossed",
        "error messages",
        "invoked, with the typist's own text",
    )
    row = [total[name] for name in ("requests", "lost", "crossed", "errors")]
    title = f"{len(names)} typists on one llama-server"
    return table(title, header, [(*row, f"{total['own']} of {total['asked']}")])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--holes", type=int, default=8, help="0 leaves out the replay")
    add("--typists", type=int, default=len(NAMES), choices=range(len(NAMES) + 1))
    add("--lines", type=int, default=3, help="for each typist")
    add("--set", choices=SETS, default="report")
    add("--model", default=product.MODEL)
    add("--redo", action="store_true", help="measure the remote side again")
    options = parser.parse_args()
    print(f"{options.model} on {hardware()}\n")
    if options.holes:
        print(replay(options), end="", flush=True)
    if options.typists:
        print(crowd(options), end="")


if __name__ == "__main__":
    main()
