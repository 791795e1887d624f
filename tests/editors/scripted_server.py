"""A language server that proposes the next edits in a file, whether or not they fit the text.

It takes each edit off the list when it is accepted or dismissed, and logs those commands.
"""

import json
import sys
from pathlib import Path

CAPABILITIES = {
    "positionEncoding": "utf-16",
    "textDocumentSync": 2,
    "executeCommandProvider": {"commands": ["lsp-llm.accepted", "lsp-llm.dismissEdit"]},
}


def messages():
    while header := sys.stdin.buffer.readline():
        sys.stdin.buffer.readline()
        yield json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))


def serve(script, log):
    edits = json.loads(script.read_text())
    for message in messages():
        result, params = None, message.get("params")
        match message["method"]:
            case "initialize":
                result = {"capabilities": CAPABILITIES}
            case "textDocument/copilotInlineEdit":
                result = {"edits": edits}
            case "workspace/executeCommand" if params["command"] != "lsp-llm.status":
                [argument] = params["arguments"]
                edits = [edit for edit in edits if edit["id"] != argument["id"]]
                with log.open("a") as file:
                    print(params["command"], argument["id"], file=file)
        if "id" in message:
            body = json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}).encode()
            sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(*map(Path, sys.argv[1:]))
