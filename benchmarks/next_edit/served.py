"""The installed lsp-llm, asked over LSP as our plugins ask it."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks import product
from benchmarks.next_edit.commits import LANGUAGES, Case
from benchmarks.next_edit.replay import Proposal
from lsp_llm.text.edit import Edit
from tests.support.client import Client, offset_of

SECONDS_TO_INDEX = 1.0
"""A user has looked at the project for at least this long before the first key."""


class Served:
    def __init__(self, client: Client, folder: Path) -> None:
        self._client, self._folder = client, folder
        self._workspaces: list[dict[str, str]] = []

    def begin(self, case: Case) -> None:
        for uri in list(self._client.texts):
            self._client.close_document(uri)
        self._root = Path(tempfile.mkdtemp(dir=self._folder))
        self._sources = case.sources()
        for name, text in self._sources.items():
            (self._root / name).parent.mkdir(parents=True, exist_ok=True)
            (self._root / name).write_text(text, "utf-8", newline="")
        self._paths = {(self._root / name).as_uri(): name for name in self._sources}
        removed, self._workspaces = self._workspaces, [{"uri": self._root.as_uri(), "name": "case"}]
        event = {"added": self._workspaces, "removed": removed}
        self._client.notify("workspace/didChangeWorkspaceFolders", {"event": event})
        if len(case.before) > 1:
            time.sleep(SECONDS_TO_INDEX)

    def edit(self, path: str, edit: Edit) -> None:
        uri = (self._root / path).as_uri()
        if uri not in self._client.texts:
            self._client.open(uri, self._sources[path], LANGUAGES[Path(path).suffix])
        self._client.edit(uri, edit.start, edit.old_end, edit.new)

    def ask(self, path: str, cursor: int) -> Proposal | None:
        params = self._client.at(uri := (self._root / path).as_uri(), cursor)
        params["textDocument"]["version"] = self._client.versions[uri]
        if not (edits := self._client.request("textDocument/copilotInlineEdit", params)["edits"]):
            return None
        uri = edits[0]["textDocument"]["uri"]
        text = self._client.texts.get(uri, self._sources[self._paths[uri]])
        start = offset_of(text, edits[0]["range"]["start"], self._client.encoding)
        return Proposal(self._paths[uri], Edit(start, edits[0]["old"], edits[0]["text"]))


@contextmanager
def served(model: str | None) -> Iterator[Served]:
    """With a model, completion works on every key, as it does for a user."""
    completion = {"model": str(product.pull(model))} if model else {"automatic": False}
    with product.started() as (client, home):
        capabilities = {"experimental": {"lsp-llm": {"nextEdit": True}}}
        client.initialize(options={"completion": completion}, capabilities=capabilities)
        if model:
            client.request("lsp-llm/generate", {"prompt": "import", "max_tokens": 1})
        yield Served(client, home)
