"""pygls's dispatcher, changed so that every request gets exactly one reply."""

import json
import logging
import re
from concurrent.futures import Future
from typing import Any, TypeVar

from lsprotocol import types as lsp
from pygls.exceptions import (
    JsonRpcException,
    JsonRpcInvalidParams,
    JsonRpcInvalidRequest,
    JsonRpcMethodNotFound,
    JsonRpcParseError,
    JsonRpcServerNotInitialized,
)
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, LanguageServerProtocol

from lsp_llm.errors import RequestError, UserError
from lsp_llm.logs import log_bug, log_file
from lsp_llm.server.editor import Editor

MessageId = int | str
T = TypeVar("T")

_ANSWERED = "lsp-llm: answered early"
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")

log = logging.getLogger(__name__)


class Protocol(LanguageServerProtocol):
    """Handlers of our own methods get their parameters as plain JSON."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.editor = Editor()
        self._converter.register_structure_hook(lsp.ClientCapabilities, self._read_capabilities)

    def _read_capabilities(self, plain: dict[str, Any], _kind: type) -> lsp.ClientCapabilities:
        """pygls needs only the encoding, and typing all the rest slows the start noticeably."""
        self.editor = Editor.with_capabilities(dict(plain))
        general = lsp.GeneralClientCapabilities(position_encodings=[self.editor.encoding])
        return lsp.ClientCapabilities(general=general)

    def _register_builtin_features(self) -> None:
        """The others keep pygls's own documents, or cannot be cancelled."""
        self.fm.add_builtin_feature(lsp.INITIALIZE, self.lsp_initialize)
        self.fm.add_builtin_feature(lsp.SHUTDOWN, self.lsp_shutdown)

    def structure(self, params: object, kind: type[T]) -> T:
        """Turns plain JSON into one of LSP's types."""
        try:
            return self._converter.structure(params, kind)
        except Exception:  # The converter's hooks raise whatever bad data leads them to.
            raise RequestError(f"The editor sent a malformed {kind.__name__}.") from None

    @property
    def initialized(self) -> bool:
        return hasattr(self, "server_capabilities")

    @property
    def shut_down(self) -> bool:
        return self._shutdown

    def receive(self, body: bytes) -> None:
        try:
            message = _parse(body)
        except (ValueError, RecursionError):
            self.refuse(
                None, JsonRpcParseError("The message is not JSON, or is nested too deeply.")
            )
            return
        if not isinstance(message, dict):
            self.refuse(None, JsonRpcInvalidRequest("A message must be an object."))
            return
        message_id = message["id"] if type(message.get("id")) in (int, str) else None
        if "method" not in message and ("result" in message or "error" in message):
            self._receive_response(message_id, message)
        elif not _is_well_formed(message, message_id):
            self.refuse(message_id, JsonRpcInvalidRequest("This is not a JSON-RPC 2.0 message."))
        else:
            try:
                self.handle_message(self._admit(message_id, message))
            except JsonRpcException as refusal:
                if message_id is not None:
                    self.refuse(message_id, refusal)
                elif isinstance(refusal, JsonRpcInvalidParams):
                    log.warning("Ignored a notification: %s", refusal)

    def take_in_handshake(self, params: dict[str, Any]) -> None:
        """Initializes the server for a request that has had its reply."""
        request = {"jsonrpc": self.VERSION, "method": lsp.INITIALIZE, "params": params}
        self.receive(json.dumps(request | {"id": _ANSWERED}).encode())

    def refuse(self, message_id: MessageId | None, error: JsonRpcException) -> None:
        self._reply(message_id, error={"code": error.code, "message": error.message})

    def _admit(self, message_id: MessageId | None, message: dict[str, Any]) -> Any:
        """The typed message, if we may serve it now."""
        method = message["method"]
        if method != lsp.EXIT:
            if self._shutdown:
                raise JsonRpcInvalidRequest("The server has shut down.")
            if not self.initialized and method != lsp.INITIALIZE:
                raise JsonRpcServerNotInitialized("Send initialize first.")
            if self.initialized and method == lsp.INITIALIZE:
                raise JsonRpcInvalidRequest("The server is already initialized.")
        if method != lsp.CANCEL_REQUEST:
            self._get_handler(method)
        typed = None if method in (lsp.SHUTDOWN, lsp.EXIT) else self.get_message_type(method)
        if typed is None:
            fields = {"method": method, "jsonrpc": self.VERSION, "params": message.get("params")}
            if message_id is None:
                return JsonRPCNotification(**fields)
            return JsonRPCRequestMessage(id=message_id, **fields)
        if message_id is not None and typed.__name__.endswith("Notification"):
            raise JsonRpcMethodNotFound(f"{method} is a notification. Send it without an id.")
        try:
            return self.structure(message, typed)
        except RequestError:
            raise JsonRpcInvalidParams(f"The parameters of {method} do not follow LSP.") from None

    def _receive_response(self, message_id: MessageId | None, message: dict[str, Any]) -> None:
        """Results stay plain JSON, so that an odd one cannot leave a caller waiting."""
        if message_id is None or message_id not in self._result_types:
            return
        if message.get("error") is None:
            self._handle_response(message_id, message.get("result"))
        else:
            refusal = lsp.ResponseError(lsp.LSPErrorCodes.RequestFailed, "The editor refused.")
            self._handle_response(message_id, error=refusal)

    def _execute_handler(self, msg_id: MessageId, *args: Any, **kwargs: Any) -> None:
        super()._execute_handler(msg_id, *args, **kwargs)
        # pygls never forgets the futures of notifications.
        if future := self._request_futures.get(msg_id):
            future.add_done_callback(lambda _: self._request_futures.pop(msg_id, None))

    def _send_handler_result(self, future: Future[Any], *, msg_id: MessageId) -> None:
        if future.cancelled():
            self.refuse(msg_id, JsonRpcException("Cancelled.", lsp.LSPErrorCodes.RequestCancelled))
        elif error := future.exception():
            self.refuse(msg_id, _as_rpc_error(error))
        else:
            self._reply(msg_id, result=future.result())

    def _check_handler_result(self, future: Future[Any]) -> None:
        if not future.cancelled() and isinstance(error := future.exception(), Exception):
            self._server.report_server_error(error, JsonRpcException)

    def _reply(self, message_id: MessageId | None, **outcome: object) -> None:
        if message_id != _ANSWERED:
            self._send_data({"jsonrpc": self.VERSION, "id": message_id, **outcome})


