"""How Neovim draws and applies next edits of every shape. A scripted server proposes them."""

import re

import pytest

from harness.editors.drivers import Neovim, OldNeovim, neovim_config
from tests.editors.scripted_server import span
from tests.editors.steps import saved

TEXT = "first\n😀 old one\n\tsecond\nthird\n"


def edit(path, start, end, old, text, **more):
    return {
        "textDocument": {"uri": path.as_uri(), "version": None},
        "range": span(start, end),
        "old": old,
        "text": text,
        **more,
    }


@pytest.fixture
def path(project):
    (project / "a.txt").write_text(TEXT)
    return project / "a.txt"


@pytest.fixture
def proposing(launch, path, server):
    """Starts Neovim, and adds "!" to the first line so that the edits are asked for."""

    def start(*edits, kind=Neovim, lua="", keys=""):
        server.propose(*edits)
        editor = launch(kind, path.name, config=lua + neovim_config([server.program], keys))
        editor.wait_for_server()
        editor.type("A!")
        return editor

    return start


@pytest.mark.parametrize(
    ("change", "struck", "drawn", "after"),
    [
        (((1, 3), (1, 6), "old", "new"), ["old"], "oldnew one", TEXT.replace("old", "new")),
        (((1, 6), (1, 10), " one", ""), [" one"], "old one", TEXT.replace(" one", "")),
        (((2, 0), (3, 0), "\tsecond\n", ""), ["second"], "third", TEXT.replace("\tsecond\n", "")),
        (((0, 0), (0, 0), "", "import a\n"), [], "^import a\nfirst", "import a\n" + TEXT),
        (((4, 0), (4, 0), "", "last\n"), [], "third.*\nlast", TEXT + "last\n"),
        (
            ((1, 7), (2, 1), "one\n\t", "1\n2\n\t\t"),
            ["old one", "second"],
            "second *\n😀 old 1\n2\n {16}second\nthird",
            TEXT.replace("one\n\t", "1\n2\n\t\t"),
        ),
    ],
    ids=["word", "deletion", "line deleted", "first line", "last line", "several lines"],
)
def test_an_edit_is_drawn_and_taken(proposing, path, change, struck, drawn, after):
    editor = proposing(edit(path, *change))
    editor.press("Escape")
    editor.see(r"\[Tab\]")
    editor.see(drawn)
    assert [text.split()[-1] for text in editor.struck_out()] == [t.split()[-1] for t in struck]
    editor.press("Tab")
    assert saved(editor, path, lambda text: "!" in text) == after.replace("first", "first!")


@pytest.mark.parametrize("kind", [Neovim, OldNeovim])
def test_tab_leads_through_edits_that_are_each_one_undo_step(proposing, path, server, kind):
    other = path.with_name("b.txt")
    other.write_bytes(b"x\r\nold\r\n")
    path.write_text(TEXT + "\n" * 99 + "far\n")
    editor = proposing(
        edit(path, (1, 3), (1, 6), "old", "new"),
        edit(path, (103, 0), (103, 3), "far", "near"),
        edit(other, (1, 0), (2, 0), "old\n", "new\nnewer\n"),
        kind=kind,
        keys="accept = '<Tab>'",
    )
    editor.see("oldnew")
    for shown in (
        r"new one.*\[Tab: next edit in line 104\]",
        "farnear",
        "in b.txt, line 2",
        "newer",
    ):
        editor.press("Tab")
        editor.see(shown)
    editor.press("Tab")
    assert saved(editor, other, lambda text: "new" in text) == "x\r\nnew\r\nnewer\r\n"
    editor.until(lambda: server.commands() == [("lsp-llm.accepted", n) for n in "012"])

    editor.press("C-o")
    editor.see("a.txt .*104,")
    editor.press("u")
    assert re.fullmatch(r"(?s)first!\n😀 new.*far\n", saved(editor, path, lambda t: "!" in t))
    editor.press("u")
    assert saved(editor, path, lambda text: "old" in text).startswith("first!\n😀 old")


def test_escape_dismisses_and_then_the_keys_are_the_users_again(proposing, path, server):
    mappings = """
        vim.keymap.set('n', '<Esc>', 'Aescape<Esc>')
        vim.cmd('autocmd BufRead * nnoremap <buffer> <Tab> Atab<Esc>')
    """
    editor = proposing(edit(path, (1, 3), (1, 6), "old", "new"), lua=mappings)
    editor.see("oldnew")
    editor.press("Escape")
    editor.until(lambda: "INSERT" not in editor.screen())
    assert "oldnew" in editor.screen()

    editor.press("Escape")
    editor.see("old one")
    editor.press("Tab", "Escape")
    editor.see("first!tabescape")
    assert editor.until(server.commands) == [("lsp-llm.dismissEdit", "0")]


