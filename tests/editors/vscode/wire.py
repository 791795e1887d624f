"""Runs a server of a test's choice in place of the installed one, and reads what it is sent."""

import json
import re
import shlex
from contextlib import contextmanager

from playwright.sync_api import expect

from harness.editors.workbench import eventually, write


class Wire:
    def __init__(self, editor):
        self.editor = editor
        self.log = editor.home / "wire.log"

    def restart(self):
        self.log.unlink()
        self.editor.run("lsp-llm: Restart Server")
        self.wait_until_started()

    def wait_until_started(self):
        eventually(lambda: self.log.exists() and self.sent("initialized"))

    def sent(self, method):
        """The parameters of each such message so far."""
        bodies = re.split(rb"Content-Length: \d+\r\n\r\n", self.log.read_bytes())
        wanted = f'"method":"{method}"'.encode()
        return [json.loads(body)["params"] for body in bodies if wanted in body]

    def commands(self):
        """All but the status bar's, which asks about each file that it sees."""
        names = (params["command"] for params in self.sent("workspace/executeCommand"))
        return [name for name in names if name != "lsp-llm.status"]


@contextmanager
def served_by(editor, *command):
    wire = Wire(editor)
    wire.log.unlink(missing_ok=True)
    tee = shlex.join(["tee", str(wire.log)])
    script = f"#!/bin/bash\nexec {shlex.join(map(str, command))} < <({tee})\n"
    program = write(editor.home / "served", script)
    program.chmod(0o755)
    write(editor.remote_settings, json.dumps({"lsp-llm.server.path": str(program)}))
    wire.wait_until_started()
    yield wire
    write(editor.remote_settings, "{}")
    eventually(lambda: b'"method":"shutdown"' in wire.log.read_bytes())
    expect(editor.status).to_have_text("lsp-llm")
