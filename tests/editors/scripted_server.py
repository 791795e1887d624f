"""A language server that a test plays. The editor runs `program`, which connects to the test."""

import contextlib
import itertools
import json
import shlex
import socket
import sys
import threading
from concurrent.futures import Future

from harness.editors.terminal import PATIENCE

CAPABILITIES = {
    "positionEncoding": "utf-16",
    "textDocumentSync": 2,
    "executeCommandProvider": {"commands": ["lsp-llm.accepted", "lsp-llm.dismissEdit"]},
}
SILENCE = object()
"""The answer that is never sent."""

_PIPE = """
import os, socket, sys, threading
test = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
def upwards():
    while data := os.read(0, 65536):
        test.sendall(data)
    os._exit(0)
threading.Thread(target=upwards, daemon=True).start()
while data := test.recv(65536):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
"""


def span(start, end):
    """An LSP range, from two pairs of a line and a character."""
    positions = [{"line": line, "character": character} for line, character in (start, end)]
    return dict(zip(("start", "end"), positions, strict=True))


class ScriptedServer:
    """Proposes its `edits` whether or not they fit, until each is accepted or dismissed."""

    def __init__(self, program):
        self.capabilities = dict(CAPABILITIES)
        self.edits = []
        self.answers = {
            "initialize": lambda _: {"capabilities": self.capabilities},
            "textDocument/copilotInlineEdit": lambda _: {"edits": self.edits},
            "workspace/executeCommand": self._execute,
        }
        self.messages = []
        self._replies, self._ids = {}, itertools.count(1)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._editor, self._sending = None, threading.Lock()
        command = [sys.executable, "-Sc", _PIPE, str(self._listener.getsockname()[1])]
        program.write_text(f"#!/bin/sh\nexec {shlex.join(command)}\n")
        program.chmod(0o755)
        self.program = program
        threading.Thread(target=self._serve, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def propose(self, *edits):
        command = {"title": "Taken", "command": "lsp-llm.accepted"}
        self.edits = [
            {**each, "id": str(n), "command": {**command, "arguments": [{"id": str(n)}]}}
            for n, each in enumerate(edits)
        ]

    def received(self, method):
        """The parameters of each such message so far."""
        return [each.get("params") for each in self.messages if each["method"] == method]

    def commands(self):
        """Each command about an edit, with the edit's id."""
        return [
            (each["command"], each["arguments"][0]["id"])
            for each in self.received("workspace/executeCommand")
            if each["command"] in CAPABILITIES["executeCommandProvider"]["commands"]
        ]

    def notify(self, method, params):
        self._send({"method": method, "params": params})

    def reply(self, request, result):
        self._send({"id": request["id"], "result": result})

    def start_request(self, method, params):
        """Gives the future of the whole reply, which has the request's `id`."""
        reply = Future()
        reply.id = next(self._ids)
        self._replies[reply.id] = reply
        self._send({"id": reply.id, "method": method, "params": params})
        return reply

    def request(self, method, params):
        return self.start_request(method, params).result(PATIENCE)["result"]

    def _execute(self, params):
        [argument] = params.get("arguments") or [{}]
        self.edits = [edit for edit in self.edits if edit["id"] != argument.get("id")]

    def _serve(self):
        with contextlib.suppress(OSError):
            while True:
                self._editor, _ = self._listener.accept()
                with contextlib.suppress(OSError), self._editor:
                    self._read(self._editor.makefile("rb"))

    def _read(self, file):
        with file:
            while header := file.readline():
                while file.readline().strip():
                    pass
                self._take(json.loads(file.read(int(header.split(b":")[1]))))

    def _take(self, message):
        if "method" not in message:
            self._replies.pop(message["id"]).set_result(message)
            return
        result = self.answers.get(message["method"], lambda _: None)(message.get("params"))
        self.messages.append(message)
        if "id" in message and result is not SILENCE:
            self.reply(message, result)

    def _send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        with self._sending:
            self._editor.sendall(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
