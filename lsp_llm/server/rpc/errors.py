"""Our exceptions in the words and codes that an editor gets."""

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams

from lsp_llm.errors import RequestError, UserError
from lsp_llm.logs import log_bug, log_file


def explain(error: BaseException) -> str:
    """What to tell the user. Anything but a `UserError` is a bug of ours, and is logged."""
    if isinstance(error, UserError):
        return str(error)
    log_bug(error)
    return f"Unexpected {type(error).__name__}. Please report it with {log_file()}."


def as_rpc_error(error: BaseException) -> JsonRpcException:
    if isinstance(error, RequestError):
        return JsonRpcInvalidParams(str(error))
    if isinstance(error, UserError):
        return JsonRpcException(str(error), lsp.LSPErrorCodes.RequestFailed)
    return JsonRpcException(explain(error), lsp.ErrorCodes.InternalError)
