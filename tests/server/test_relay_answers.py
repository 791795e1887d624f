import asyncio
from types import SimpleNamespace

import pytest

from lsp_llm.semantics.checker import Location
from lsp_llm.server.editor import Editor
from lsp_llm.server.relay import Relay
from lsp_llm.text.snapshot import Snapshot, Span


@pytest.mark.parametrize(("active", "label"), [(None, "f(a)"), (1, "f(a, b)"), (2, "f(a)")])
def test_an_active_signature_that_is_missing_or_out_of_range_means_the_first(active, label):
    async def answer(_method, _params):
        return {"signatures": [{"label": "f(a)"}, {"label": "f(a, b)"}], "activeSignature": active}

    relay = Relay(SimpleNamespace(editor=Editor()), lambda _: None)
    relay._ask = answer
    place = Location(Snapshot("untitled:1", "f("), Span(2, 2))
    assert asyncio.run(relay.signature(place)) == label
