"""The benchmarks' LSP client: the connection of `lsp-llm evaluate`, with documents to edit."""

import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Self

from harness import HANDSHAKES
from lsp_llm.evaluation.connection import Json, ServerProcess
from lsp_llm.evaluation.keyboard import PATIENCE_SECONDS
from lsp_llm.server.buffer import Buffer, Point
from lsp_llm.text.edit import Edit

COMMAND = (str(Path(sys.executable).with_name("lsp-llm")),)
INVOKED, AUTOMATIC = 1, 2
STATUS = "lsp-llm/status"


class Client(ServerProcess):
    """An editor, for lsp-llm or for any other server. Use it in a `with` block."""

    def __init__(self, command: Sequence[str] = COMMAND, home: Path | None = None) -> None:
        self.received: list[Json] = []
        self.later: dict[str, Callable[[Json], Future[Any]]] = {}
        """Handlers of the requests that are answered once their future is done."""
        super().__init__(command, user_settings=False, home=home)
        self.encoding = "utf-16"
        self.texts: dict[str, str] = {}
        self.versions: dict[str, int] = {}
        self._buffers: dict[str, Buffer] = {}
        self._settings: Json | None = None
        self.handlers["workspace/configuration"] = lambda asked: (
            [self._settings] * len(asked["items"])
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def initialize(
        self,
        editor: str = "neovim",
        *,
        root: Path | None = None,
        options: Json | None = None,
        settings: Json | None = None,
        capabilities: Json | None = None,
    ) -> Json:
        """Shakes hands as the editor does, unless `capabilities` replace its own."""
        self._settings, params = settings, handshake(editor)
        params |= {
            "processId": os.getpid(),
            "rootUri": root and root.as_uri(),
            "workspaceFolders": root and [{"uri": root.as_uri(), "name": root.name}],
            "initializationOptions": options,
            "capabilities": capabilities or params["capabilities"],
        }
        experimental = params["capabilities"].setdefault("experimental", {})
        experimental["lsp-llm"] = experimental.get("lsp-llm", {}) | {"ownSettings": True}
        result = self.request("initialize", params)
        self.encoding = result["capabilities"].get("positionEncoding", "utf-16")
        self.notify("initialized", {})
        return result

    def configure(self, settings: Json) -> None:
        self._settings = settings
        self.notify("workspace/didChangeConfiguration", {"settings": {"lsp-llm": settings}})

    def cancel(self, reply: Future[Any]) -> None:
        for number in [n for n, each in list(self._pending.items()) if each is reply]:
            self.notify("$/cancelRequest", {"id": number})

    def request(self, method: str, params: Json) -> Any:
        return self.send(method, params).result(PATIENCE_SECONDS)

    def command(self, name: str, *arguments: object) -> Any:
        return self.request("workspace/executeCommand", {"command": name, "arguments": arguments})

    def open(self, file: Path | str, text: str, language: str = "python") -> str:
        uri = file.as_uri() if isinstance(file, Path) else file
        self.texts[uri], self.versions[uri] = text, 1
        self._buffers[uri] = Buffer(text, self.encoding)
        document = {"uri": uri, "languageId": language, "version": 1, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": document})
        return uri

    def close_document(self, uri: str) -> None:
        del self.texts[uri], self._buffers[uri]
        self.notify("textDocument/didClose", {"textDocument": {"uri": uri}})

    def edit(self, uri: str, start: int, end: int, text: str) -> None:
        change = {"range": self.range(uri, start, end), "text": text}
        old = self._buffers[uri].replace(start, end, text)
        self.texts[uri] = Edit(start, old, text).applied_to(self.texts[uri])
        self.versions[uri] += 1
        document = {"uri": uri, "version": self.versions[uri]}
        self.notify(
            "textDocument/didChange", {"textDocument": document, "contentChanges": [change]}
        )

    def range(self, uri: str, start: int, end: int) -> Json:
        return {"start": self.at(uri, start)["position"], "end": self.at(uri, end)["position"]}

    def at(self, uri: str, offset: int | None = None) -> Json:
        """The parameters that name a place; by default, the document's end."""
        line, column = self._buffers[uri].point(len(self.texts[uri]) if offset is None else offset)
        return {"textDocument": {"uri": uri}, "position": {"line": line, "character": column}}

    def send_inline(self, uri: str, offset: int | None = None, kind: int = INVOKED) -> Future[Any]:
        params = self.at(uri, offset) | {"context": {"triggerKind": kind}}
        return self.send("textDocument/inlineCompletion", params)

    def inline(self, uri: str, offset: int | None = None, kind: int = INVOKED) -> list[Json]:
        return self.send_inline(uri, offset, kind).result(PATIENCE_SECONDS)

    def offset(self, text: str, position: Json) -> int:
        return Buffer(text, self.encoding).offset(Point(position["line"], position["character"]))

    def params_of(self, method: str) -> list[Json]:
        return [each["params"] for each in self.received if each.get("method") == method]

    def shown(self) -> list[str]:
        return [params["message"] for params in self.params_of("window/showMessage")]

    def wait_for_state(self, state: str) -> None:
        wait_until(lambda: [each["state"] for each in self.params_of(STATUS)[-1:]] == [state])

    def _dispatch(self, message: Json) -> None:
        if "result" not in message:
            self.received.append(message)
        if message.get("method") in self.later:
            reply = self.later[message["method"]](message["params"])
            reply.add_done_callback(
                lambda done: self._write(
                    {"id": message["id"], "result": None if done.exception() else done.result()}
                )
            )
        elif "method" in message or message["id"] in self._pending:
            super()._dispatch(message)


def handshake(editor: str) -> Json:
    return json.loads((HANDSHAKES / f"{editor}.json").read_text("utf-8"))


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.005)
