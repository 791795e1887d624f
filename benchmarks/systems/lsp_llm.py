"""lsp-llm, driven over LSP as Neovim with our plugin drives it, or as Helix does."""

import itertools
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from datetime import datetime
from typing import Any

from benchmarks import product
from benchmarks.client import Client, handshake
from benchmarks.machine import ProcessTree
from benchmarks.systems.protocol import N_CTX, Prefill, Setup
from lsp_llm.evaluation.connection import Json
from lsp_llm.evaluation.ghost_text import INVOKED, GhostText, added_text
from lsp_llm.evaluation.holes import Hole
from lsp_llm.evaluation.keyboard import PATIENCE_SECONDS
from lsp_llm.evaluation.typist import Filling

LONGEST_TIMER_SECONDS = 0.6
"""The server may sit idle for up to 0.5 s, and then grow a suggestion."""
LOGGED_REQUEST = re.compile(
    r"^(\S+ \S+) .* prompt=(\d+) cached=(\d+) .* prefill_ms=(\d+) decode_ms=(\d+)", re.MULTILINE
)
SNIPPET_SYNTAX = re.compile(r"\\([\\$}])|\$0")
SNIPPET_FORMAT = 2
TRIGGER_CHARACTER = 2


class LspLlm(GhostText):
    """A server with its model loaded, and with new folders for its settings and its data."""

    longest_timer = LONGEST_TIMER_SECONDS

    def __init__(
        self,
        setup: Setup,
        *,
        command: Sequence[str] = product.COMMAND,
        settings: Mapping[str, Any] | None = None,
        relays: bool = False,
    ) -> None:
        """With `relays`, there is another language server, which never answers."""
        super().__init__(Client(command), setup.root)
        self._connection.later["lsp-llm/relay"] = lambda _: Future()
        self._popup = setup.popup
        self._stream_ids = itertools.count()
        self._arrivals: defaultdict[str, list[float]] = defaultdict(list)
        self._connection.handlers["$/progress"] = self._note_arrival
        try:
            capabilities = handshake("helix" if setup.popup else "neovim")["capabilities"]
            offered = self.initialize(
                _with_model(settings or {}, setup), capabilities, relays=relays
            )
            self._triggers = (offered.get("completionProvider") or {}).get("triggerCharacters", ())
            self._load_model_and_index()
        except BaseException:
            self.close()
            raise
        self.processes = ProcessTree(self._connection.process.pid)

    def prefills(self) -> list[Prefill]:
        logs = self._connection.home.rglob("*.log*")
        if not (found := logged_prefills("".join(path.read_text("utf-8") for path in logs))):
            raise RuntimeError(f"No request was found in the log; see {product.LAST_LOG}")
        return found

    def generate(self, **params: Any) -> tuple[Json, list[float]]:
        """The result of a streamed `lsp-llm/generate`, and the times at which its pieces came."""
        token = f"stream-{next(self._stream_ids)}"
        reply = self._connection.send("lsp-llm/generate", {**params, "partialResultToken": token})
        return reply.result(PATIENCE_SECONDS), self._arrivals.pop(token, [])

    def close(self) -> None:
        self._connection.hang_up()
        for log in self._connection.home.rglob(product.LOGS):
            shutil.copy(log, product.LAST_LOG)
        self._connection.close()

    def _request(self, trigger: int) -> Future[Any]:
        if not self._popup:
            return super()._request(trigger)
        context: Json = {"triggerKind": INVOKED}
        if (key := self._line()[-1:]) in self._triggers:
            context = {"triggerKind": TRIGGER_CHARACTER, "triggerCharacter": key}
        params = self._cursor() | {"context": context}
        return self._connection.send("textDocument/completion", params)

    def _added_by(self, item: Json) -> str:
        return added_by_popup(item, self._line()) if self._popup else super()._added_by(item)

    def _note_arrival(self, progress: Json) -> None:
        self._arrivals[progress["token"]].append(time.monotonic())

    def _load_model_and_index(self) -> None:
        """Both start on first use. Unlike a completion, `generate` fails if the model does."""
        self.generate(prompt="import", max_tokens=1)
        self.visit(Hole("new.py", "python", "", "", ""))
        self.edit(Filling("import"))
        self.ask().result(PATIENCE_SECONDS)
        self.leave()


def logged_prefills(log: str) -> list[Prefill]:
    return [
        Prefill(
            datetime.fromisoformat(ended).timestamp() - (int(prefill_ms) + int(decode_ms)) / 1000,
            int(prompt) - int(cached),
        )
        for ended, prompt, cached, prefill_ms, decode_ms in LOGGED_REQUEST.findall(log)
    ]


def added_by_popup(item: Json, line: str) -> str:
    """What a popup's item adds to `line`, the text before the cursor."""
    text = item["textEdit"]["newText"]
    if item.get("insertTextFormat") == SNIPPET_FORMAT:
        text = SNIPPET_SYNTAX.sub(lambda syntax: syntax[1] or "", text)
    return added_text(text, item["textEdit"]["range"], line)


def _with_model(settings: Mapping[str, Any], setup: Setup) -> Json:
    """Threads are left to lsp-llm, as they are for a user, unless `models.replay` sets them."""
    model = {"source": str(setup.model), "n_ctx": N_CTX}
    completion = {"model": "replay", "popup": setup.popup}
    return {
        **settings,
        "completion": completion | settings.get("completion", {}),
        "models": {"replay": model | settings.get("models", {}).get("replay", {})},
    }
