"""How VS Code draws and applies next edits of every shape, which a scripted server proposes."""

import pytest
from playwright.sync_api import expect

from harness.editors.workbench import eventually, write
from tests.editors.scripted_server import span


def propose(server, *edit):
    server.propose(edit_of(*edit))


def edit_of(path, before, old, new, **more):
    """The edit that turns `old`, which follows the text `before`, into `new`."""

    def end_of(text):
        *above, line = text.split("\n")
        return {"line": len(above), "character": len(line.encode("utf-16-le")) // 2}

    return {
        "text": new,
        "old": old,
        "range": {"start": end_of(before), "end": end_of(before + old)},
        "textDocument": {"uri": path.as_uri(), "version": None},
        **more,
    }


MARKUP = r"""'\"; } <b>$1</b>"""
SHAPES = {
    "word": ("🎉 max_len", "", "gth", " = 1\n", "max_len", ["max_length"]),
    "markup": ("x = ", "y", f"{MARKUP}\f", "\n", "y", [f"{MARKUP}\ufffd"]),
    "lines": ("a\n", "b\nc", "if b:\n\tc\n\td", "\ne\n", "bc", ["+ if b:", "+     c", "+     d"]),
    "insertion": ("a\n", "", "b\nc\nd\ne\n", "f\n", "", ["+ b", "+ c", "+ d ⏎ + e"]),
    "deletion": ("a\n", "b\nc\n", "", "d\n", "bc", []),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_an_edit_is_drawn_and_is_one_undo_step_in_a_crlf_file(editor, server, shape):
    before, old, new, after, struck, added = SHAPES[shape]
    file = editor.open(f"{shape}.txt", f"{before}{old}{after}\n".replace("\n", "\r\n"))
    propose(server, file, before, old, new)
    editor.keyboard.type("#")
    editor.expect_next_edit(struck, added)

    editor.keyboard.press("Tab")
    editor.expect_next_edit("", [])
    assert editor.saved(file) == f"{before}{new}{after}\n#".replace("\n", "\r\n")
    editor.keyboard.press("Control+Z")
    expect(editor.unsaved).to_be_visible()
    assert editor.saved(file) == f"{before}{old}{after}\n#".replace("\n", "\r\n")


def test_tab_goes_to_an_edit_off_the_screen_and_then_takes_it(editor, server):
    file = editor.open("far.txt", "old" + "\n" * 200)
    propose(server, file, "", "old", "new")
    editor.keyboard.type("#")
    editor.expect_next_edit("", ["Tab: next edit at line 1"])
    editor.keyboard.press("Tab")
    editor.expect_next_edit("old", ["new"])
    editor.keyboard.press("Tab")
    editor.expect_next_edit("", [])
    assert editor.saved(file) == "new" + "\n" * 200 + "#"
    assert eventually(server.commands) == [("lsp-llm.accepted", "0")]


def test_an_edit_is_not_applied_to_a_file_that_has_changed(editor, server):
    other = write(editor.project / "changed.txt", "old\n")
    editor.open("origin.txt", "")
    propose(server, other, "", "old", "new")
    editor.keyboard.type("#")
    editor.expect_next_edit("", ["Tab: next edit in changed.txt:1"])
    write(other, "odd\n")
    editor.keyboard.press("Tab")
    expect(editor.page.locator(".statusbar")).to_contain_text("that file has changed")
    editor.expect_next_edit("", [])
    expect(editor.code).to_have_text("#")
    assert other.read_text() == "odd\n"


def test_tab_indents_a_selection_and_after_escape(editor, server):
    file = editor.open("keys.txt", "old\n")
    propose(server, file, "", "old", "new")
    editor.keyboard.type("#")
    editor.expect_next_edit("old", ["new"])
    editor.keyboard.press("Shift+Home")
    editor.expect_next_edit("", [])
    editor.keyboard.press("Tab")
    editor.keyboard.press("Escape")
    editor.expect_next_edit("old", ["new"])

    editor.keyboard.press("Escape")
    editor.expect_next_edit("", [])
    editor.keyboard.press("Tab")
    assert editor.saved(file) == "old\n        #"
    assert eventually(server.commands) == [("lsp-llm.dismissEdit", "0")]


def test_tab_jumps_to_a_place_and_asks_again_from_there(editor, server):
    other = write(editor.project / "there.txt", "🎉 wrong\nold\n")
    file = editor.open("here.txt", "call()\n")
    server.propose(
        edit_of(file, "call(", "", "", message="Expected 2 arguments"),
        edit_of(other, "🎉 ", "", ""),
        edit_of(other, "🎉 wrong\n", "old", "new", message="Unknown name"),
    )
    editor.keyboard.type("#")
    editor.expect_next_edit("", ["Tab: go to line 1 · Expected 2 arguments"])
    editor.keyboard.press("Tab")
    editor.expect_next_edit("", ["Tab: go to there.txt:1"])
    editor.keyboard.press("Tab")
    editor.expect_next_edit("old", ["new", "Unknown name"])
    asked = server.received("textDocument/copilotInlineEdit")[-1]
    assert asked["textDocument"]["uri"] == other.as_uri()
    assert server.commands() == [("lsp-llm.accepted", n) for n in "01"]
    editor.keyboard.type("not ")
    assert editor.saved(other) == "🎉 not wrong\nold\n"


def test_a_placeholder_is_typed_over_or_passed_by_tab(editor, server):
    file = editor.open("placeholder.txt", "f()\ng()\nold\n")
    server.propose(
        edit_of(file, "f(", "", "tax", selection=span((0, 2), (0, 5))),
        edit_of(file, "f()\ng(", "", "rate", selection=span((1, 2), (1, 6))),
        edit_of(file, "f()\ng()\n", "old", "new"),
    )
    editor.keyboard.type("#")
    editor.expect_next_edit("", ["tax"])
    editor.keyboard.press("Tab")
    editor.expect_next_edit("", ["rate"])
    server.messages.clear()
    editor.keyboard.type("1")
    eventually(lambda: server.received("textDocument/copilotInlineEdit"))
    for shown in (("", ["rate"]), ("old", ["new"])):
        editor.expect_next_edit(*shown)
        editor.keyboard.press("Tab")
    editor.expect_next_edit("", [])
    assert editor.saved(file) == "f(1)\ng(rate)\nnew\n#"


def test_an_edit_that_is_ready_late_is_asked_for(editor, server):
    file = editor.open("late.txt", "old\n")
    editor.keyboard.type("#")
    eventually(lambda: server.received("textDocument/copilotInlineEdit"))
    propose(server, file, "", "old", "new")
    server.notify("lsp-llm/nextEditReady", {})
    editor.expect_next_edit("old", ["new"])