def explain(error: BaseException) -> str:
    """What to tell the user. Anything but a `UserError` is a bug of ours, and is logged."""
    if isinstance(error, UserError):
        return str(error)
    log_bug(error)
    return f"Unexpected {type(error).__name__}. Please report it with {log_file()}."


def _as_rpc_error(error: BaseException) -> JsonRpcException:
    if isinstance(error, RequestError):
        return JsonRpcInvalidParams(str(error))
    if isinstance(error, UserError):
        return JsonRpcException(str(error), lsp.LSPErrorCodes.RequestFailed)
    return JsonRpcException(explain(error), lsp.ErrorCodes.InternalError)


def _is_well_formed(message: dict[str, Any], message_id: MessageId | None) -> bool:
    return (
        message.get("jsonrpc") == Protocol.VERSION
        and isinstance(message.get("method"), str)
        and ("id" not in message or message_id is not None)
    )


def _parse(body: bytes) -> object:
    """Replaces what is not Unicode by a character of the same width, so positions still hold."""
    try:
        text = body.decode()
    except UnicodeDecodeError:
        text = _STRAY_BYTE.sub("?", body.decode(errors="surrogateescape"))
    message = json.loads(text)
    if _ESCAPED_SURROGATE.search(text):
        return json.loads(_SURROGATE.sub("\ufffd", json.dumps(message, ensure_ascii=False)))
    return message
