"""llama-server behind the best editor plugin that we can think of for it."""

import queue
import threading
import time
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field

from benchmarks.machine import ProcessTree
from benchmarks.peer import Peer
from benchmarks.projects import Hole
from benchmarks.systems.protocol import N_CTX, THREADS, Prefill, Setup
from lsp_llm.evaluation.typist import Draft

WINDOW_CHARACTERS = 2400
LINE_TOKENS = 48


@dataclass(frozen=True)
class _Request:
    prompt: str
    tokens: int = LINE_TOKENS
    answer: Future[str] = field(default_factory=Future)


class LlamaServer:
    """Sends only the newest request, and drops a running one once the typist departs from it.

    Without `cache` there is no prompt cache, no warming and no type-through.
    """

    def __init__(self, setup: Setup, *, cache: bool = True) -> None:
        self._peer = Peer(setup.model, threads=THREADS, n_ctx=N_CTX)
        self._peer.complete(prompt="import", n_predict=1)
        self._cache = cache
        self._window = self._typed = ""
        self._prefills: list[Prefill] = []
        self._lines: list[tuple[str, str]] = []
        self._newest: _Request | None = None
        self._requests: queue.Queue[_Request | None] = queue.Queue()
        self.processes = ProcessTree(
            self._peer.process.pid, lambda: self._requests.unfinished_tasks > 0
        )
        self._worker = threading.Thread(target=self._serve, daemon=True)
        self._worker.start()

    def visit(self, hole: Hole) -> None:
        window = hole.before[-WINDOW_CHARACTERS:]
        self._window = window if window == hole.before else window.partition("\n")[2]
        self._typed = ""
        self._lines = []

    def rest(self) -> None:
        if self._cache:
            self._submit(_Request(self._window, tokens=0))

    def edit(self, draft: Draft) -> None:
        self._typed = draft.typed

    def ask(self) -> Future[str]:
        request = _Request(self._window + self._typed)
        if self._answer_from_memory(request):
            self._newest = None
        else:
            self._submit(request)
        return request.answer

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
        for prompt, line in reversed(self._lines):
            if request.prompt.startswith(prompt) and (prompt + line).startswith(request.prompt):
                request.answer.set_result((prompt + line)[len(request.prompt) :].rstrip())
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
        events = self._peer.stream(
            prompt=request.prompt,
            n_predict=request.tokens,
            cache_prompt=self._cache,
            temperature=0,
            samplers=["top_k"],
            top_k=1,
            stop=["\n"],
            timings_per_token=True,
        )
        line = ""
        started = time.time()
        with closing(events):
            for number, event in enumerate(events):
                line += event["content"]
                if number == 0:
                    self._prefills.append(Prefill(started, event["timings"]["prompt_n"]))
                if not self._is_wanted(request, line):
                    return
        if self._cache and request.tokens:
            self._lines.append((request.prompt, line))
        request.answer.set_result(line.rstrip())

    def _is_wanted(self, request: _Request, line: str) -> bool:
        newest = self._newest
        if newest is request:
            return True
        if newest is None or not self._cache or not newest.prompt.startswith(request.prompt):
            return False
        typed_since = newest.prompt[len(request.prompt) :]
        return line.startswith(typed_since) or typed_since.startswith(line)
