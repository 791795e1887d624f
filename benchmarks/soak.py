"""Four servers on one daemon and one data folder, used at random with the real model.

One user moves between four windows, and never waits for a chat or a training to end. In the last
third, a window and the daemon are killed by turns.
"""

import argparse
import random
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from statistics import median, mode
from typing import Any

import psutil

from benchmarks import product
from benchmarks.client import AUTOMATIC, INVOKED, Client
from benchmarks.machine import hardware
from benchmarks.markdown import table, verdict
from benchmarks.projects import SETS, Hole, holes_in, scratch_copy
from benchmarks.scenarios import KEY_SECONDS
from lsp_llm.errors import UserError
from lsp_llm.logs import MAX_LOG_BYTES

SHARES_OF_WINDOWS = (5, 1, 1, 1)
ACTIONS = {"type": 40, "jump": 12, "cancel": 10, "chat": 4, "retrain": 2, "configure": 4}
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct:Q8_0"
"""A small one answers more requests in the time, and hides less of a leak."""
WARM_UP_SHARE = 1 / 4
PLACES_TO_FILL_CACHES = 3
"""In each window. They all fill the daemon's."""
KILLING_SHARE = 1 / 3
SECONDS_BETWEEN_KILLS = 25
SECONDS_TO_APPLY_SETTINGS = 3
FLAT = 0.05
LAST_ANSWERS_SECONDS = 600


@dataclass(frozen=True)
class Sample:
    seconds: float
    megabytes: float
    threads: int
    descriptors: int
    is_watching: bool | None
    """The file watcher's threads and descriptors come and go with a setting. None while they do."""

    @classmethod
    def of(cls, process: psutil.Process, seconds: float, watching: bool | None = True) -> "Sample":
        megabytes = process.memory_info().rss / 1e6
        return cls(seconds, megabytes, process.num_threads(), process.num_fds(), watching)


class Window:
    def __init__(self, client: Client, model: Path, root: Path, places: Sequence[Hole]) -> None:
        self.client, self._root, self._places = client, root, places
        self._chance = random.Random(places[0].name)
        self._model = {"model": str(model)}
        self.requests: list[Future[Any]] = []
        self.process = psutil.Process(client.process.pid)
        client.initialize(root=root, settings=self._settings({"max_lines": 1}, 16, True))
        self._workspace, self._configured_at = True, time.monotonic()
        self._uri = ""
        self.jump()

    @property
    def is_watching(self) -> bool | None:
        has_settled = time.monotonic() - self._configured_at > SECONDS_TO_APPLY_SETTINGS
        return self._workspace if has_settled else None

    def fill_caches(self) -> None:
        """They have a cap, and reaching it is no leak."""
        for hole in self._places[:PLACES_TO_FILL_CACHES]:
            self.jump(hole)
            self._ask(INVOKED).result(LAST_ANSWERS_SECONDS)
        self.chat()

    def jump(self, hole: Hole | None = None) -> None:
        if self._uri:
            self.client.close_document(self._uri)
        hole = hole or self._chance.choice(self._places)
        text, self._cursor, self._to_type = hole.before + hole.after, len(hole.before), hole.text
        self._uri = self.client.open(self._root / hole.path, text, hole.project.language)
        self.client.notify("lsp-llm/cursor", self.client.at(self._uri, self._cursor))

    def type(self) -> None:
        for _ in range(self._chance.randint(3, 20)):
            if not self._to_type:
                self.jump()
            request = self._ask(AUTOMATIC)
            answered = wait([request], KEY_SECONDS).done and not request.exception()
            offered = "".join(item["insertText"] for item in request.result()) if answered else ""
            keys = offered if offered and self._to_type.startswith(offered) else self._to_type[0]
            self.client.edit(self._uri, self._cursor, self._cursor, keys)
            self._cursor, self._to_type = self._cursor + len(keys), self._to_type[len(keys) :]

    def cancel(self) -> None:
        request = self._ask(self._chance.choice((INVOKED, AUTOMATIC)))
        time.sleep(self._chance.random() / 2)
        self.client.cancel(request)

    def chat(self) -> None:
        question = f"What does this do?\n{self._chance.choice(self._places).text}"
        self._command("chat", {"messages": [{"role": "user", "content": question}]})
        time.sleep(self._chance.uniform(1, 4))
        if self._chance.random() < 0.3:
            self._command("stop", {})

    def retrain(self) -> None:
        self._command("retrain", {"max_examples": 10})
        time.sleep(self._chance.uniform(1, 4))

    def configure(self) -> None:
        choose = self._chance.choice
        completion = {"confidence": choose((0.3, 0.5)), "context_tokens": choose((300, 600))}
        tokens, self._workspace = choose((16, 64)), choose((True, False))
        self.client.configure(self._settings(completion, tokens, self._workspace))
        self._configured_at = time.monotonic()

    def settle(self) -> int:
        """Waits for all its requests. Returns how many of them the engine has failed so far."""
        wait(self.requests, LAST_ANSWERS_SECONDS)
        return sum("engine" in outcome(each) for each in self.requests) + sum(
            "engine" in message for message in self.client.shown()
        )

    def unload_and_come_back(self) -> float:
        """The megabytes while idle. Fails unless one key then loads the model again."""
        self.client.configure({"completion": self._model, "engine": {"unload_after_minutes": 0.1}})
        self.client.wait_for_state("idle")
        time.sleep(1)
        idle = Sample.of(self.process, 0).megabytes
        self.client.edit(self._uri, self._cursor, self._cursor, " ")
        self.client.wait_for_state("ready")
        return idle

    def _settings(self, completion: dict[str, Any], tokens: int, workspace: bool) -> dict[str, Any]:
        return {
            "completion": self._model | completion,
            "chat": self._model | {"max_tokens": tokens},
            "context": {"workspace": workspace},
        }

    def _ask(self, kind: int) -> Future[Any]:
        self.requests.append(self.client.send_inline(self._uri, self._cursor, kind))
        return self.requests[-1]

    def _command(self, name: str, argument: object) -> None:
        params = {"command": f"lsp-llm.{name}", "arguments": [argument]}
        self.requests.append(self.client.send("workspace/executeCommand", params))


