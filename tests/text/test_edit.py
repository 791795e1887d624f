from hypothesis import given, settings
from hypothesis import strategies as st

from lsp_llm.text.delta import Delta
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Snapshot, Span

OFFSET = st.integers(0, 40)
EDIT = st.builds(Edit, OFFSET, st.text("a", max_size=4), st.text("b", max_size=4))
ANY = Snapshot("untitled:1", "")


@settings(max_examples=300)
@given(st.lists(EDIT, max_size=12), OFFSET, st.integers(0, 5))
def test_a_change_moves_a_span_as_its_edits_do_one_by_one(edits, start, length):
    span = moved = Span(start, start + length)
    touched = False
    for edit in edits:
        moved, touched = edit.moved(moved), touched or edit.touches(moved)
    assert Delta(ANY, ANY, tuple(edits)).followed(span) == (moved, touched)
