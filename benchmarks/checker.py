"""An editor with our plugin, beside a type checker from `tests/editors/install_checkers.sh`."""

import time
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from benchmarks.client import Client
from harness import CACHE
from lsp_llm.evaluation.connection import Json

PROGRAMS = CACHE / "checkers/node_modules/.bin"
CHECKERS = {
    "python": (str(PROGRAMS / "pyright-langserver"), "--stdio"),
    "typescript": (str(PROGRAMS / "typescript-language-server"), "--stdio"),
    "javascript": (str(PROGRAMS / "typescript-language-server"), "--stdio"),
}
PLUGIN = {"nextEdit": True, "relay": True, "suggestionReady": True}
_CAPABILITIES = {
    "textDocument": {
        "publishDiagnostics": {"versionSupport": True},
        "hover": {"contentFormat": ["markdown"]},
        "codeAction": {
            "codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}},
            "isPreferredSupport": True,
        },
    }
}
_SECONDS_TO_SETTLE, _MOST_SECONDS = 1.0, 60.0


class Checker(Client):
    """The other language server of one workspace."""

    def __init__(self, command: tuple[str, ...], root: Path, editor: "Editor") -> None:
        super().__init__(command)
        self.errors: dict[str, list[Json]] = {}
        self._editor, self._reported_at = editor, 0.0
        self.handlers["textDocument/publishDiagnostics"] = self._report
        self.initialize(root=root, capabilities=dict(_CAPABILITIES))

    def settle(self) -> None:
        """Waits until every open file is checked, and no report has come for a while."""
        began = time.monotonic()
        for uri in list(self.texts):
            self.send("textDocument/hover", self.at(uri, 0)).exception(_MOST_SECONDS)
        self._reported_at = time.monotonic()
        while time.monotonic() - began < _MOST_SECONDS and (
            self.texts.keys() - self.errors.keys()
            or time.monotonic() - self._reported_at < _SECONDS_TO_SETTLE
        ):
            time.sleep(0.05)

    def _report(self, params: Json) -> None:
        self.errors[params["uri"]] = [e for e in params["diagnostics"] if e.get("severity") == 1]
        self._reported_at = time.monotonic()
        if self._editor.relays:
            self._editor.notify("lsp-llm/diagnostics", params)


class Editor(Client):
    """Keeps both servers' documents in step, and relays as our plugins do."""

    def __init__(self, *arguments: Any, relays: bool = True) -> None:
        super().__init__(*arguments)
        self.relays = relays
        self.checker: Checker | None = None
        self.later["lsp-llm/relay"] = self._relay
        self._folders: list[Json] = []

    def start(self, options: Json) -> None:
        plugin = PLUGIN | {"relay": self.relays}
        self.initialize(options=options, capabilities={"experimental": {"lsp-llm": plugin}})

    def enter(self, root: Path, checker: tuple[str, ...] | None) -> None:
        """Closes everything, and opens another workspace."""
        self._leave()
        removed, self._folders = self._folders, [{"uri": root.as_uri(), "name": root.name}]
        event = {"added": self._folders, "removed": removed}
        self.notify("workspace/didChangeWorkspaceFolders", {"event": event})
        self.checker = Checker(checker, root, self) if checker else None

    def open(self, file: Path | str, text: str, language: str = "python") -> str:
        uri = super().open(file, text, language)
        if self.checker:
            self.checker.open(uri, text, language)
        return uri

    def edit(self, uri: str, start: int, end: int, text: str) -> None:
        super().edit(uri, start, end, text)
        if self.checker:
            self.checker.edit(uri, start, end, text)

    def next_edits(self, uri: str, cursor: int) -> list[Json]:
        params = self.at(uri, cursor)
        params["textDocument"]["version"] = self.versions[uri]
        return self.request("textDocument/copilotInlineEdit", params)["edits"]

    def close(self) -> None:
        self._leave()
        super().close()

    def _leave(self) -> None:
        for uri in list(self.texts):
            self.close_document(uri)
        if checker := self.checker:
            self.checker = None
            checker.close()
            for uri in checker.errors:
                self.notify("lsp-llm/diagnostics", {"uri": uri, "diagnostics": []})

    def _relay(self, request: Json) -> Future[Any]:
        if self.checker:
            return self.checker.send(request["method"], request["params"])
        (nothing := Future[Any]()).set_result(None)
        return nothing
