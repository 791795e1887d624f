"""Checks each message from the editor, and passes it to its handler or refuses it."""

import json
import logging
import re
from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import (
    JsonRpcException,
    JsonRpcInvalidParams,
    JsonRpcInvalidRequest,
    JsonRpcMethodNotFound,
    JsonRpcParseError,
    JsonRpcServerNotInitialized,
)
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage

from lsp_llm.errors import RequestError
from lsp_llm.server.editor import Editor
from lsp_llm.server.rpc.connection import Connection
from lsp_llm.server.rpc.pygls_private import MessageId, Protocol

_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_READ_AT_START = ("processId", "rootUri", "rootPath", "workspaceFolders", "initializationOptions")

log = logging.getLogger(__name__)


def dispatch(connection: Connection, body: bytes) -> None:
    protocol = connection.protocol
    try:
        message = _parse(body)
    except (ValueError, RecursionError):
        reason = "The message is not JSON, or is nested too deeply."
        protocol.refuse(None, JsonRpcParseError(reason))
        return
    if not isinstance(message, dict):
        protocol.refuse(None, JsonRpcInvalidRequest("A message must be an object."))
        return
    message_id = message["id"] if type(message.get("id")) in (int, str) else None
    if "method" not in message and ("result" in message or "error" in message):
        if message_id is not None:
            protocol.settle(message_id, message)
    elif not _is_well_formed(message, message_id):
        protocol.refuse(message_id, JsonRpcInvalidRequest("This is not a JSON-RPC 2.0 message."))
    else:
        _call(connection, message_id, message)


def _call(connection: Connection, message_id: MessageId | None, message: dict[str, Any]) -> None:
    protocol = connection.protocol
    try:
        _require_servable(protocol, message["method"])
        if message["method"] == lsp.INITIALIZE:
            message["params"] = _meet_editor(connection, message.get("params"))
        protocol.handle_message(_typed(protocol, message_id, message))
    except JsonRpcException as refusal:
        if message_id is not None:
            protocol.refuse(message_id, refusal)
        elif isinstance(refusal, JsonRpcInvalidParams):
            log.warning("Ignored a notification: %s", refusal)


def _require_servable(protocol: Protocol, method: str) -> None:
    if method == lsp.EXIT:
        return
    initialized = protocol.is_initialized
    if protocol.shut_down:
        raise JsonRpcInvalidRequest("The server has shut down.")
    if not initialized and method != lsp.INITIALIZE:
        raise JsonRpcServerNotInitialized("Send initialize first.")
    if initialized and method == lsp.INITIALIZE:
        raise JsonRpcInvalidRequest("The server is already initialized.")
    known = method in protocol.fm.features or method in protocol.fm.builtin_features
    if not known and method != lsp.CANCEL_REQUEST:
        raise JsonRpcMethodNotFound.of(method)


def _meet_editor(connection: Connection, params: object) -> object:
    """Notes what the editor can do, and returns the little of `initialize` that pygls needs.

    Typing all the capabilities would slow the start, and fail on an oddity that we never read.
    """
    if not isinstance(params, dict) or not isinstance(params.get("capabilities"), dict):
        return None
    connection.editor = Editor.with_capabilities(params["capabilities"], params.get("clientInfo"))
    capabilities = {
        "general": {"positionEncodings": [connection.editor.encoding]},
        "notebookDocument": {"synchronization": {}},
        "experimental": params["capabilities"].get("experimental"),
    }
    return {name: params.get(name) for name in _READ_AT_START} | {"capabilities": capabilities}


def _typed(protocol: Protocol, message_id: MessageId | None, message: dict[str, Any]) -> Any:
    """The message as pygls takes it. The parameters of our own methods stay plain JSON."""
    method = message["method"]
    kind = None if method in (lsp.SHUTDOWN, lsp.EXIT) else protocol.get_message_type(method)
    if kind is None:
        fields = {"method": method, "jsonrpc": protocol.VERSION, "params": message.get("params")}
        if message_id is None:
            return JsonRPCNotification(**fields)
        return JsonRPCRequestMessage(id=message_id, **fields)
    if message_id is not None and kind.__name__.endswith("Notification"):
        raise JsonRpcMethodNotFound(f"{method} is a notification. Send it without an id.")
    try:
        if message_id is None and method == lsp.WORKSPACE_EXECUTE_COMMAND:  # As copilot.el does.
            params = protocol.structure(message.get("params"), lsp.ExecuteCommandParams)
            return JsonRPCNotification(method=method, jsonrpc=protocol.VERSION, params=params)
        return protocol.structure(message, kind)
    except RequestError:
        raise JsonRpcInvalidParams(f"The parameters of {method} do not follow LSP.") from None


def _is_well_formed(message: dict[str, Any], message_id: MessageId | None) -> bool:
    return (
        message.get("jsonrpc") == Protocol.VERSION
        and isinstance(message.get("method"), str)
        and ("id" not in message or message_id is not None)
    )


def _parse(body: bytes) -> object:
    """Reads JSON. What is not Unicode becomes a character of the same width, so positions hold."""
    try:
        text = body.decode()
    except UnicodeDecodeError:
        text = _STRAY_BYTE.sub("?", body.decode(errors="surrogateescape"))
    message = json.loads(text)
    if _ESCAPED_SURROGATE.search(text):
        return json.loads(_SURROGATE.sub("\ufffd", json.dumps(message, ensure_ascii=False)))
    return message
