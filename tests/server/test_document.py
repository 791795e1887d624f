import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsprotocol import types as lsp

from lsp_llm.server.document import Document, path_of
from lsp_llm.text.snapshot import Snapshot
from tests.support.client import UNITS, position

TEXT = st.text("ab é漢😀\n\r\f\u2028", max_size=12)
PLACE = st.builds(lsp.Position, st.integers(0, 6), st.integers(0, 9))
EDIT = st.tuples(st.none() | st.tuples(PLACE, PLACE).map(sorted), TEXT)


def reference_offset(text, place, encoding):
    """The last offset that is not after the place, found by trying them all."""
    inside_crlf = {found.start() + 1 for found in re.finditer("\r\n", text)}
    return max(
        offset
        for offset in set(range(len(text) + 1)) - inside_crlf
        if lsp.Position(**position(text, offset, encoding)) <= place
    )


@pytest.mark.parametrize("encoding", UNITS)
@settings(max_examples=150)
@given(text=TEXT, edits=st.lists(st.tuples(EDIT, PLACE), max_size=6))
def test_our_copy_equals_a_reference_after_any_edits(encoding, text, edits):
    document = Document(Snapshot("untitled:1", text), encoding)
    for version, ((span, new), probe) in enumerate(edits):
        start, end = [reference_offset(text, p, encoding) for p in span] if span else (0, len(text))
        text = text[:start] + new + text[end:]
        assert document.change(span and lsp.Range(*span), new, version) == start + len(new)
        assert document.snapshot.text == text
        offset = reference_offset(text, probe, encoding)
        assert document.position(offset) == lsp.Position(**position(text, offset, encoding))
        assert document.offset(probe) == offset


def test_long_jumps_in_both_directions():
    document = Document(Snapshot("untitled:1", "abc\r\n" * 5000), "utf-16")
    lines = [4999, 3, 4000, 3500, 0]
    assert [document.offset(lsp.Position(n, 1)) for n in lines] == [5 * n + 1 for n in lines]


@pytest.mark.parametrize(
    ("uri", "path"),
    [
        ("file:///home/me/caf%C3%A9%20x.py", Path("/home/me/café x.py")),
        ("file:///c%3A/Users/me/a.py", Path("c:/Users/me/a.py")),
        ("file:///C:/Users/me/a.py", Path("c:/Users/me/a.py")),
        ("file://host/share/a.py", Path("//host/share/a.py")),
        ("file:///src/a;b.py", Path("/src/a;b.py")),
        ("untitled:Untitled-1", None),
        ("file://[", None),
        ("file:///a%00b", None),
    ],
)
def test_paths_of_uris(uri, path):
    assert path_of(uri) == path
