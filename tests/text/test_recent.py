import pytest

from lsp_llm.text.delta import Delta
from lsp_llm.text.edit import Edit
from lsp_llm.text.recent import RecentEdits
from lsp_llm.text.snapshot import Snapshot

TEXT = "one = 1\ntwo = 2\nthree = 3\nfour = 4\nfive = 5\n"


class Typist:
    def __init__(self, text=TEXT):
        self.text, self.log = text, RecentEdits()

    def change(self, *edits, whole=False):
        before = Snapshot("a.py", self.text)
        for edit in edits:
            self.text = edit.applied_to(self.text)
        cursor = None if whole else edits[-1].new_end
        self.log.record(Delta(before, Snapshot("a.py", self.text), edits, cursor))

    def retype(self, old, new):
        start = self.text.index(old)
        for at in reversed(range(len(old))):
            self.change(Edit(start + at, old[at], ""))
        self.type(start, new)

    def type(self, start, keys):
        for key in keys:
            self.change(Edit(start, "", key))
            start += len(key)

    @property
    def edits(self):
        return [(edit.before, edit.after) for edit in self.log.newest(9)]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_keys_are_gathered_into_edits_that_follow_their_lines(end):
    typist = Typist(TEXT.replace("\n", end))
    typist.retype("three", "drei")
    typist.type(len("one = 1"), [end, *"half = 1.5"])
    assert typist.edits == [("", "half = 1.5\n"), ("three = 3\n", "drei = 3\n")]
    places = [edit.span.of(typist.text) for edit in typist.log.newest(9)]
    assert places == [f"half = 1.5{end}", f"drei = 3{end}"]


def test_neighbouring_lines_are_separate_edits():
    typist = Typist()
    typist.retype("one", "eins")
    typist.retype("two", "zwei")
    assert typist.edits == [("two = 2\n", "zwei = 2\n"), ("one = 1\n", "eins = 1\n")]


def test_undone_edits_are_forgotten():
    typist = Typist()
    typist.retype("one", "eins")
    typist.retype("two = 2\n", "")
    typist.retype("four", "vier")
    typist.retype("vier", "four")
    typist.change(Edit(typist.text.index("three"), "", "two = 2\n"))
    assert typist.edits == [("one = 1\n", "eins = 1\n")]
    typist.change(Edit(0, "eins", "one"))
    assert typist.edits == []


def test_several_cursors_make_an_edit_each():
    typist = Typist("a\nb\n")
    typist.change(Edit(3, "", "("), Edit(1, "", "("))
    typist.change(Edit(5, "", ")"), Edit(2, "", ")"))
    assert typist.edits == [("a\n", "a()\n"), ("b\n", "b()\n")]


def test_a_run_of_keys_may_come_in_one_change():
    typist = Typist()
    typist.change(
        *(Edit(7 + at, "", key) for at, key in enumerate(" + sum(range(10)) + len(rows)"))
    )
    assert typist.edits == [("one = 1\n", "one = 1 + sum(range(10)) + len(rows)\n")]


def test_formatting_is_left_out():
    typist = Typist("f('a',b)\nx = 1\n")
    typist.retype("x", "y")
    typist.change(Edit(2, "'a',b", '\n    "a",\n    b,\n'))
    typist.type(0, "  ")
    (edit,) = typist.log.newest(9)
    assert edit.span.of(typist.text) == edit.after == "y = 1\n"


@pytest.mark.parametrize(
    "edits",
    [
        [Edit(0, TEXT.replace("two", "zwei"), "import os\nprint(os.name)\n")],
        [Edit(0, "", "x = 1\n" * 1000)],
        [Edit(0, "one", "ein"), Edit(27, "four", "vier")],
    ],
)
def test_another_version_of_the_file_ends_its_history(edits):
    typist = Typist()
    typist.retype("two", "zwei")
    typist.change(*edits, whole=True)
    assert typist.edits == []


def test_minified_lines_are_left_out():
    typist = Typist("x;" * 5000)
    typist.type(5000, "y")
    assert typist.edits == []
