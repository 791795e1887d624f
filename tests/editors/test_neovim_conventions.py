"""The plugin keeps to what Neovim's help promises. A scripted server gives the exact texts."""

import os
import signal

import pytest

from harness.editors.drivers import Neovim, OldNeovim, neovim_config
from tests.editors.scripted_server import SILENCE, span
from tests.editors.steps import saved

BOTH = pytest.mark.parametrize("kind", [Neovim, OldNeovim])
KEYS = "accept = '<Tab>', next = '<M-]>', dismiss = ',', edit = '<M-e>'"
# Makes the next key wait inside an <expr> mapping, as plugins for motions and surrounds do.
TEXT_LOCK = """
    vim.keymap.set('n', 's', function()
      print('Which?')
      return 'A' .. vim.fn.getcharstr()
    end, { expr = true })
"""


@pytest.fixture
def path(project):
    (project / "a.txt").write_text("one\ntwo\n")
    return project / "a.txt"


@pytest.fixture
def opened(launch, server, path):
    server.capabilities |= {"inlineCompletionProvider": True, "completionProvider": {}}

    def start(kind=Neovim, before="", after=""):
        config = before + neovim_config([server.program], KEYS) + after
        editor = launch(kind, path.name, config=config, columns=80)
        editor.until(lambda: server.received("textDocument/didOpen"))
        return editor

    return start


def suggest(server, by_column):
    """Has the server suggest these texts in the first line, as ghost text or in the popup."""

    def texts(params):
        line, column = params["position"]["line"], params["position"]["character"]
        return [by_column[column]] if line == 0 and column in by_column else []

    def ghost_text(params):
        return [{"insertText": text} for text in texts(params)]

    def popup(params):
        here = {"start": params["position"], "end": params["position"]}
        return [{"label": t, "textEdit": {"range": here, "newText": t}} for t in texts(params)]

    server.answers["textDocument/inlineCompletion"] = ghost_text
    server.answers["textDocument/completion"] = popup


def becomes(editor, path, text):
    before = path.read_text()
    assert saved(editor, path, lambda now: now != before) == text


@BOTH
def test_a_killed_server_takes_no_key_and_can_be_restarted(opened, server, path, kind):
    pid = server.program.with_name("pid")
    script = server.program.read_text().replace("exec ", f"echo $$ > '{pid}'\nexec ", 1)
    server.program.write_text(script)
    suggest(server, {6: "_again"})
    editor = opened(kind)
    editor.type("A1")
    editor.see("one1")
    os.kill(int(pid.read_text()), signal.SIGKILL)
    editor.see("signal 9")
    assert "ENTER" not in editor.screen()
    editor.type("2")
    editor.see("one12")

    editor.command("LspLlm restart")
    editor.until(lambda: len(server.received("textDocument/didOpen")) == 2)
    editor.type("A3")
    editor.see("_again")
    editor.type("\t.")
    becomes(editor, path, "one123_again.\ntwo\n")


def test_dot_repeats_a_suggestion_and_undo_takes_it_with_the_typing(opened, server, path):
    suggest(server, {4: "é,\n  b"})
    editor = opened(before="vim.o.autoindent = true")
    editor.type("A(")
    editor.see("é,")
    editor.type("\t)")
    editor.press("C-\\", "C-n")
    editor.type("G.")
    becomes(editor, path, "one(é,\n  b)\ntwo(é,\n  b)\n")
    editor.type("uu")
    becomes(editor, path, "one\ntwo\n")


def test_ghost_text_that_begins_like_the_rest_of_the_line_is_drawn_whole(opened, server, path):
    path.write_text("f(a, é)\n")
    suggest(server, {3: ", è"})
    editor = opened()
    editor.type("3li")
    editor.see(r"f\(a, è, é\)")


def test_ghost_text_is_taken_while_neovims_popup_is_open(opened, server, path):
    path.write_text("\ntwo twelve\n")
    suggest(server, {2: "in(\n  1)"})
    editor = opened(before="vim.o.autocomplete = true")
    editor.type("itw")
    editor.see(r"(?s)twin\(.*twelve")
    editor.press("Tab", "x")
    becomes(editor, path, "twin(\n  1)x\ntwo twelve\n")


@BOTH
def test_a_key_with_no_suggestion_does_what_it_did(opened, path, kind):
    mappings = r"""
        vim.cmd([[imap <expr> <Tab> pumvisible() ? '<C-n>' : '<Tab>']])
        vim.cmd([[inoremap <buffer> , local]])
        vim.cmd([[inoremap , global]])
        vim.keymap.set('n', ']x', 'Aescaped<Esc>')
    """
    editor = opened(kind, before=mappings, after="vim.cmd('iunmap <buffer> ,')")
    editor.type("A\t\t,")
    editor.press("M-]", "x")
    becomes(editor, path, "one\t\tglobalescaped\ntwo\n")


def test_a_key_with_no_suggestion_ends_an_abbreviation(opened, path):
    editor = opened(before="vim.cmd('iabbrev teh the')")
    editor.type("A teh,")
    becomes(editor, path, "one the,\ntwo\n")


def jump_to(path, line, character):
    place = (line, character)
    document = {"uri": path.as_uri(), "version": None}
    return {"textDocument": document, "range": span(place, place), "old": "", "text": ""}


