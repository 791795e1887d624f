"""What the workspace knows of a notebook after the editor's messages."""

import asyncio
import io
import json

import pytest

from lsp_llm.config.sources import Layer
from lsp_llm.server.configuration import Configuration
from lsp_llm.server.features import FEATURES
from lsp_llm.server.rpc.connection import Connection
from lsp_llm.server.rpc.dispatcher import dispatch
from lsp_llm.server.rpc.transport import Outbox
from lsp_llm.server.session import Session
from lsp_llm.text.snapshot import Snapshot
from tests.support.notebooks import CODE, MARKUP, cell, cell_uri, changed, closed, opened, spliced

KEY = "-----BEGIN PRIVATE KEY-----\n" + "A" * 40
NOTEBOOK = opened(a=(CODE, "a = 1"), note=(MARKUP, "# Note"), b=(CODE, "b"), c=(CODE, "c = 3"))
SWAP = {"start": 2, "deleteCount": 2, "cells": [cell("c"), cell("b")]}
START = {"line": 0, "character": 0}
TYPED = {
    "document": {"uri": cell_uri("a"), "version": 2},
    "changes": [{"range": {"start": START, "end": START}, "text": "a"}],
}


def after(*notifications):
    """The texts around cell b, and the names of the open cells."""

    async def run():
        connection = Connection(Outbox(io.BytesIO(), on_lost=print))
        session = Session(connection, Configuration(None, Layer("")), FEATURES, asyncio.Event())
        messages = [{"id": 1, "method": "initialize", "params": {"capabilities": {}}}]
        messages += ({"method": method, "params": params} for method, params in notifications)
        for message in messages:
            dispatch(connection, json.dumps({"jsonrpc": "2.0", **message}).encode())
        around = session.workspace.cells_around(Snapshot(cell_uri("b"), ""), remote=False)
        await session.close()
        names = sorted(uri.partition("#")[2] for uri in session.documents)
        return *([each.text for each in side] for side in around), " ".join(names)

    return asyncio.run(run())


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([], (["a = 1"], ["c = 3"], "a b c note")),
        ([changed(textContent=[TYPED])], (["aa = 1"], ["c = 3"], "a b c note")),
        ([changed(data=[cell("note", CODE)])], (["a = 1", "# Note"], ["c = 3"], "a b c note")),
        ([spliced(0, ["a"], d="d = 4")], (["d = 4"], ["c = 3"], "b c d note")),
        ([spliced(3, [], key=KEY)], (["a = 1"], ["c = 3"], "a b c key note")),
        ([changed(structure={"array": SWAP})], (["a = 1", "c = 3"], [], "a b c note")),
        ([closed("a", "note", "b", "c")], ([], [], "")),
    ],
    ids=["opened", "typed in", "made code", "replaced", "secret", "moved", "closed"],
)
def test_the_cells_around_one(later, expected):
    assert after(NOTEBOOK, *later) == expected