def test_an_edit_is_not_applied_to_other_text(proposing, path, server):
    other = path.with_name("b.txt")
    other.write_text("changed\n")
    editor = proposing(edit(other, (0, 0), (0, 3), "old", "new"))
    editor.press("Escape")
    editor.see("in b.txt, line 1")
    editor.press("Tab", "Tab")
    editor.type("A?")
    assert saved(editor, other, lambda text: "?" in text) == "changed?\n"
    assert server.commands() == []


def test_a_tab_typed_straight_after_a_change_is_a_tab(proposing, path):
    editor = proposing(edit(path, (1, 3), (1, 6), "old", "new"), keys="accept = '<Tab>'")
    editor.see("oldnew")
    editor.type("?\t")
    assert saved(editor, path, lambda text: "?" in text) == TEXT.replace("first", "first!?\t")


def test_a_snippet_keeps_tab(proposing, path, server):
    editor = proposing(
        edit(path, (1, 3), (1, 6), "old", "new"),
        lua="vim.keymap.set('i', '<F2>', function() vim.snippet.expand('($1, $2)') end)\n",
        keys="accept = '<Tab>'",
    )
    editor.press("F2", "a")
    editor.see(r"\(a, \)")
    editor.until(lambda: server.received("textDocument/copilotInlineEdit"))
    editor.press("Tab")
    editor.see(r"\b1,11\b")
    assert "new" not in editor.screen()


@pytest.mark.parametrize("kind", [Neovim, OldNeovim])
def test_tab_jumps_to_a_place_and_asks_again_from_there(proposing, path, server, kind):
    other = path.with_name("b.txt")
    other.write_text("x\n😀 wrong\nold\n")
    editor = proposing(
        edit(path, (2, 1), (2, 1), "", "", message="Expected 2 arguments"),
        edit(other, (1, 3), (1, 3), "", ""),
        edit(other, (2, 0), (2, 3), "old", "new", message="Unknown name"),
        kind=kind,
    )
    editor.see(r"first! \[Tab: go to line 3 · Expected 2 arguments\]")
    editor.press("Tab")
    editor.see(r"second \[Tab: go to b.txt, line 2\]")
    editor.press("Tab")
    editor.see(r"oldnew \[Tab · Unknown name\]")
    asked = server.received("textDocument/copilotInlineEdit")[-1]
    assert asked["textDocument"]["uri"].endswith("b.txt")
    assert asked["position"] == {"line": 1, "character": 3}
    assert server.commands() == [("lsp-llm.accepted", n) for n in "01"]
    editor.type("not ")
    assert saved(editor, other, lambda text: "not" in text) == "x\n😀 not wrong\nold\n"


@pytest.mark.parametrize(
    ("kind", "before", "lua"),
    [(Neovim, [], ""), (OldNeovim, ["Escape"], ""), (Neovim, [], "vim.o.selection = 'exclusive'")],
)
def test_a_placeholder_is_typed_over(proposing, path, kind, before, lua):
    editor = proposing(
        edit(path, (1, 6), (1, 6), "", "(tåx)", selection=span((1, 7), (1, 10))),
        edit(path, (2, 7), (2, 7), "", " tå", selection=span((2, 8), (2, 10))),
        edit(path, (3, 5), (3, 5), "", "(tax)", selection=span((3, 6), (3, 9))),
        kind=kind,
        lua=lua,
    )
    for key in before:
        editor.press(key)
    editor.see(r"old\(tåx\)")
    for typed, shown in (("1", "second tå"), ("2", r"third\(tax\)")):
        editor.press("Tab")
        editor.see("SELECT")
        editor.type(typed)
        editor.see(rf"(?s){shown}.*INSERT")
    editor.press("Tab")
    editor.see("SELECT")
    after = "first!\n😀 old(1) one\n\tsecond 2\nthird(tax)\n"
    assert saved(editor, path, lambda text: "!" in text) == after


def test_tab_on_a_placeholder_takes_the_next_edit(proposing, path):
    editor = proposing(
        edit(path, (1, 6), (1, 6), "", "(a)", selection=span((1, 7), (1, 8))),
        edit(path, (3, 0), (3, 5), "third", "last"),
    )
    editor.see(r"old\(a\)")
    editor.press("Tab")
    editor.see("(?s)thirdlast.*SELECT")
    editor.press("Tab")
    assert (
        saved(editor, path, lambda text: "!" in text) == "first!\n😀 old(a) one\n\tsecond\nlast\n"
    )


def test_an_edit_that_is_ready_late_is_asked_for(proposing, path, server):
    editor = proposing()
    editor.until(lambda: server.received("textDocument/copilotInlineEdit"))
    server.propose(edit(path, (1, 3), (1, 6), "old", "new"))
    server.notify("lsp-llm/nextEditReady", {})
    editor.see("oldnew")
