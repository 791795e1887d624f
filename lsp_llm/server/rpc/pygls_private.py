"""All that touches private members of pygls. Check it when pygls is upgraded."""

from concurrent.futures import Future
from enum import EnumType
from typing import Any, TypeVar

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.protocol import LanguageServerProtocol

from lsp_llm.errors import RequestError
from lsp_llm.server.rpc.errors import as_rpc_error

MessageId = int | str
T = TypeVar("T")


class Protocol(LanguageServerProtocol):
    """pygls's protocol, changed so that every request gets exactly one reply, in our words."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        for kind in vars(lsp).values():
            if isinstance(kind, EnumType):
                self._converter.register_structure_hook(kind, _member)

    @property
    def is_initialized(self) -> bool:
        return hasattr(self, "server_capabilities")

    @property
    def shut_down(self) -> bool:
        return self._shutdown

    def structure(self, params: object, kind: type[T]) -> T:
        """Turns plain JSON into one of LSP's types."""
        try:
            return self._converter.structure(params, kind)
        except Exception:  # The converter's hooks raise whatever bad data leads them to.
            raise RequestError(f"The editor sent a malformed {kind.__name__}.") from None

    def refuse(self, message_id: MessageId | None, error: JsonRpcException) -> None:
        self._reply(message_id, error={"code": error.code, "message": error.message})

    def settle(self, message_id: MessageId, response: dict[str, Any]) -> None:
        """Hands a response to whoever asked, as plain JSON: an odd one leaves nobody waiting."""
        if message_id not in self._result_types:
            return
        if response.get("error") is None:
            self._handle_response(message_id, response.get("result"))
        else:
            refusal = lsp.ResponseError(lsp.LSPErrorCodes.RequestFailed, "The editor refused.")
            self._handle_response(message_id, error=refusal)

    def _register_builtin_features(self) -> None:
        # The others keep pygls's own documents, or cannot be cancelled.
        self.fm.add_builtin_feature(lsp.INITIALIZE, self.lsp_initialize)
        self.fm.add_builtin_feature(lsp.SHUTDOWN, self.lsp_shutdown)

    def _execute_handler(self, msg_id: MessageId, *args: Any, **kwargs: Any) -> None:
        super()._execute_handler(msg_id, *args, **kwargs)
        # pygls never forgets the futures of notifications.
        if future := self._request_futures.get(msg_id):
            future.add_done_callback(lambda _: self._request_futures.pop(msg_id, None))

    def _send_handler_result(self, future: Future[Any], *, msg_id: MessageId) -> None:
        if future.cancelled():
            self.refuse(msg_id, JsonRpcException("Cancelled.", lsp.LSPErrorCodes.RequestCancelled))
        elif error := future.exception():
            self.refuse(msg_id, as_rpc_error(error))
        else:
            self._reply(msg_id, result=future.result())

    def _check_handler_result(self, future: Future[Any]) -> None:
        if not future.cancelled() and isinstance(error := future.exception(), Exception):
            self._server.report_server_error(error, JsonRpcException)

    def _reply(self, message_id: MessageId | None, **outcome: object) -> None:
        self._send_data({"jsonrpc": self.VERSION, "id": message_id, **outcome})


def _member(value: object, kind: Any) -> Any:
    """LSP's enumerations grow, so a value that we do not know is kept, and equals no other."""
    try:
        return kind(value)
    except ValueError:
        if isinstance(value, int) and issubclass(kind, int):
            unknown: Any = int.__new__(kind, value)
        elif isinstance(value, str) and issubclass(kind, str):
            unknown = str.__new__(kind, value)
        else:
            raise
        unknown._name_, unknown._value_ = "Unknown", value
        return unknown
