"""Compares chat with llama-server's, and measures what a streaming chat costs completion."""

import argparse
import http.client
import itertools
import json
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks import product
from benchmarks.engine import GREEDY, Row
from benchmarks.machine import ProcessTree, hardware
from benchmarks.markdown import table, verdict
from benchmarks.metrics import p95_wait
from benchmarks.peer import HOST, Peer
from benchmarks.projects import Hole, holes, holes_in, scratch_copy
from benchmarks.scenarios import Desk, Typing
from benchmarks.systems.lsp_llm import LspLlm
from benchmarks.systems.protocol import N_CTX, THREADS, Setup
from lsp_llm.evaluation.keyboard import PATIENCE_SECONDS

TOPICS = ("hash table", "binary heap", "linked list", "mutex", "socket", "compiler", "cache")
QUESTIONS = (
    "What is a {}, and what do programmers use one for?",
    "How would you build a simple {} in Python?",
    "What mistakes do beginners make with a {}?",
    "How do you test that a {} works as it should?",
    "Sum up what you have said about the {}, as advice for a new colleague.",
)
EARLIER_TOKENS = 32
FIFTH_TOKENS = 64
LEVEL = 0.95

Messages = list[dict[str, str]]


@dataclass(frozen=True)
class Turn:
    text: str
    prompt_tokens: int
    first_token_ms: float
    tokens_per_second: float

    @classmethod
    def of(cls, text: str, read: int, written: int, sent: float, arrivals: list[float]) -> "Turn":
        rate = (written - 1) / (arrivals[-1] - arrivals[0])
        return cls(text, read, 1000 * (arrivals[0] - sent), rate)


def our_turn(ours: LspLlm, messages: Messages, tokens: int) -> Turn:
    sent = time.monotonic()
    answer, arrivals = ours.generate(
        messages=messages, min_tokens=tokens, max_tokens=tokens, temperature=0
    )
    return Turn.of(answer["text"], answer["usage"]["prompt_tokens"], tokens, sent, arrivals)


def peer_turn(peer: Peer, messages: Messages, tokens: int) -> Turn:
    sent, text, arrivals, read = time.monotonic(), "", [], 0
    options = GREEDY | {"cache_prompt": True, "ignore_eos": True, "max_tokens": tokens}
    for event in peer_chat(peer, messages=messages, stream=True, **options):
        if piece := event["choices"] and event["choices"][0]["delta"].get("content"):
            text += piece
            arrivals.append(time.monotonic())
        if timings := event.get("timings"):
            read = timings["prompt_n"] + timings["cache_n"]
    return Turn.of(text, read, tokens, sent, arrivals)


def peer_chat(peer: Peer, **request: object) -> Iterator[dict]:
    with closing(http.client.HTTPConnection(HOST, peer.port, timeout=600)) as connection:
        headers = {"Content-Type": "application/json"}
        connection.request("POST", "/v1/chat/completions", json.dumps(request), headers)
        for line in connection.getresponse():
            if line.startswith(b"data: {"):
                yield json.loads(line.removeprefix(b"data: "))


def fifth_turns(ours: LspLlm, peer: Peer, rounds: int) -> Iterator[Row]:
    """Each system goes on from its own answers, and they take turns at going first."""
    fifths: dict[object, list[Turn]] = {ours: [], peer: []}
    for number, topic in enumerate(TOPICS[:rounds]):
        for system, ask in [(ours, our_turn), (peer, peer_turn)][:: -1 if number % 2 else 1]:
            messages: Messages = []
            for question in QUESTIONS:
                for tree in (ours.processes, ProcessTree(peer.process.pid)):
                    tree.wait_until_idle(time.monotonic() + PATIENCE_SECONDS)
                messages.append({"role": "user", "content": question.format(topic)})
                turn = ask(system, messages, FIFTH_TOKENS if messages[8:] else EARLIER_TOKENS)
                messages.append({"role": "assistant", "content": turn.text})
            fifths[system].append(turn)
    for title, figure, faster in (
        ("first token of the fifth turn, ms", "first_token_ms", -1),
        ("decode, tokens/s", "tokens_per_second", 1),
    ):
        mine, theirs = (median(getattr(t, figure) for t in turns) for turns in fifths.values())
        speed = (mine / theirs) ** faster
        cells = f"{mine:.1f} ({speed:.2f} times as fast)", f"{theirs:.1f}", f"{LEVEL} times"
        yield f"{title}, median of {rounds}", *cells, verdict(speed >= LEVEL)


def token_counts(ours: LspLlm, peer: Peer) -> Row:
    system, user, assistant = (
        {"role": role, "content": content}
        for role, content in (
            ("system", "Be brief."),
            ("user", "  Été 😀:\n```py\n\tx = 1\n```\n"),
            ("assistant", "It sets x"),
        )
    )
    cases = [[user], [system, user], [system, user, assistant, user], [user, assistant]]
    mine = [our_turn(ours, case, 4).prompt_tokens for case in cases]
    theirs = [peer_turn(peer, case, 4).prompt_tokens for case in cases]
    return "prompt tokens of four conversations", mine, theirs, "equal", verdict(mine == theirs)


@contextmanager
def chatting(ours: LspLlm) -> Iterator[None]:
    """Answers stream, one after another, for as long as the block runs."""
    done = threading.Event()

    def chat() -> None:
        for topic in itertools.cycle(TOPICS):
            if done.is_set():
                return
            our_turn(ours, [{"role": "user", "content": QUESTIONS[0].format(topic)}], 256)

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(chat)
        try:
            yield
        finally:
            done.set()
        running.result()


class _BusyDesk(Desk):
    def settle(self) -> None:
        """A system that chats is never idle."""


def p95_ms(model: Path, root: Path, places: Sequence[Hole], *, with_chat: bool) -> float:
    """In a new server, which has seen none of the places."""
    with (
        closing(launch(model, root)) as ours,
        chatting(ours) if with_chat else nullcontext(),
    ):
        desk = (_BusyDesk if with_chat else Desk)(ours, real_time=False)
        return p95_wait([Typing(waiting=True)(desk, hole) for hole in places])


def launch(model: Path, root: Path) -> LspLlm:
    return LspLlm(Setup(model, root, popup=False), settings={"chat": {"model": "replay"}})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=product.MODEL)
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, len(TOPICS) + 1))
    parser.add_argument("--holes", type=int, default=2, help="five-line holes that are retyped")
    options = parser.parse_args()

    model = product.pull(options.model)
    project = holes("report", 1)[0].project
    places = holes_in(project)[: options.holes]
    with scratch_copy(project) as root:
        with (
            closing(Peer(model, threads=THREADS, n_ctx=N_CTX)) as peer,
            closing(launch(model, root)) as ours,
        ):
            rows = [token_counts(ours, peer), *fifth_turns(ours, peer, options.rounds)]
        if places:
            usual, busy = (p95_ms(model, root, places, with_chat=chat) for chat in (False, True))
            limit = 2 * usual + 100
            cells = f"{busy:.0f} (usually {usual:.0f})", "", f"{limit:.0f}", verdict(busy <= limit)
            rows.append(("p95 completion wait while a chat streams, ms", *cells))

    print(f"{options.model} on {hardware()}.\n")
    print(table("Chat", ("", "lsp-llm", "llama-server", "must reach", "reached"), rows))


if __name__ == "__main__":
    main()
