"""The real server with a chat model that says what a test wrote down, for exact texts and races."""

import asyncio
import dataclasses
import json
import os
import sys
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from harness import HANDSHAKES
from tests.support.client import Client

PAUSE = "⏸"
"""The model waits here until `resume` is called."""


class Session(Client):
    """An editor that opens what it is shown."""

    def __init__(
        self, root, editor="neovim", *, options=None, script=None, declares=None, capabilities=None
    ):
        self.root, self._script = root, script
        scripted = (sys.executable, "-m", __name__, str(script))
        super().__init__(
            **({"command": scripted, "cwd": Path(__file__).parents[2]} if script else {})
        )
        self.chats = []
        self._sent = 0
        self.answers["window/showDocument"] = self._show
        if capabilities is None:
            handshake = json.loads((HANDSHAKES / f"{editor}.json").read_text("utf-8"))
            capabilities = handshake["capabilities"]
        capabilities |= {"experimental": {"lsp-llm": declares}} if declares else {}
        self.initialize(editor, root=root, options=options, capabilities=capabilities)

    def will_say(self, text, **facts):
        self._script.with_suffix(".go").unlink(missing_ok=True)
        self._script.write_text(json.dumps({"text": text, **facts}))

    def resume(self):
        """Lets the model go on, once the server has heard of all that was typed."""
        self.command("lsp-llm.status")
        self._script.with_suffix(".go").touch()

    def asked(self):
        """The messages of the model's last request."""
        return json.loads(self._script.with_suffix(".asked").read_text())

    def type(self, uri, after, text):
        with self.editing:
            offset = self.texts[uri].rindex(after) + len(after)
            self.edit(uri, offset, offset, text)

    def start(self, title, uri, start=0, end=None, **context):
        offered = self.code_actions(uri, start, start if end is None else end, **context)
        [action] = [each for each in offered if each["title"] == f"lsp-llm: {title}"]
        command = action if "arguments" in action else action["command"]
        self._sent += title == "Send"
        self.command(command["command"], *command["arguments"])

    def finish(self):
        """Waits until the last answer to a chat document is whole."""

        def ended():
            reports = self.params_of("$/progress")
            begun = [each["token"] for each in reports if each["value"].get("title") == "Answering"]
            return (
                len(begun) == self._sent
                and {"token": begun[-1], "value": {"kind": "end"}} in reports
            )

        self.wait_until(ended)

    def _show(self, params):
        path = Path(url2pathname(urlparse(params["uri"]).path))
        self.chats.append(self.open(path, path.read_text("utf-8"), "markdown"))
        return {"success": True}


def serve(script):
    from lsp_llm.engine.pool import Engines
    from lsp_llm.engine.protocol import Generated, ModelInfo, Status, Timings, Usage
    from lsp_llm.errors import RequestError
    from lsp_llm.server.main import serve_stdio

    def facts():
        return json.loads(script.read_text()) if script.exists() else {}

    class Scripted:
        status = Status("idle")

        async def load(self):
            return ModelInfo("scripted", "", facts().get("n_ctx", 256), None, "CPU", 1, remote=True)

        async def generate(self, request, on_text=None):
            said = facts()
            messages = [dataclasses.astuple(message) for message in request.prompt.messages]
            script.with_suffix(".asked").write_text(json.dumps(messages))
            if len(messages[-1][1]) > said.get("room", sys.maxsize):
                raise RequestError("Too long.")
            for character in said["text"]:
                while character == PAUSE and not script.with_suffix(".go").exists():  # noqa: ASYNC110
                    await asyncio.sleep(0.01)
                if character != PAUSE and on_text:
                    on_text(character)
            text = said["text"].replace(PAUSE, "")
            return Generated(text, said.get("finish", "stop"), Usage(1, 0, 1), Timings(0, 0, 0))

    for_role = Engines.for_role
    Engines.for_role = lambda pool, role: Scripted() if role == "chat" else for_role(pool, role)
    # Typing must not fetch a completion model.
    serve_stdio(None, os.fspath(script.with_name("missing.gguf")))


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
