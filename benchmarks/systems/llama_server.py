"""llama-server behind an editor plugin that makes the most of it."""

import json
import queue
import re
import threading
import time
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field

from benchmarks.machine import ProcessTree
from benchmarks.peer import Peer
from benchmarks.systems.protocol import N_CTX, THREADS, Prefill, Setup
from lsp_llm.evaluation.holes import Hole
from lsp_llm.evaluation.typist import Filling

WINDOW_CHARACTERS = 2400
LINE_TOKENS = 48
LAST_WORD = re.compile(r"[ \t]*(\w*|[^\w\s]+)\Z")

LAYOUTS = {
    # What /infill sends. Every key makes the model read the suffix again.
    "plain": "{PRE}{head}{line}{SUF}{suffix}{MID}",
    # The same at a line's start, where the typist pauses. Later keys are only appended.
    "after-middle": "{PRE}{head}{SUF}{suffix}{MID}{line}",
    # What /infill sends under --spm-infill.
    "spm": "{SUF}{suffix}{PRE}{head}{line}{MID}",
    "suffix-first": "{PRE}{SUF}{suffix}{MID}{head}{line}",
    "no-suffix": "{head}{line}",
}
"""`head` ends with the current line's indentation. A model without FIM always gets `no-suffix`."""


@dataclass(frozen=True)
class Tactics:
    """How the plugin uses the server. `benchmarks.typing_replay` compares these as systems."""

    layout: str = "after-middle"
    suffix_characters: int = 300
    cache: bool = True
    """Without it there is no prompt cache, no warming and no type-through."""
    heals: bool = False
    """Takes the last word back, and has a grammar make the model write it again."""
    streams: bool = False
    """Shows a line while the model is still writing it."""


@dataclass
class _Request:
    hole: Hole
    typed: str
    tokens: int = LINE_TOKENS
    line: str = ""
    """What the model has added so far."""
    answer: Future[str] = field(default_factory=Future)

    def rest_for(self, later: "_Request") -> str | None:
        """What is left of the line after the keys since, unless they departed from it."""
        whole = self.typed + self.line
        follows = later.typed.startswith(self.typed) and whole.startswith(later.typed)
        return whole[len(later.typed) :].rstrip() if follows and later.hole is self.hole else None


class LlamaServer:
    """Sends only the newest request, and drops a running one once the typist departs from it."""

    longest_timer = 0.0

    def __init__(self, setup: Setup, tactics: Tactics | None = None) -> None:
        self._tactics = tactics or Tactics()
        self._peer = Peer(setup.model, threads=THREADS, n_ctx=N_CTX)
        self._peer.complete(prompt="import", n_predict=1)
        self._fim = self._peer.fim_tokens()
        self._typed = ""
        self._prefills: list[Prefill] = []
        self._finished: list[_Request] = []
        self._asked: list[_Request] = []
        """Since the last edit."""
        self._newest: _Request | None = None
        self._running: _Request | None = None
        self._requests: queue.Queue[_Request | None] = queue.Queue()
        self.processes = ProcessTree(
            self._peer.process.pid, lambda: self._requests.unfinished_tasks > 0
        )
        self._worker = threading.Thread(target=self._serve, daemon=True)
        self._worker.start()

    def visit(self, hole: Hole) -> None:
        self._hole = hole
        self._typed = ""
        self._finished, self._asked = [], []

    def rest(self) -> None:
        if self._tactics.cache:
            self._submit(_Request(self._hole, "", tokens=0))

    def edit(self, filling: Filling) -> None:
        if filling.typed != self._typed:
            self._typed, self._asked = filling.typed, []

    def ask(self) -> Future[str]:
        if self._asked:  # After a pause: the answer has come, or is on its way.
            return self._asked[-1].answer
        request = _Request(self._hole, self._typed)
        self._asked.append(request)
        if self._answer_from_memory(request):
            self._newest = None
        else:
            self._submit(request)
        return request.answer

    def showing(self) -> str:
        request, running = self._asked[-1], self._running
        if request.answer.done():
            return request.answer.result()
        return (running.rest_for(request) or "") if running and self._tactics.streams else ""

    def leave(self) -> None:
        self._newest = None

    def prefills(self) -> list[Prefill]:
        return self._prefills

    def close(self) -> None:
        self._newest = None
        self._requests.put(None)
        self._worker.join()
        self._peer.close()

    def _submit(self, request: _Request) -> None:
        self._newest = request
        self._requests.put(request)

    def _answer_from_memory(self, request: _Request) -> bool:
        for earlier in reversed(self._finished):
            if (rest := earlier.rest_for(request)) is not None:
                request.answer.set_result(rest)
                return True
        return False

    def _serve(self) -> None:
        while request := self._requests.get():
            try:
                if request is self._newest and not self._answer_from_memory(request):
                    self._answer_from_server(request)
            except Exception as error:
                request.answer.set_exception(error)
            self._requests.task_done()

    def _answer_from_server(self, request: _Request) -> None:
        prompt, taken_back = prompt_for(request.hole, request.typed, self._tactics, self._fim)
        events = self._peer.stream(
            prompt=prompt,
            n_predict=request.tokens,
            cache_prompt=self._tactics.cache,
            grammar=f"root ::= {json.dumps(taken_back)} .*" if taken_back else "",
            stop=["\n"],
            timings_per_token=True,
            **Peer.GREEDY,
        )
        self._running = request
        written = ""
        started = time.time()
        with closing(events):
            for number, event in enumerate(events):
                written += event["content"]
                request.line = written[len(taken_back) :]
                if number == 0:
                    self._prefills.append(Prefill(started, event["timings"]["prompt_n"]))
                if not self._is_wanted(request):
                    return
        if self._tactics.cache and request.tokens:
            self._finished.append(request)
        request.answer.set_result(request.line.rstrip())

    def _is_wanted(self, request: _Request) -> bool:
        newest = self._newest
        if newest is request:
            return True
        if newest is None or not self._tactics.cache or newest.hole is not request.hole:
            return False
        whole = request.typed + request.line
        agrees = whole.startswith(newest.typed) or newest.typed.startswith(whole)
        return agrees and newest.typed.startswith(request.typed)


def prompt_for(hole: Hole, typed: str, tactics: Tactics, fim: dict[str, str]) -> tuple[str, str]:
    """The prompt, and the end of the typed text that healing leaves out of it."""
    window = hole.before[-WINDOW_CHARACTERS:]
    if window != hole.before:
        window = window.partition("\n")[2]
    suffix = hole.after[: tactics.suffix_characters]
    if suffix != hole.after:
        suffix = suffix[: suffix.rfind("\n") + 1]
    text = window + typed
    last_word = LAST_WORD.search(text, text.rfind("\n") + 1) if tactics.heals else None
    taken_back = last_word[0] if last_word else ""
    kept = text.removesuffix(taken_back)
    line = kept.rpartition("\n")[2].lstrip()
    layout = LAYOUTS[tactics.layout if fim else "no-suffix"]
    return layout.format(head=kept.removesuffix(line), line=line, suffix=suffix, **fim), taken_back
