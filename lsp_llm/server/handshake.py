"""Answers `initialize` without pygls, whose types take over half a second to import.

Editors wait for this answer, and Emacs freezes meanwhile. Anything unusual is left to pygls, and
a test holds the two answers equal.
"""

import json
from contextlib import suppress
from functools import cache
from typing import Any, BinaryIO

import psutil

from lsp_llm import __version__
from lsp_llm.server.editor import Editor
from lsp_llm.server.transport import Oversized

TRIGGER_CHARACTERS = list(".([{,:= ")
_COMMANDS = (
    *("accepted", "status", "toggle"),
    *("chat", "stop", "action"),
    *("retrain", "rollback", "forget"),
)
_USED = ("processId", "rootUri", "workspaceFolders", "capabilities", "initializationOptions")


def answer_early(body: bytes | Oversized, outgoing: BinaryIO) -> dict[str, Any] | None:
    """If it answered, the parameters that the server still has to take in."""
    try:
        message = json.loads(body.decode()) if isinstance(body, bytes) else None
    except (ValueError, RecursionError):
        return None
    match message:
        case {
            "jsonrpc": "2.0",
            "id": int(request_id) | str(request_id),
            "method": "initialize",
            "params": dict(given),
        }:
            params: dict[str, Any] = {name: given.get(name) for name in _USED}
        case _:
            return None
    if not _is_ordinary(params):
        return None
    editor_process(params["processId"])
    result = _result(Editor.with_capabilities(params["capabilities"]))
    reply = json.dumps({"jsonrpc": "2.0", "id": request_id, "result": result}).encode()
    with suppress(OSError):  # The server notices at its next message.
        outgoing.write(b"Content-Length: %d\r\n\r\n%b" % (len(reply), reply))
        outgoing.flush()
    return params


@cache
def editor_process(pid: int | None) -> psutil.Process | None:
    """None if it is not among ours, as from a container. Remembered, in case it dies at once."""
    with suppress(psutil.Error):
        return psutil.Process(pid) if pid and pid > 0 else None
    return None


def _is_ordinary(params: dict[str, Any]) -> bool:
    match params:
        case {
            "processId": int() | None as pid,
            "rootUri": str() | None,
            "workspaceFolders": list() | None as folders,
            "capabilities": dict(),
        }:
            return abs(pid or 0) < 2**31 and all(map(_is_folder, folders or ()))
    return False


def _is_folder(folder: object) -> bool:
    return isinstance(folder, dict) and all(isinstance(folder.get(k), str) for k in ("uri", "name"))


def _result(editor: Editor) -> dict[str, Any]:
    folders = {"supported": True, "changeNotifications": True}
    return {
        "capabilities": {
            "positionEncoding": editor.encoding,
            "textDocumentSync": {"openClose": True, "change": 2, "save": True},
            "completionProvider": {
                "triggerCharacters": TRIGGER_CHARACTERS,
                "resolveProvider": False,
            },
            "inlineCompletionProvider": {},
            "codeActionProvider": {"resolveProvider": True},
            "executeCommandProvider": {"commands": [f"lsp-llm.{name}" for name in _COMMANDS]},
            "workspace": {"workspaceFolders": folders, "fileOperations": {}},
        },
        "serverInfo": {"name": "lsp-llm", "version": __version__},
    }