def act(windows: Sequence[Window], chance: random.Random, done: Counter[str]) -> None:
    [window] = chance.choices(windows, SHARES_OF_WINDOWS)
    for action in chance.choices([*ACTIONS], [*ACTIONS.values()], k=4):
        getattr(window, action)()
        done[action] += 1


def work(
    windows: Sequence[Window], home: Path, seconds: float, done: Counter[str]
) -> dict[str, list[Sample]]:
    """Returns the samples of each process."""
    for window in windows:
        window.fill_caches()
    servers = {f"server {n}": window for n, window in enumerate(windows, 1)}
    [daemon] = product.daemons_of(home)
    samples: dict[str, list[Sample]] = {name: [] for name in (*servers, "daemon")}
    chance, began = random.Random(0), time.monotonic()
    while (elapsed := time.monotonic() - began) < seconds:
        act(windows, chance, done)
        for name, window in servers.items():
            samples[name].append(Sample.of(window.process, elapsed, window.is_watching))
        samples["daemon"].append(Sample.of(daemon, elapsed))
        print(f"{elapsed:.0f} s", *(each[-1] for each in samples.values()), file=sys.stderr)
    return samples


def kill_by_turns(
    windows: list[Window],
    reopen: Callable[[int], Window],
    home: Path,
    seconds: float,
    done: Counter[str],
) -> Iterator[Sequence[object]]:
    """For each kill, the most requests that a surviving window lost, and the daemons afterwards."""
    chance, end = random.Random(1), time.monotonic() + seconds
    for victim in cycle(("the daemon", "a window")):
        if time.monotonic() > end:
            return
        before = {window: window.settle() for window in windows}
        for window in windows:
            window.chat()
        if victim == "the daemon":
            product.daemons_of(home)[0].kill()
        else:
            windows[number := chance.randrange(len(windows))].process.kill()
            windows[number] = reopen(number)
        until = time.monotonic() + SECONDS_BETWEEN_KILLS
        while time.monotonic() < until:
            act(windows, chance, done)
        lost = max(window.settle() - before.get(window, 0) for window in windows)
        yield victim, lost, len(product.daemons_of(home))


