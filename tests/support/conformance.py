"""Holds every message from the server against LSP, and against what the client declared."""

from itertools import pairwise

ITEM, ACTION = "textDocument.completion.completionItem", "textDocument.codeAction"
METHODS = {
    "$/cancelRequest": None,
    "$/progress": None,
    "client/registerCapability": "workspace.didChangeConfiguration.dynamicRegistration",
    "lsp-llm/nextEditReady": "experimental.lsp-llm.nextEdit",
    "lsp-llm/proposal": "experimental.lsp-llm.proposals",
    "lsp-llm/relay": "experimental.lsp-llm.relay",
    "lsp-llm/status": None,
    "lsp-llm/suggestionReady": "experimental.lsp-llm.suggestionReady",
    "lsp-llm/trained": "experimental.lsp-llm.trained",
    "textDocument/publishDiagnostics": None,
    "window/showDocument": "window.showDocument.support",
    "window/showMessage": None,
    "window/showMessageRequest": None,
    "window/workDoneProgress/create": "window.workDoneProgress",
    "workspace/applyEdit": "workspace.applyEdit",
    "workspace/configuration": "workspace.configuration",
}
"""All that the server may send, each with the capability that it needs."""
ITEM_FIELDS = {
    **dict.fromkeys(["label", "kind", "detail", "sortText", "filterText", "textEdit", "command"]),
    "insertTextFormat": None,
    "insertTextMode": f"{ITEM}.insertTextModeSupport",
    "preselect": f"{ITEM}.preselectSupport",
}
ACTION_FIELDS = {
    **dict.fromkeys(["title", "kind", "diagnostics", "edit", "command"]),
    "isPreferred": f"{ACTION}.isPreferredSupport",
    "data": f"{ACTION}.dataSupport",
}
UNDECLARED_BY_HELIX = ("window.showDocument.support", f"{ITEM}.preselectSupport")
"""Helix 25.07 has these all the same."""


class Conformance:
    """Tell it of each message in both directions. It fails an assertion on the server's faults."""

    def __init__(self):
        self._handshake = {}
        self._is_initialized = False
        self._requests = {}
        self._unbegun, self._percentages = set(), {}

    def asked(self, id_, method, params):
        self._requests[id_] = method, params
        if method == "initialize" and not self._is_initialized and isinstance(params, dict):
            self._handshake = params

    def received(self, message):
        assert message["jsonrpc"] == "2.0", message
        if "method" in message:
            assert self._is_initialized, f"Before the handshake: {message}"
            self._check_call(message["method"], message["params"])
            return
        assert ("result" in message) != ("error" in message), message
        method, params = self._requests.pop(message["id"], (None, None))
        if "result" in message:
            self._check_result(method, params, message["result"])

    def _declared(self, path):
        value = self._handshake.get("capabilities")
        for name in path.split("."):
            value = value.get(name) if isinstance(value, dict) else None
        return value

    def _require(self, path):
        is_helix = (self._handshake.get("clientInfo") or {}).get("name") == "helix"
        if path and not (is_helix and path in UNDECLARED_BY_HELIX):
            assert self._declared(path) not in (None, False), f"The client did not declare {path}."

    def _require_for(self, names, capabilities):
        for name in names:
            assert name in capabilities, f"Look up what LSP requires for {name}, and list it here."
            self._require(capabilities[name])

    def _check_call(self, method, params):
        self._require_for([method], METHODS)
        if method == "workspace/applyEdit":
            self._check_edit(params["edit"])
        elif method == "textDocument/publishDiagnostics" and "version" in params:
            self._require("textDocument.publishDiagnostics.versionSupport")
        elif method == "window/workDoneProgress/create":
            self._unbegun.add(params["token"])
        elif method == "$/progress" and "kind" in params["value"]:
            self._check_progress(params["token"], params["value"])

    def _check_result(self, method, params, result):
        if method == "initialize":
            self._is_initialized = True
            if result["capabilities"]["codeActionProvider"] is not True:
                self._require(f"{ACTION}.codeActionLiteralSupport")
        elif method == "textDocument/codeAction":
            for action in result:
                self._check_action(action)
        elif method == "codeAction/resolve":
            self._check_action(result)
        elif method == "textDocument/completion":
            for item in result["items"]:
                self._check_item(item, params["position"])
        elif method == "textDocument/inlineCompletion":
            for item in result:
                assert item["range"]["start"]["line"] == item["range"]["end"]["line"], item

    def _check_progress(self, token, value):
        now = value.get("percentage")
        if value["kind"] == "begin":
            assert token in self._unbegun, f"Not created, or begun twice: {value}"
            self._unbegun.remove(token)
            self._percentages[token] = now
            return
        assert token in self._percentages, f"Not begun, or ended: {value}"
        if value["kind"] == "end":
            del self._percentages[token]
        elif now is not None:
            before, self._percentages[token] = self._percentages[token], now
            assert before is not None, "It began with no percentage."
            assert before <= now <= 100, f"From {before}% to {now}%."

    def _check_action(self, action):
        if isinstance(action.get("command"), str):
            return
        self._require(f"{ACTION}.codeActionLiteralSupport")
        self._require_for(action, ACTION_FIELDS)
        if "edit" in action:
            self._check_edit(action["edit"])
        elif "command" not in action:
            assert "edit" in (self._declared(f"{ACTION}.resolveSupport.properties") or ()), action

    def _check_edit(self, edit):
        [(form, changes)] = edit.items()
        if form == "documentChanges" and not self._declared(
            "workspace.workspaceEdit.resourceOperations"
        ):
            self._require("workspace.workspaceEdit.documentChanges")
        for edits in changes.values() if form == "changes" else (e["edits"] for e in changes):
            ends = [_place(each["range"][end]) for each in edits for end in ("start", "end")]
            assert all(one <= other for one, other in pairwise(ends)), f"They overlap: {edits}"

    def _check_item(self, item, cursor):
        self._require_for(item, ITEM_FIELDS)
        if item.get("insertTextFormat") == 2:
            self._require(f"{ITEM}.snippetSupport")
        if item.get("kind", 1) > 18:
            self._require("textDocument.completion.completionItemKind.valueSet")
        start, end = (_place(item["textEdit"]["range"][end]) for end in ("start", "end"))
        assert start[0] == end[0], f"On several lines: {item}"
        assert start <= _place(cursor), f"After the cursor: {item}"


def _place(position):
    return position["line"], position["character"]
