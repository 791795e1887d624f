"""A language server that proposes the edits in a file, for shapes and faults that are rare."""

import json
import sys
from pathlib import Path

from pygls.lsp.server import LanguageServer


def serve(script):
    server = LanguageServer("scripted", "1")

    @server.feature("initialized")
    def announce(params):
        server.protocol.notify("lsp-llm/status", {"state": "ready", "info": {"name": "a script"}})

    @server.feature("textDocument/copilotInlineEdit")
    def propose(params):
        return {"edits": json.loads(script.read_text())}

    server.start_io()


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
