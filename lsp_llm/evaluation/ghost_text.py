"""Drives a server as our Neovim plugin does while the user types in a hole."""

import os
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from lsp_llm.evaluation.connection import Json, ServerProcess
from lsp_llm.evaluation.holes import Hole
from lsp_llm.evaluation.typist import Filling
from lsp_llm.text.strings import shared_length

INVOKED, AUTOMATIC = 1, 2
ENCODING = "utf-32"
"""So that a column is an offset into a Python string."""


class GhostText:
    """Asks after every edit, asks again when told that more is ready, and reports what is taken."""

    def __init__(self, connection: ServerProcess, root: Path) -> None:
        self._connection = connection
        self._root = root
        self._uri = ""
        self._fillings: dict[str, Filling] = {}
        self._versions: dict[str, int] = {}
        self._replies: list[Future[Any]] = []
        """To the requests since the last edit."""
        self._editing = threading.RLock()
        connection.handlers["lsp-llm/suggestionReady"] = self._ask_again

    def initialize(
        self,
        settings: Json,
        capabilities: Json | None = None,
        *,
        relays: bool = False,
        next_edits: bool = False,
    ) -> Json:
        """Shakes hands, and gives the server's capabilities."""
        self._connection.handlers["workspace/configuration"] = lambda params: [
            settings for _ in params["items"]
        ]
        plugin = {"suggestionReady": True, "ownSettings": True}
        ours = {
            "general": {"positionEncodings": [ENCODING]},
            "experimental": {"lsp-llm": plugin | {"relay": relays, "nextEdit": next_edits}},
        }
        params = {
            "processId": os.getpid(),
            "rootUri": self._root.as_uri(),
            "capabilities": (capabilities or {}) | ours,
            "initializationOptions": settings,
        }
        offered: Json = self._connection.send("initialize", params).result()["capabilities"]
        self._connection.notify("initialized", {})
        return offered

    def visit(self, hole: Hole) -> None:
        """Puts the cursor in the hole, opening its file unless it is open."""
        with self._editing:
            self._enter(hole, "")

    def select(self, hole: Hole, text: str) -> None:
        """Goes to another place of a file, where the hole holds `text` until the next `edit`."""
        with self._editing:
            self._enter(hole, text)
            self._fillings[self._uri] = Filling(text)

    def rest(self) -> None:
        """Says that the cursor rests, so that work may start ahead of a request."""
        self._connection.notify("lsp-llm/cursor", self._cursor())

    def edit(self, filling: Filling) -> None:
        with self._editing:
            previous = self._fillings[self._uri]
            if filling == previous:
                return
            command = self._command_for_taking(filling.typed.removeprefix(previous.typed))
            self._fillings[self._uri], self._replies = filling, []
            self._send_change(previous, filling)
            if command:
                self._connection.send("workspace/executeCommand", command)

    def ask(self, trigger: int = AUTOMATIC) -> Future[Any]:
        with self._editing:
            reply = self._request(trigger)
            self._replies.append(reply)
            return reply

    def ask_next_edit(self) -> Future[Any]:
        params = self._cursor() | {"textDocument": self._document()}
        return self._connection.send("textDocument/copilotInlineEdit", params)

    def showing(self) -> str:
        """What the newest reply so far would add at the cursor."""
        with self._editing:
            item = self._item()
            return self._added_by(item) if item else ""

    def leave(self) -> None:
        """Closes the current file without saving."""
        with self._editing:
            self._connection.notify("textDocument/didClose", {"textDocument": {"uri": self._uri}})
            del self._fillings[self._uri]
            self._uri, self._replies = "", []

    def _enter(self, hole: Hole, held: str) -> None:
        self._hole, self._uri = hole, (self._root / hole.path).as_uri()
        self._replies = []
        if self._uri not in self._fillings:
            self._fillings[self._uri], self._versions[self._uri] = Filling(held), 1
            text = hole.before + held + hole.after
            document = self._document() | {"languageId": hole.language, "text": text}
            self._connection.notify("textDocument/didOpen", {"textDocument": document})

    def _request(self, trigger: int) -> Future[Any]:
        params = self._cursor() | {"context": {"triggerKind": trigger}}
        return self._connection.send("textDocument/inlineCompletion", params)

    def _added_by(self, item: Json) -> str:
        return added_text(item["insertText"], item["range"], self._line())

    def _item(self) -> Json | None:
        reply = next((each.result() for each in reversed(self._replies) if each.done()), None)
        items: list[Json] | None = reply["items"] if isinstance(reply, dict) else reply
        return items[0] if items else None

    def _ask_again(self, ready: Json) -> None:
        with self._editing:
            is_current = self._uri and ready["textDocument"] == self._document()
            if is_current and ready["position"] == self._cursor()["position"]:
                self.ask()

    def _command_for_taking(self, inserted: str) -> Json | None:
        item = self._item()
        if not item or "command" not in item or len(inserted.strip()) < 2:
            return None
        if inserted.rstrip() != self._added_by(item).rstrip():
            return None
        return {name: value for name, value in item["command"].items() if name != "title"}

    def _send_change(self, previous: Filling, filling: Filling) -> None:
        old, new = previous.typed + previous.closers, filling.typed + filling.closers
        if old == new:  # A closer was typed over.
            return
        head = shared_length(previous.typed, filling.typed)
        tail = shared_length(previous.closers[::-1], filling.closers[::-1])
        span = {"start": self._after(old[:head]), "end": self._after(old[: len(old) - tail])}
        self._versions[self._uri] += 1
        change = {"range": span, "text": new[head : len(new) - tail]}
        params = {"textDocument": self._document(), "contentChanges": [change]}
        self._connection.notify("textDocument/didChange", params)

    def _document(self) -> Json:
        return {"uri": self._uri, "version": self._versions[self._uri]}

    def _cursor(self) -> Json:
        position = self._after(self._fillings[self._uri].typed)
        return {"textDocument": {"uri": self._uri}, "position": position}

    def _after(self, typed: str) -> Json:
        text = self._hole.before + typed
        return {"line": text.count("\n"), "character": len(text.rpartition("\n")[2])}

    def _line(self) -> str:
        """The cursor's line, up to the cursor."""
        return (self._hole.before + self._fillings[self._uri].typed).rpartition("\n")[2]


def added_text(text: str, replaced: Json, line: str) -> str:
    """What an item adds to `line`, though its range may start before the cursor."""
    result = line[: replaced["start"]["character"]] + text
    if not result.startswith(line):
        raise ValueError(f"A suggestion rewrites what was typed: {line!r} becomes {result!r}")
    return result[len(line) :]
