"""How Emacs draws and applies next edits of every shape. A scripted server proposes them."""

import pytest

from harness.editors.drivers import Emacs
from tests.editors.scripted_server import span
from tests.editors.steps import saved

TEXT = "first!\n😀 old one\n\tsecond\nthird\n"
FAR = TEXT + "\n" * 100 + "far old\n"
SHAPES = [
    (((1, 3), (1, 6), "old", "new"), ["old"], r"oldnew one \[TAB\]"),
    (((1, 6), (1, 10), " one", ""), ["one"], r"old one \[TAB\]"),
    (((2, 0), (3, 0), "\tsecond\n", ""), ["second"], r"second \[TAB\]\nthird"),
    (((0, 0), (0, 0), "", "import a\n"), [], r"^import a\nfirst"),
    (((4, 0), (4, 0), "", "last\n"), [], "third\nlast"),
    (
        ((1, 7), (2, 1), "one\n\t", "1\n2\n\t\t"),
        ["old one", "second"],
        r"second *\n😀 old 1\n2\n\s+second\nthird",
    ),
]


def edit(path, start, end, old, text, **more):
    name = {"uri": path.as_uri(), "version": None}
    return {"textDocument": name, "range": span(start, end), "old": old, "text": text, **more}


@pytest.fixture
def path(project):
    return project / "a.lisp"


@pytest.fixture
def proposing(launch, path, server):
    """Starts Emacs, and types the text's "!" so that the edits are asked for."""

    def start(text, *edits):
        path.write_text(text.replace("!", ""))
        server.propose(*edits)
        editor = launch(Emacs, path.name, config=Emacs.config_for(server.program))
        editor.press("C-e", "!")
        return editor

    return start


def test_each_shape_is_drawn_taken_and_undone(proposing, server, path):
    editor = proposing(TEXT)
    for (start, end, old, new), struck, drawn in SHAPES:
        server.propose(edit(path, start, end, old, new))
        server.notify("lsp-llm/nextEditReady", {})
        editor.see(f"(?m){drawn}")
        assert [each.strip("😀 \t") for each in editor.struck_out()] == struck
        editor.press("Tab")
        editor.until(lambda: not server.edits)  # Or the news would remove the next shape.
        expected = TEXT.replace(old, new) if old else TEXT + new if start[0] else new + TEXT
        assert saved(editor, path, lambda text: "!" in text and text != TEXT) == expected
        editor.press("C-_")
        saved(editor, path, lambda text: text == TEXT)
    editor.until(lambda: server.commands() == [("lsp-llm.accepted", "0")] * len(SHAPES))


def test_tab_goes_to_an_edit_out_of_view_and_there_is_a_way_back(proposing, server, path):
    editor = proposing(FAR, edit(path, (104, 4), (104, 7), "old", "new", message="No\nsuch name"))
    editor.see(r"first! \[TAB: next edit in line 105 · No such name\]")
    assert editor.cursor() == "6,1\n"
    editor.press("Tab")
    editor.see(r"far oldnew \[TAB · No such name\]")
    editor.press("M-,")
    editor.see(r"first! \[TAB: next edit in line 105")
    editor.press("C-g")
    editor.until(lambda: "TAB" not in editor.screen())
    assert editor.until(server.commands) == [("lsp-llm.dismissEdit", "0")]
    assert saved(editor, path, lambda text: "!" in text) == FAR


def test_a_jump_and_then_a_placeholder_to_type_over(proposing, server, path):
    editor = proposing(
        TEXT,
        edit(path, (3, 2), (3, 2), "", ""),
        edit(path, (1, 6), (1, 6), "", "(size)", selection=span((1, 7), (1, 11))),
    )
    editor.see(r"\[TAB: go to line 4\]")
    editor.press("Tab")
    editor.see(r"old\(size\) one \[TAB\]")
    assert editor.cursor() == "2,4\n"
    editor.press("Tab", "42")
    assert saved(editor, path, lambda text: "(" in text) == TEXT.replace("old", "old(42)")


def test_a_file_that_changed_on_disk_is_left_alone(proposing, server, path):
    other = path.with_name("b.lisp")
    other.write_text("changed\n")
    editor = proposing(TEXT, edit(other, (0, 0), (0, 3), "old", "new"))
    editor.see(r"next edit in b\.lisp, line 1")
    editor.press("C-c", "y")
    editor.see(r"(?s)\nchanged\n.*no longer fits")
    assert server.commands() == []
