"""A notebook's cell gets suggestions from the real server, however the editor sends it."""

import pytest

from tests.support import notebooks
from tests.support.client import Client

BEGUN = "def add(a, b):\n    "
CELL = notebooks.cell_uri("add")


@pytest.fixture
def client(model_path):
    with Client() as client:
        client.initialize("vscode", options={"completion": {"model": str(model_path)}})
        yield client


def test_a_cell_of_a_synced_notebook(client):
    client.notify(*notebooks.opened(add=(notebooks.CODE, BEGUN)))
    end = {"line": 1, "character": 4}
    typed = {"range": {"start": end, "end": end}, "text": "return "}
    content = {"document": {"uri": CELL, "version": 2}, "changes": [typed]}
    client.notify(*notebooks.changed(textContent=[content]))
    client.notify("notebookDocument/didSave", {"notebookDocument": {"uri": notebooks.URI}})
    client.texts[CELL] = BEGUN + "return "
    assert client.inline(CELL)[0]["insertText"].startswith("a + b")
    assert client.code_actions(CELL, 0, len(BEGUN))
    client.notify(*notebooks.closed("add"))
    assert (client.inline(CELL), client.shown()) == ([], [])


def test_a_cell_sent_as_a_plain_document(client):
    client.open(CELL, BEGUN + "return ")
    assert client.inline(CELL)[0]["insertText"].startswith("a + b")
