import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_llm.learning.history import Entry
from lsp_llm.learning.tracking import AcceptanceTracker
from lsp_llm.text.delta import Delta
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Snapshot


class Typing:
    """A document with `$0` as the place of an offer."""

    def __init__(self, text, offer):
        self.at = text.index("$0")
        self.tracker = AcceptanceTracker(Snapshot("file:///a.py", text.replace("$0", ""), 1))
        self.tracker.offered("first", self.at, offer)
        self.accepted = 0

    def replace(self, start, end, new):
        self.change((start, end, new))

    def change(self, *replacements):
        old = self.tracker.snapshot
        text, edits = old.text, []
        for start, end, new in replacements:
            edits.append(Edit(start, text[start:end], new).narrowed())
            text = edits[-1].applied_to(text)
        change = Delta(old, Snapshot(old.uri, text, old.version + 1), tuple(edits))
        self.accepted += self.tracker.edited(change)

    def insert(self, *pieces):
        for piece in pieces:
            self.replace(self.at, self.at, piece)
            self.at += len(piece)

    def entries(self):
        return [entry for entry in map(self.tracker.entry, self.tracker.taken) if entry]

    def completions(self):
        return [entry.completion for entry in self.entries()]


def test_an_acceptance_seen_twice_counts_once():
    typing = Typing("a = 1\nb = $0\nc = 3\n", "len(rows)")
    typing.insert("len(rows)")
    assert not typing.tracker.confirmed("first", 1)
    assert (typing.accepted, typing.entries()) == (1, [Entry("a = 1\n", "b = len(rows)")])


def test_a_command_that_overtakes_the_edit():
    typing = Typing("b = $0", "len(rows)")
    assert typing.tracker.confirmed("first", 1)
    typing.insert("len(rows)")
    assert (typing.accepted, typing.completions()) == (0, ["b = len(rows)"])


@pytest.mark.parametrize("keys", [list("f()"), ["f", "()"], ["something else"], ["\n    "]])
def test_typing_and_pasting_are_no_acceptance(keys):
    typing = Typing("b = $0", "f()")
    typing.insert(*keys)
    assert (typing.accepted, typing.entries()) == (0, [])


def test_words_taken_one_by_one_and_a_second_offer_make_one_example():
    typing = Typing("b = $0", "len(rows)")
    typing.insert("len", "(rows", ")", " ")
    typing.tracker.offered("second", typing.at, "+ extra")
    typing.insert("+ extra", ";")
    assert (typing.accepted, typing.completions()) == (2, ["b = len(rows) + extra;"])


@pytest.mark.parametrize("start", [0, 2, 6])
def test_an_edit_that_replaces_more_than_it_changes(start):
    typing = Typing("x\nb = le$0", "n(rows)")
    typing.replace(start, 8, "x\nb = len(rows)"[start:])
    assert (typing.accepted, typing.completions()) == (1, ["b = len(rows)"])


def test_a_word_deleted_and_then_inserted_whole():
    typing = Typing("b = le$0", "n(rows)")
    typing.replace(4, 6, "")
    typing.replace(4, 4, "len(rows)")
    assert (typing.accepted, typing.completions()) == (1, ["b = len(rows)"])


def test_an_acceptance_among_other_edits_of_one_change():
    typing = Typing("b = $0\n", "len(rows)")
    typing.change((4, 4, "len(rows)"), (13, 13, ";"), (0, 0, "import x\n"))
    assert (typing.accepted, typing.entries()) == (1, [Entry("import x\n", "b = len(rows);")])


def test_keys_that_arrive_together_are_no_acceptance():
    typing = Typing("b = $0", "rows")
    typing.change(*((4 + n, 4 + n, key) for n, key in enumerate("rows")))
    assert (typing.accepted, typing.entries()) == (0, [])


def test_lines_that_the_editor_indents_and_ends_in_its_own_way():
    typing = Typing("a\r\nif x$0\r\nz", ":\n  go()")
    typing.insert(":\r\n\tgo()")
    assert typing.entries() == [Entry("a\n", "if x:\n\tgo()")]


def test_a_correction_is_kept_and_an_undo_is_not():
    typing = Typing("b = $0\n", "len(rows)")
    typing.insert("len(rows)")
    typing.replace(8, 12, "cells")
    typing.replace(0, 0, "import x\n")
    assert typing.entries() == [Entry("import x\n", "b = len(cells)")]
    typing.replace(13, 23, "")
    assert typing.entries() == []


def test_a_credential_is_in_neither_part_of_an_example():
    typing = Typing(f'password = "{"hunter2 " * 30}"\nok = 1\nb = $0', "len(rows)")
    typing.insert("len(rows)")
    assert typing.entries() == [Entry("\nok = 1\n", "b = len(rows)")]
    typing.insert('; api_key = "abcd1234"')
    assert typing.entries() == []


def test_a_minified_line_is_no_example():
    typing = Typing("x;" * 500_000 + "$0", "len(rows)")
    typing.insert("len(rows)")
    assert (typing.accepted, typing.entries()) == (1, [])


@given(
    st.lists(st.tuples(st.integers(0, 30), st.integers(0, 9), st.text("ab \n", max_size=4))),
)
def test_an_example_is_always_a_part_of_the_document(edits):
    typing = Typing("one\nb = $0\ntwo\n", "ab(ba)")
    typing.insert("ab(ba)")
    for start, length, new in edits:
        size = len(typing.tracker.snapshot.text)
        typing.replace(min(start, size), min(start + length, size), new)
        for entry in typing.entries():
            assert entry.prefix + entry.completion in typing.tracker.snapshot.text


@pytest.mark.parametrize(
    "line",
    [
        'API_KEY = "abcd-efgh"',
        'password: str = "correct horse"',
        "export DB_PASSWORD=hunter22",
        '"client_secret": "s3cr3t-value",',
        'os.environ["TOKEN"] = "abcdef"',
        "url = 'postgres://me:pw@localhost/db'",
        "headers = {'Authorization': 'Bearer abc123def456ghi'}",
        "connect('AKIA" + "A" * 16 + "')",
        "login('ghp_" + "x" * 36 + "')",
        "k = '9f86d081884c7d659a2feaa0c55ad015'",
    ],
)
def test_lines_that_look_secret(line):
    assert Entry("", line).holds_secret


@pytest.mark.parametrize(
    "line",
    [
        "token = tokens[0]",
        "password = getpass()",
        "api_key = os.environ['API_KEY']",
        "sorted(rows, key=len)",
        "class AbstractSingletonProxyFactoryBean2:",
        "fetch('https://example.org:8080/a')",
    ],
)
def test_ordinary_lines(line):
    assert not Entry("", line).holds_secret