def trends(samples: Sequence[Sample], seconds: float) -> Iterator[str]:
    """From the start of the time after the warm-up to its end, with the watcher in one state."""
    warm = [each for each in samples if each.seconds >= WARM_UP_SHARE * seconds]
    usual = mode(each.is_watching for each in warm if each.is_watching is not None)
    warm = [each for each in warm if each.is_watching == usual]
    quarter, half = (max(len(warm) // parts, 1) for parts in (4, 2))
    # Jobs bring threads and descriptors for a moment. A leak lifts the floor.
    for figure, level, span, allowed in (
        ("megabytes", median, quarter, FLAT),
        ("threads", min, half, 0),
        ("descriptors", min, half, 0),
    ):
        first, last = (
            level([getattr(each, figure) for each in part]) for part in (warm[:span], warm[-span:])
        )
        yield f"{first:.0f} to {last:.0f}: {verdict(last <= first * (1 + allowed))}"


def outcome(request: Future[Any]) -> str:
    if not request.done():
        return "**unanswered**"
    if isinstance(error := request.exception(), UserError):
        return str(error)
    return f"**{error!r}**" if error else "answered"


def outcomes(windows: Sequence[Window]) -> Counter[str]:
    requests = [request for window in windows for request in window.requests]
    wait(requests, LAST_ANSWERS_SECONDS)
    return Counter(map(outcome, requests))


def leftovers(home: Path) -> Iterator[Sequence[object]]:
    logs = list(home.rglob(f"{product.LOGS}*"))
    largest = max(log.stat().st_size for log in logs)
    yield "largest log, bytes", f"{largest:,}: {verdict(largest <= MAX_LOG_BYTES)}"
    yield "logs that were rotated", sum(log.suffix == ".1" for log in logs)
    yield "errors in the logs", sum(log.read_text("utf-8").count(" ERROR ") for log in logs)
    yield "adapters kept", len(list(home.rglob("logit_bias_*.json")))
    with closing(sqlite3.connect(next(home.rglob("history.sqlite3")))) as history:
        yield (
            "the history's integrity check",
            history.execute("PRAGMA integrity_check").fetchone()[0],
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--killing-share", type=float, default=KILLING_SHARE, help="of the time")
    options = parser.parse_args()
    model, seconds = product.pull(options.model), 60 * options.minutes

    with tempfile.TemporaryDirectory() as scratch, ExitStack() as resources:
        home, done = Path(scratch), Counter[str]()

        def open_window(number: int) -> Window:
            project = SETS["report"][number]
            client = resources.enter_context(Client(home=Path(scratch)))
            root = resources.enter_context(scratch_copy(project))
            return Window(client, model, root, holes_in(project))

        windows = list(map(open_window, range(len(SHARES_OF_WINDOWS))))
        calm = seconds * (1 - options.killing_share)
        samples = work(windows, home, calm, done)
        print(f"{options.model} on {hardware()}.\n")
        print(table("Replies", ("", "requests"), outcomes(windows).most_common()), end="")
        rows = [(name, *trends(series, calm)) for name, series in samples.items()]
        header = ("process", "median MB", "fewest threads", "fewest descriptors")
        print(table("Flat after the warm-up", header, rows))
        kills = kill_by_turns(windows, open_window, home, seconds - calm, done)
        print(table("Kills", ("killed", "most requests that a window lost", "daemons"), kills))
        replies = outcomes(windows).most_common()
        print(table("Replies of the windows that are left", ("", "requests"), replies), end="")
        print(table("Actions", [*done], [[*done.values()]]), end="")
        unloading = [("MB once unloaded", f"{windows[0].unload_and_come_back():.0f}")]
        print(table("Afterwards", ("", ""), [*leftovers(home), *unloading]), end="")


if __name__ == "__main__":
    main()
