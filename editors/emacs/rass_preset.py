"""Has rass wait for both servers, route lsp-llm's methods, and let lsp-llm ask the other server.

lsp-llm is the last server on the command line. rass sends all servers the same changes and
makes them all count in UTF-16, so a relayed request needs no conversion, and Emacs never sees it.
"""

import asyncio
import copy
import itertools
from typing import Any

from rassumfrassum import rassum
from rassumfrassum.frassum import DirectResponse, LspLogic, Server
from rassumfrassum.json import JSON, read_message, write_message

START_MS = 25_000  # rass would go on after 3 seconds, and Eglot gives up after 30.
PATIENCE_SECONDS = 10

# The methods that change nothing, and the capability that each needs.
PROVIDERS = {
    "textDocument/definition": "definitionProvider",
    "textDocument/typeDefinition": "typeDefinitionProvider",
    "textDocument/references": "referencesProvider",
    "textDocument/hover": "hoverProvider",
    "textDocument/signatureHelp": "signatureHelpProvider",
    "textDocument/completion": "completionProvider",
    "textDocument/codeAction": "codeActionProvider",
    "completionItem/resolve": "completionProvider",
    "codeAction/resolve": "codeActionProvider",
}
ID_PREFIX = "lsp-llm-relay-"
# rass would send these to the other server.
OUR_METHODS = {"textDocument/inlineCompletion", "textDocument/copilotInlineEdit"}


class RelayLogic(LspLogic):
    """For two servers: the user's, which is the primary one, and lsp-llm."""

    def __init__(self, servers: list[Server], *arguments: Any) -> None:
        super().__init__(servers, *arguments)
        self._ours = servers[-1]
        self._diagnostics: dict[str, list[JSON]] = {}
        self._relays: dict[int | str, asyncio.Task[None]] = {}
        self._replies: dict[str, asyncio.Future[Any]] = {}
        self._numbers = itertools.count()
        # While rass's own hook for a server's request waits, nothing else of that server is read.
        self._can_relay = getattr(rassum, "read_lsp_message", None) is read_message
        if self._can_relay:
            rassum.read_lsp_message = self._read_message

    def get_aggregation_timeout_ms(self, method: str | None) -> int:
        return START_MS if method == "initialize" else super().get_aggregation_timeout_ms(method)

    async def on_client_request(
        self, method: str, params: JSON, servers: list[Server]
    ) -> list[Server] | DirectResponse:
        if method in OUR_METHODS:
            return [self._ours]
        return await super().on_client_request(method, params, servers)

    def process_request(self, method: str, params: JSON, server: Server) -> JSON | None:
        params = super().process_request(method, params, server)
        if method == "initialize" and server is self._ours and self._can_relay:
            params = copy.deepcopy(params)
            experimental = params["capabilities"].setdefault("experimental", {})
            experimental.setdefault("lsp-llm", {})["relay"] = True
        return params

    async def on_server_notification(self, method: str, params: JSON, source: Server) -> None:
        if method == "textDocument/publishDiagnostics" and source is not self._ours:
            # rass is about to put numbers of its own in the place of their data.
            self._diagnostics[params["uri"]] = copy.deepcopy(params["diagnostics"])
            await self.notify_server(self._ours, "lsp-llm/diagnostics", params)
        await super().on_server_notification(method, params, source)

    async def _read_message(self, reader: asyncio.StreamReader) -> JSON | None:
        """The next message that is not the relay's."""
        while (message := await read_message(reader)) and self._takes(message, reader):
            pass
        return message

    def _takes(self, message: JSON, reader: asyncio.StreamReader) -> bool:
        method, key = message.get("method"), message.get("id")
        if method is None and str(key).startswith(ID_PREFIX):
            if (reply := self._replies.get(key)) and not reply.done():
                reply.set_result(message.get("result"))
            return True
        if reader is not self._ours.cookie.stdout:
            return False
        if method == "lsp-llm/relay":
            self._relays[key] = asyncio.create_task(self._relay(key, message["params"]))
            return True
        if method == "$/cancelRequest" and (relay := self._relays.get(message["params"]["id"])):
            # A task that has not begun would end without its reply.
            asyncio.get_running_loop().call_soon(relay.cancel)
            return True
        return False

    async def _relay(self, key: int | str, request: JSON) -> None:
        result = None
        try:
            result = await self._answer(request["method"], request["params"])
        finally:
            del self._relays[key]
            await _send(self._ours, id=key, result=None if _is_empty(result) else result)

    async def _answer(self, method: str, params: JSON) -> Any:
        provider = self.primary.caps.get(PROVIDERS.get(method))
        if provider is None or provider is False:
            return None
        resolves = isinstance(provider, dict) and provider.get("resolveProvider")
        if method.endswith("/resolve") and not resolves:
            return params
        if method == "textDocument/codeAction":
            wanted = params["context"]["diagnostics"]
            params["context"]["diagnostics"] = self._originals(params, wanted) or wanted
            return [_with_edit(action) for action in await self._ask(method, params) or []]
        return await self._ask(method, params)

    def _originals(self, params: JSON, wanted: list[JSON]) -> list[JSON]:
        """The other server's own diagnostics that `wanted` stand for."""

        def identity(diagnostic: JSON) -> tuple[str, int]:
            return diagnostic["message"], diagnostic["range"]["start"]["line"]

        identities = set(map(identity, wanted))
        reported = self._diagnostics.get(params["textDocument"]["uri"], [])
        return [each for each in reported if identity(each) in identities]

    async def _ask(self, method: str, params: JSON) -> Any:
        key = f"{ID_PREFIX}{next(self._numbers)}"
        reply = self._replies[key] = asyncio.get_running_loop().create_future()
        try:
            await _send(self.primary, id=key, method=method, params=params)
            await asyncio.wait([reply], timeout=PATIENCE_SECONDS)
            return reply.result() if reply.done() else None
        finally:
            del self._replies[key]
            if not reply.done():
                await _send(self.primary, method="$/cancelRequest", params={"id": key})


async def _send(server: Server, **message: Any) -> None:
    await write_message(server.cookie.stdin, {"jsonrpc": "2.0", **message})


def _with_edit(action: JSON) -> JSON:
    """Some servers, such as TypeScript's, give a quick fix's edit as its command's argument."""
    command = action["command"] if isinstance(action.get("command"), dict) else action
    match command.get("arguments"):
        case [{"changes": _} | {"documentChanges": _} as edit, *_] if "edit" not in action:
            rest = {key: action[key] for key in action.keys() - {"command", "arguments"}}
            return rest | {"edit": edit}
    return action


def _is_empty(result: Any) -> bool:
    for part in ("items", "signatures", "contents", "value"):
        if isinstance(result, dict) and part in result:
            result = result[part]
    return not result


def logic_class() -> type[LspLogic]:
    return RelayLogic