@BOTH
def test_a_jump_reaches_the_end_of_a_line_and_ctrl_o_leads_back(opened, server, path, kind):
    path.write_text("one\ntwo\nthree\n")
    server.propose(jump_to(path, 2, 5))
    editor = opened(kind)
    editor.type("jA!")
    editor.see("go to line 3")
    editor.type("\t?")
    editor.press("C-\\", "C-n", "C-o")
    editor.type("I_")
    becomes(editor, path, "one\n_two!\nthree?\n")


@BOTH
def test_a_jump_leaves_a_window_its_fixed_buffer(opened, server, path, kind):
    path.with_name("b.txt").write_text("other\n")
    server.propose(jump_to(path.with_name("b.txt"), 0, 0))
    editor = opened(kind)
    editor.command("setlocal winfixbuf")
    editor.type("A!")
    editor.see("go to b.txt")
    editor.type("\t_")
    editor.see("one!.*_other")


@BOTH
def test_a_document_is_shown_from_any_window(opened, server, path, kind):
    def show(name):
        params = {"uri": path.with_name(name).as_uri(), "takeFocus": True}
        params["selection"] = span((0, 3), (0, 3))
        return server.start_request("window/showDocument", params).result(60).get("result")

    path.with_name("b.txt").write_text("😀 other\n")
    editor = opened(kind)
    editor.type("q:")
    editor.see("Command Line")
    assert show("b.txt") == {"success": False}
    assert "ENTER" not in editor.screen()

    editor.type(":quit\r")
    editor.command("tabedit b.txt | tab sbuffer a.txt")
    size = "relative = 'editor', row = 5, col = 5, width = 20, height = 2"
    editor.command(f"lua vim.api.nvim_open_win(0, true, {{ {size} }})")
    editor.see(r"(?m)^~ +one")
    assert show("b.txt") == {"success": True}
    editor.type("i_")
    editor.see("one.*😀 _other")


@BOTH
def test_a_message_waits_out_a_text_lock_and_follows_the_user(opened, server, kind):
    editor = opened(kind, before=TEXT_LOCK)
    editor.type("s")
    editor.see("Which")
    server.notify("$/progress", {"token": "t", "value": {"kind": "begin", "title": "Training"}})
    for _ in range(2):  # The second reply comes after what the first has scheduled.
        server.request("workspace/workspaceFolders", None)
    editor.type("!")
    editor.see("(?s)one!.*Training")
    editor.command("tabnew")
    editor.see(r"(?s)No Name.*Training")
    assert "E565" not in editor.screen()


def test_every_windows_status_line_is_redrawn(opened, server):
    statusline = "vim.o.statusline = [[%f %l,%c %{v:lua.require'lsp-llm'.statusline()}]]"
    editor = opened(after=statusline)
    editor.command("split")
    editor.see("(?s)idle.*idle")
    server.notify("lsp-llm/status", {"state": "loading", "enabled": True})
    editor.see("(?s)loading.*loading")


def propose_diff(server, path):
    result = {
        "id": "1",
        "uri": path.as_uri(),
        "version": 0,
        "range": span((1, 0), (1, 3)),
        "hunks": [{"line": 1, "removed": 1, "added": ["second"]}],
    }
    server.answers["workspace/executeCommand"] = lambda params: (
        result if params["command"] == "lsp-llm.action" else SILENCE
    )
    return result


@BOTH
def test_a_diff_waits_for_the_server_after_a_reload(opened, server, path, kind):
    """Neovim gives the reloaded text the version of the old one."""
    proposal = propose_diff(server, path)
    editor = opened(kind)
    editor.instruct("Spell it out")
    editor.see("Tab: keep")
    path.write_text("zero\none\ntwo\n")
    editor.command("checktime")
    editor.see("zero")
    editor.command("LspLlm keep")
    editor.type("ggA!")
    becomes(editor, path, "zero!\none\ntwo\n")

    [change] = editor.until(lambda: server.received("textDocument/didChange"))
    version = change["textDocument"]["version"]
    hunks = [{"line": 2, "removed": 1, "added": ["2nd"]}]
    server.notify("lsp-llm/proposal", proposal | {"version": version, "hunks": hunks})
    editor.see("2nd")
    editor.keep()
    becomes(editor, path, "zero!\none\n2nd\n")


def test_only_the_subcommand_is_completed(opened):
    editor = opened()
    editor.command(
        "echo getcompletion('LspLlm s', 'cmdline') getcompletion('LspLlm edit s', 'cmdline')"
    )
    editor.see(r"\['search', 'status', 'stop'\] \[\]")


def test_a_diff_waits_for_a_buffer_that_may_not_be_changed(opened, server, path):
    propose_diff(server, path)
    editor = opened()
    editor.instruct("Spell it out")
    editor.command("setlocal nomodifiable")
    editor.keep()
    editor.see("lsp-llm: .*modifiable")
    editor.command("setlocal modifiable")
    editor.keep()
    becomes(editor, path, "one\nsecond\n")


@BOTH
def test_a_running_server_is_restarted(launch, service, path, kind):
    service.pieces = ["_again"]
    editor = launch(kind, path.name, beside_pylsp=False)
    editor.wait_for_server()
    editor.command("LspLlm toggle")
    editor.see("paused")
    editor.command("LspLlm restart")
    editor.type("A")
    editor.see("_again", lambda: editor.type("s"))
    assert "has ended" not in editor.screen()
