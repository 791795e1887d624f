"""lsp-llm, driven over LSP as Neovim with our plugin drives it, or as Helix does."""

import itertools
import re
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from datetime import datetime
from typing import Any

from benchmarks import product
from benchmarks.machine import ProcessTree
from benchmarks.projects import Hole
from benchmarks.systems.protocol import N_CTX, Prefill, Setup
from lsp_llm.evaluation.typist import Draft
from lsp_llm.text.strings import shared_length
from tests.support.client import AUTOMATIC, INVOKED

LOGGED_REQUEST = re.compile(
    r"^(\S+ \S+) .* prompt=(\d+) cached=(\d+) .* prefill_ms=(\d+) decode_ms=(\d+)", re.MULTILINE
)
SNIPPET_SYNTAX = re.compile(r"\\([\\$}])|\$0")
SNIPPET_FORMAT = 2
TRIGGER_CHARACTER = 2


class LspLlm:
    def __init__(
        self,
        setup: Setup,
        *,
        command: Sequence[str] = product.COMMAND,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self._setup = setup
        self._drafts: dict[str, Draft] = {}
        self._stream_ids = itertools.count()
        with ExitStack() as resources:
            self._client, self._home = resources.enter_context(product.started(command))
            editor = "helix" if setup.popup else "neovim"
            section = _with_model(settings or {}, setup)
            answer = self._client.initialize(
                editor, root=setup.root, options=section, settings=section
            )
            popup = answer["capabilities"].get("completionProvider") or {}
            self._triggers = popup.get("triggerCharacters", ())
            self._load_model_and_index()
            self._resources = resources.pop_all()
        self.processes = ProcessTree(self._client.process.pid)

    def visit(self, hole: Hole) -> None:
        path = self._setup.root / hole.path
        self._hole, self._uri = hole, path.as_uri()
        if self._uri not in self._drafts:
            self._drafts[self._uri] = Draft()
            self._client.open(path, hole.before + hole.after, hole.project.language)

    def rest(self) -> None:
        self._client.notify("lsp-llm/cursor", self._client.at(self._uri, self._cursor()))

    def edit(self, draft: Draft) -> None:
        previous, self._drafts[self._uri] = self._drafts[self._uri], draft
        old, new = previous.typed + previous.closers, draft.typed + draft.closers
        if old != new:
            head = shared_length(previous.typed, draft.typed)
            tail = shared_length(previous.closers[::-1], draft.closers[::-1])
            start = len(self._hole.before)
            inserted = new[head : len(new) - tail]
            self._client.edit(self._uri, start + head, start + len(old) - tail, inserted)

    def ask(self) -> Future[str]:
        cursor = self._cursor()
        line = self._client.texts[self._uri][:cursor].rpartition("\n")[2]
        context: dict[str, Any]
        if not self._setup.popup:
            method, context = "inlineCompletion", {"triggerKind": AUTOMATIC}
        elif line[-1:] in self._triggers:
            method = "completion"
            context = {"triggerKind": TRIGGER_CHARACTER, "triggerCharacter": line[-1]}
        else:
            method, context = "completion", {"triggerKind": INVOKED}
        params = self._client.at(self._uri, cursor) | {"context": context}
        answer: Future[str] = Future()

        def deliver(reply: Future[Any]) -> None:
            try:
                answer.set_result(inserted_text(reply.result(), line))
            except Exception as error:
                answer.set_exception(error)

        self._client.send(f"textDocument/{method}", params).add_done_callback(deliver)
        return answer

    def leave(self) -> None:
        del self._drafts[self._uri]
        self._client.notify("textDocument/didClose", {"textDocument": {"uri": self._uri}})

    def prefills(self) -> list[Prefill]:
        log = "".join(path.read_text("utf-8") for path in self._home.rglob(f"{product.LOGS}*"))
        if not (found := logged_prefills(log)):
            raise RuntimeError(f"No request was found in the log; see {product.LAST_LOG}")
        return found

    def generate(self, **params: Any) -> tuple[dict[str, Any], list[float]]:
        """The result of a streamed `lsp-llm/generate`, and the times at which its pieces came."""
        token = f"stream-{next(self._stream_ids)}"
        first = len(self._client.received)
        reply = self._client.send("lsp-llm/generate", {**params, "partialResultToken": token})
        arrivals: list[float] = []

        def is_finished() -> bool:
            messages = self._client.received[first:]
            pieces = sum((each.get("params") or {}).get("token") == token for each in messages)
            arrivals.extend([time.monotonic()] * (pieces - len(arrivals)))
            return reply.done() or any(
                each.get("id") == reply.id and "method" not in each for each in messages
            )

        self._client.wait_until(is_finished)
        return reply.result(), arrivals

    def close(self) -> None:
        self._resources.close()

    def _cursor(self) -> int:
        return len(self._hole.before) + len(self._drafts[self._uri].typed)

    def _load_model_and_index(self) -> None:
        """Both start on first use. Unlike a completion, `generate` fails if the model does."""
        self.generate(prompt="import", max_tokens=1)
        uri = self._client.open(self._setup.root / "new.py", "")
        self._client.edit(uri, 0, 0, "import")
        self._client.inline(uri, kind=AUTOMATIC)
        self._client.notify("textDocument/didClose", {"textDocument": {"uri": uri}})


def logged_prefills(log: str) -> list[Prefill]:
    return [
        Prefill(
            datetime.fromisoformat(ended).timestamp() - (int(prefill_ms) + int(decode_ms)) / 1000,
            int(prompt) - int(cached),
        )
        for ended, prompt, cached, prefill_ms, decode_ms in LOGGED_REQUEST.findall(log)
    ]


def inserted_text(reply: Any, line: str) -> str:
    """What the first item, inline or popup, adds to `line`: the ASCII text before the cursor."""
    items = reply["items"] if isinstance(reply, dict) else reply
    if not items:
        return ""
    edit = items[0].get("textEdit", items[0])
    text: str = edit["newText"] if "newText" in edit else edit["insertText"]
    if items[0].get("insertTextFormat") == SNIPPET_FORMAT:
        text = SNIPPET_SYNTAX.sub(lambda syntax: syntax[1] or "", text)
    result = line[: edit["range"]["start"]["character"]] + text
    if not result.startswith(line):
        raise ValueError(f"A suggestion rewrites what was typed: {line!r} becomes {result!r}")
    return result[len(line) :]


def _with_model(settings: Mapping[str, Any], setup: Setup) -> dict[str, Any]:
    """Threads are left to lsp-llm, as they are for a user, unless `models.replay` sets them."""
    model = {"source": str(setup.model), "n_ctx": N_CTX}
    completion = {"model": "replay", "popup": setup.popup}
    return {
        **settings,
        "completion": completion | settings.get("completion", {}),
        "models": {"replay": model | settings.get("models", {}).get("replay", {})},
    }
