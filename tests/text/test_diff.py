import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lsp_llm.text.diff import edits_between

PARTS = ("a", "b", " ", "😀", "\n", "\r\n", "\r", "a_rather_long_name", "def f():\n")
TEXT = st.lists(st.sampled_from(PARTS), max_size=30).map("".join)


def replacements(old, new):
    """The old and the new text of each edit, once they are seen to lead from `old` to `new`."""
    edits, done = edits_between(old, new), 0
    for edit in edits:
        assert edit.start >= done
        assert old[edit.start : edit.old_end] == edit.old != edit.new
        assert edit == edit.narrowed()
        old, done = edit.applied_to(old), edit.new_end
    assert old == new
    return [(edit.old, edit.new) for edit in edits]


@settings(max_examples=300)
@given(TEXT, TEXT)
def test_the_edits_lead_from_one_text_to_the_other(old, new):
    assert bool(replacements(old, new)) == (old != new)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("a\nb\nc\n", "A\nb\nC\n", [("a", "A"), ("c", "C")]),
        ("def f():\n", "def g():\ndef f():\n", [("", "def g():\n")]),
        ("a\nb\n", "a\r\nb\r\n", 2 * [("", "\r")]),
        ("  a\n  b\n", "\ta\n\tb\n", 2 * [("  ", "\t")]),
        ("x=1; keep(all, of, it); y=2", "x=3; keep(all, of, it); y=4", [("1", "3"), ("2", "4")]),
        ("one two three four", "six seven or ten", [("one two three four", "six seven or ten")]),
    ],
)
def test_what_stays_is_in_no_edit(old, new, expected):
    assert replacements(old, new) == expected


@pytest.mark.parametrize("row", ["value_{} = 0\n", "value_{} = 0; ", "value = 0\n"])
def test_changes_at_both_ends_of_a_long_text(row):
    middle = "".join(map(row.format, range(20_000)))
    assert replacements(f"a {middle}b", f"c {middle}d") == [("a", "c"), ("b", "d")]


def test_millions_of_lines_are_not_compared():
    blank = "\n" * 1_000_000
    assert len(replacements(f"a{blank}b", f"c{blank}d")) == 1


def test_long_texts_without_a_landmark_are_not_compared_exactly():
    assert len(replacements("a\nb\n" * 50_000, "b\nb\na\n" * 50_000)) == 1
