import re
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsprotocol import types as lsp

from lsp_llm.server import buffer
from lsp_llm.server.document import Document, path_of
from lsp_llm.text.snapshot import Snapshot, Span
from tests.support.client import UNITS, position

TEXT = st.text("ab é漢😀\n\r\f\u2028", max_size=20)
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


def event(span, new):
    if span is None:
        return lsp.TextDocumentContentChangeWholeDocument(new)
    return lsp.TextDocumentContentChangePartial(lsp.Range(*span), new)


@pytest.mark.parametrize("encoding", UNITS)
@settings(max_examples=150)
@given(
    text=TEXT,
    changes=st.lists(st.tuples(st.lists(EDIT, max_size=5), PLACE), max_size=4),
    piece=st.sampled_from([1, 2, 3, 1024]),
)
def test_our_copy_equals_a_reference_after_any_changes(encoding, text, changes, piece):
    with patch.object(buffer, "_PIECE_CHARACTERS", piece):
        document = Document(Snapshot("untitled:1", text), encoding)
        for version, (edits, probe) in enumerate(changes):
            replayed, cursor = text, None
            for span, new in edits:
                ends = [reference_offset(text, each, encoding) for each in span or ()]
                start, end = ends or (0, len(text))
                text, cursor = text[:start] + new + text[end:], start + len(new) if span else None
            change = document.change([event(*each) for each in edits], version)
            assert (change.before.text, change.after.text) == (replayed, text)
            assert (change.after, change.cursor) == (document.snapshot, cursor)
            for edit in change.edits:
                assert replayed[edit.start : edit.old_end] == edit.old != edit.new
                assert edit == edit.narrowed()
                replayed = edit.applied_to(replayed)
            assert replayed == text
            offset = reference_offset(text, probe, encoding)
            assert document.position(offset) == lsp.Position(**position(text, offset, encoding))
            assert document.offset(probe) == offset


@pytest.mark.parametrize("span", [None, (lsp.Position(0, 0), lsp.Position(9, 0))])
def test_a_span_survives_a_replacement_that_changes_both_of_its_sides(span):
    document = Document(Snapshot("untitled:1", "a = 1\ndef f():\n    pass\nb = 2\n"), "utf-16")
    function, last = document.track(Span(6, 23)), document.track(Span(24, 29))
    document.change([event(span, "a = 1\ndef g(): ...\ndef f():\n    pass\nb = 3\n")], 2)
    assert function.span.of(document.snapshot.text) == "def f():\n    pass"
    assert (function.touched, last.touched) == (False, True)


@given(text=TEXT, probe=PLACE, piece=st.sampled_from([1, 2, 1024]))
def test_where_a_lone_carriage_return_ends_no_line_it_counts_as_a_character(text, probe, piece):
    counted = re.sub("\r(?!\n)", "?", text)
    with patch.object(buffer, "_PIECE_CHARACTERS", piece):
        document = Document(Snapshot("untitled:1", text), "utf-8", cr_ends_line=False)
    offset = reference_offset(counted, probe, "utf-8")
    assert document.offset(probe) == offset
    assert document.position(offset) == lsp.Position(**position(counted, offset, "utf-8"))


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
        ("file://localhost/src/a.py", Path("/src/a.py")),
        ("file:///src/a;b.py", Path("/src/a;b.py")),
        ("untitled:Untitled-1", None),
        ("file://[", None),
        ("file:///a%00b", None),
    ],
)
def test_paths_of_uris(uri, path):
    assert path_of(uri) == path
