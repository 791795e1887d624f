"""An LSP client that shares no code with the server, so framing faults and stray output show."""

import contextlib
import copy
import itertools
import json
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import Future
from pathlib import Path

from harness import HANDSHAKES
from tests.support.conformance import Conformance

COMMAND = str(Path(sys.executable).with_name("lsp-llm"))
EDITORS = ("neovim", "helix", "emacs", "vscode")
PATIENCE = 120
INVOKED, AUTOMATIC = 1, 2
UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class ResponseError(Exception):
    def __init__(self, error):
        super().__init__(f"{error['code']}: {error['message']}")
        self.code = error["code"]
        self.message = error["message"]


def position(text, offset, encoding):
    lines = re.split(r"\r\n|\r|\n", text[:offset])
    codec, unit = UNITS[encoding]
    width = len(lines[-1].encode(codec, "surrogatepass")) // unit
    return {"line": len(lines) - 1, "character": width}


def offset_of(text, place, encoding):
    lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n|\Z)", text)
    codec, unit = UNITS[encoding]
    head = lines[place["line"]].encode(codec)[: place["character"] * unit].decode(codec)
    return len("".join(lines[: place["line"]])) + len(head)


def frame(message):
    body = message if isinstance(message, bytes) else json.dumps(message).encode()
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


