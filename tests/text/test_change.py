import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_llm.text.change import Change, FileChange, Hunk
from lsp_llm.text.delta import Delta
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Snapshot, Span

BASE = Snapshot("a.py", "one\ntwo = 2\nthree\n", 1)
REWRITE = Change((FileChange.replacing(BASE, Span(4, 11), "two = 22"),))


def typed(base, edit):
    return Delta(base, Snapshot(base.uri, edit.applied_to(base.text), base.version + 1), (edit,))


@pytest.mark.parametrize(
    ("edit", "result"),
    [
        (Edit(0, "one", "1"), "1\ntwo = 22\nthree\n"),
        (Edit(4, "", "above\n"), "one\nabove\ntwo = 22\nthree\n"),
        (Edit(0, "one\n", ""), "two = 22\nthree\n"),
        (Edit(12, "three", "3"), "one\ntwo = 22\n3\n"),
        (Edit(4, "", "  "), None),
        (Edit(5, "w", "W"), None),
        (Edit(11, "", " + 1"), None),
        (Edit(3, "\n", ""), None),
    ],
)
def test_a_change_follows_edits_beside_it_and_is_stale_after_one_that_touches_it(edit, result):
    change = REWRITE.after(typed(BASE, edit))
    assert (change and change.files[0].result) == result
    assert change is None or change.id == REWRITE.id


def test_typing_the_start_of_an_insertion_leaves_its_rest():
    change = Change.of(BASE, Edit(3, "", "_more"))
    assert change.after(typed(BASE, Edit(3, "", "_m"))).files[0].edits == (Edit(5, "", "ore"),)
    assert change.after(typed(BASE, Edit(3, "", "_more"))).is_empty
    assert change.after(typed(BASE, Edit(3, "", "x"))) is None
    assert change.after(typed(BASE, Edit(2, "e", ""))) is None


def test_a_change_of_several_files_is_stale_once_any_of_them_is():
    other = Snapshot("b.py", "use(two)\n")
    change = Change((*REWRITE.files, FileChange(other, (Edit(4, "two", "both"),))))
    moved = change.after(typed(other, Edit(0, "", "# new\n")))
    assert [file.result for file in moved.files] == [REWRITE.files[0].result, "# new\nuse(both)\n"]
    assert change.after(typed(other, Edit(7, "", "s"))) is None


def test_it_catches_up_with_a_version_whose_edits_are_unknown():
    later = Snapshot("a.py", "zero\none\ntwo = 2\n3\n", 9)
    [file] = REWRITE.rebased(later).files
    assert (file.base, file.result) == (later, "zero\none\ntwo = 22\n3\n")
    assert REWRITE.rebased(Snapshot("a.py", "one\ntoo = 2\nthree\n", 9)) is None


@pytest.mark.parametrize(
    ("cr_ends_line", "hunk"),
    [(True, Hunk(4, ("d",), ("D",))), (False, Hunk(2, ("c\rd",), ("c\rD",)))],
)
def test_hunks_count_a_lone_carriage_return_as_the_editor_does(cr_ends_line, hunk):
    base = Snapshot("untitled:1", "a\rb\r\n\nc\rd\r\ne")
    file = FileChange(base, (Edit(base.text.index("d"), "d", "D"),))
    assert list(file.hunks(cr_ends_line=cr_ends_line)) == [hunk]


def test_hunks_are_whole_lines():
    file = FileChange.replacing(BASE, Span(0, 17), "zero\none\ntwo = 22\nthree")
    assert list(file.hunks()) == [Hunk(0, (), ("zero",)), Hunk(1, ("two = 2",), ("two = 22",))]


@given(
    st.text("ab \n", max_size=30), st.text("ab \n", max_size=30), st.sampled_from(["\n", "\r\n"])
)
def test_the_smallest_edits_give_the_text_in_the_files_line_ends(old, new, line_end):
    base = Snapshot("a", f"\n{old}".replace("\n", line_end))
    file = FileChange.replacing(base, Span(len(line_end), len(base.text)), new)
    assert file.result == f"\n{new}".replace("\n", line_end)