class Client:
    """Starts `lsp-llm`. Use it in a `with` block, and call `initialize` first.

    `received` holds every message from the server, `texts` the open documents, and `answers`
    a function for each request that the server may make.
    """

    def __init__(self, *arguments, cwd=None, env=None, command=(COMMAND,)):
        self.process = subprocess.Popen(
            [*command, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=cwd,
            env={**os.environ, **(env or {})},
        )
        self.received = []
        self.texts = {}
        self.versions = {}
        self.settings = None
        self.encoding = "utf-16"
        self.answers = {
            "workspace/configuration": lambda params: [self.settings for _ in params["items"]],
            "window/workDoneProgress/create": lambda params: None,
            "workspace/applyEdit": self.apply_edit,
        }
        self.reading = threading.Event()
        self.reading.set()
        self._ids = itertools.count(1)
        self._pending = {}
        self._conformance = Conformance()
        self._fault = None
        self._arrived = threading.Condition()
        self._writing = threading.Lock()
        self.editing = threading.RLock()
        self._reader = threading.Thread(target=self._read_all, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """Hangs up, as an editor does when it quits, and returns the exit status."""
        self.reading.set()
        with self._writing, contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()
        try:
            status = self.process.wait(PATIENCE)
        finally:
            self.process.kill()
        self._reader.join(PATIENCE)
        self.process.stdout.close()
        assert not isinstance(self._fault, AssertionError | ValueError), self._fault
        return status

    def initialize(
        self, editor="neovim", *, root=None, options=None, settings=None, vouches=True, **params
    ):
        """Sends the editor's recorded handshake. `settings` is its `lsp-llm` section.

        Unless `vouches` is false, Helix and Emacs also declare that their settings are the user's.
        """
        self.settings = settings
        handshake = json.loads((HANDSHAKES / f"{editor}.json").read_text(encoding="utf-8"))
        folders = [{"uri": root.as_uri(), "name": root.name}] if root else None
        ours = {
            "processId": os.getpid(),
            "rootUri": root and root.as_uri(),
            "workspaceFolders": folders,
            "initializationOptions": options,
        }
        params = copy.deepcopy(handshake | ours | params)
        if vouches and editor in ("helix", "emacs"):
            experimental = params["capabilities"].setdefault("experimental", {})
            experimental.setdefault("lsp-llm", {})["ownSettings"] = True
        result = self.request("initialize", params)
        self.encoding = result["capabilities"].get("positionEncoding", "utf-16")
        self.notify("initialized", {})
        return result

    def write(self, data):
        with self._writing:
            self.process.stdin.write(data)
            self.process.stdin.flush()

    def notify(self, method, params=None):
        self.write(frame({"jsonrpc": "2.0", "method": method, "params": params}))

    def send(self, method, params=None):
        """Returns a future of the result, with the request's `id` as an attribute."""
        future = Future()
        future.id = next(self._ids)
        self._pending[future.id] = future
        self._conformance.asked(future.id, method, params)
        self.write(frame({"jsonrpc": "2.0", "id": future.id, "method": method, "params": params}))
        return future

    def request(self, method, params=None):
        return self.send(method, params).result(PATIENCE)

    def cancel(self, future):
        self.notify("$/cancelRequest", {"id": future.id})

    def command(self, name, *arguments):
        return self.request("workspace/executeCommand", {"command": name, "arguments": arguments})

    def configure(self, settings):
        self.settings = settings
        self.notify("workspace/didChangeConfiguration", {"settings": {"lsp-llm": settings}})

    def open(self, path_or_uri, text, language="python"):
        uri = path_or_uri.as_uri() if isinstance(path_or_uri, Path) else path_or_uri
        self.texts[uri], self.versions[uri] = text, 1
        document = {"uri": uri, "languageId": language, "version": 1, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": document})
        return uri

    def close_document(self, uri):
        del self.texts[uri]
        self.notify("textDocument/didClose", {"textDocument": {"uri": uri}})

    def edit(self, uri, start, end, text):
        """Replaces the text between two string offsets."""
        with self.editing:
            self._edit(uri, start, end, text)

    def apply_edit(self, params):
        """As Helix does it: an edit for an outdated version is refused."""
        with self.editing:
            plain = [
                {"textDocument": {"uri": uri, "version": None}, "edits": edits}
                for uri, edits in params["edit"].get("changes", {}).items()
            ]
            for change in plain or params["edit"]["documentChanges"]:
                uri, version = change["textDocument"]["uri"], change["textDocument"]["version"]
                if uri not in self.texts or version not in (None, self.versions[uri]):
                    return {"applied": False}
                for edit in reversed(change["edits"]):
                    places = edit["range"]["start"], edit["range"]["end"]
                    span = [offset_of(self.texts[uri], place, self.encoding) for place in places]
                    self._edit(uri, *span, edit["newText"])
        return {"applied": True}

    def code_actions(self, uri, start, end, **context):
        span = {"start": self.at(uri, start)["position"], "end": self.at(uri, end)["position"]}
        params = {"textDocument": {"uri": uri}, "range": span}
        context = {"diagnostics": [], "triggerKind": INVOKED} | context
        return self.request("textDocument/codeAction", params | {"context": context})

    def _edit(self, uri, start, end, text):
        old = self.texts[uri]
        span = {
            "start": position(old, start, self.encoding),
            "end": position(old, end, self.encoding),
        }
        self.texts[uri] = old[:start] + text + old[end:]
        self.versions[uri] += 1
        document = {"uri": uri, "version": self.versions[uri]}
        changes = [{"range": span, "text": text}]
        self.notify("textDocument/didChange", {"textDocument": document, "contentChanges": changes})

    def at(self, uri, offset=None):
        """The parameters that name a place; by default, the document's end."""
        text = self.texts[uri]
        place = position(text, len(text) if offset is None else offset, self.encoding)
        return {"textDocument": {"uri": uri}, "position": place}

    def send_inline(self, uri, offset=None, kind=INVOKED):
        params = self.at(uri, offset) | {"context": {"triggerKind": kind}}
        return self.send("textDocument/inlineCompletion", params)

    def inline(self, uri, offset=None, kind=INVOKED):
        return self.send_inline(uri, offset, kind).result(PATIENCE)

    def popup(self, uri, offset=None):
        params = self.at(uri, offset) | {"context": {"triggerKind": INVOKED}}
        return self.request("textDocument/completion", params)

    def params_of(self, method):
        return [each.get("params") for each in self.received if each.get("method") == method]

    def shown(self):
        return [params["message"] for params in self.params_of("window/showMessage")]

    def wait_until(self, condition):
        """Tries `condition()` after each message, and returns its first true value."""
        with self._arrived:
            self._arrived.wait_for(lambda: condition() or self._fault, PATIENCE)
            value = condition()
        assert value, f"Gave up ({self._fault!r}). The last messages: {self.received[-5:]}"
        return value

    def wait_for_message(self, part):
        return self.wait_until(lambda: [text for text in self.shown() if part in text])[0]

    def _read_all(self):
        try:
            while self.reading.wait():
                self._dispatch(self._read())
        except Exception as error:
            with self._arrived:
                self._fault = error
                self._arrived.notify_all()
            for future in list(self._pending.values()):
                if not future.done():
                    future.set_exception(error)

    def _read(self):
        headers = {}
        while (line := self.process.stdout.readline()) != b"\r\n":
            if not line:
                raise EOFError("The server closed its output.")
            header = re.fullmatch(rb"(Content-Length|Content-Type): (.+)\r\n", line)
            assert header, f"Not LSP: {line!r}"
            headers[header[1]] = header[2]
        length = int(headers[b"Content-Length"])
        if len(body := self.process.stdout.read(length)) < length:
            raise EOFError("The server closed its output.")
        return json.loads(body)

    def _dispatch(self, message):
        self._conformance.received(message)
        if "method" in message and "id" in message:
            self._answer(message)
        with self._arrived:
            self.received.append(message)
            self._arrived.notify_all()
        if "method" not in message and (future := self._pending.get(message["id"])):
            assert not future.done(), f"A second reply: {message}"
            if "error" in message:
                future.set_exception(ResponseError(message["error"]))
            else:
                future.set_result(message["result"])

    def _answer(self, request):
        if answer := self.answers.get(request["method"]):
            reply = {"result": answer(request.get("params"))}
        else:
            reply = {"error": {"code": -32601, "message": "Method not found"}}
        with contextlib.suppress(BrokenPipeError, ValueError):  # We have hung up.
            self.write(frame({"jsonrpc": "2.0", "id": request["id"], **reply}))
