"""Ghost text in Neovim, from the real server in front of a scripted model service."""

import threading

import pytest

from tests.editors.drivers import Neovim, lsp_llm
from tests.editors.steps import CALLS, react, saved

START = "def total(rows):\n    \n"
BLOCK = [
    "result",
    " = 0",
    "\n    for row in rows:",
    "\n        result += row",
    "\n    return result",
]
# Presses Tab as soon as the ghost text has grown, which no test could do from outside.
TAB_AT_GROWTH = """
    local timer, before = vim.uv.new_timer(), nil
    timer:start(0, 10, vim.schedule_wrap(function()
      local space = vim.api.nvim_create_namespace('nvim.lsp.inline_completion')
      local mark = vim.api.nvim_buf_get_extmarks(0, space, 0, -1, { details = true })[1]
      local now = mark and vim.inspect({ mark[4].virt_text, mark[4].virt_lines })
      if before and now and now ~= before and timer:is_active() then
        timer:stop()
        vim.api.nvim_input('<Tab>')
      end
      before = now
    end))
"""


@pytest.fixture
def path(project):
    (project / "a.py").write_text(START)
    return project / "a.py"


@pytest.fixture
def typing(launch, service, path):
    """Starts Neovim in Insert mode at the end of the file."""

    def start(lua=""):
        editor = launch(Neovim, path.name, config=lsp_llm("setup", "neovim") + lua)
        editor.wait_for_server()
        editor.insert_at_end()
        return editor

    return start


def test_a_block_is_typed_through_and_taken_by_the_line(typing, service, path):
    service.pieces = BLOCK
    editor = typing()
    editor.see("return result")
    service.pieces = ["never shown"]
    react()
    editor.type("res")
    editor.press("M-Down", "M-Down")
    editor.see(r"a\.py .* 3,21")
    assert "return result" in editor.screen()

    editor.type("\t # end")
    whole = START[:-1] + "".join(BLOCK) + " # end\n"
    assert saved(editor, path, lambda text: text != START) == whole
    editor.command("LspLlm status")
    editor.see(r"1 of \d+ accepted")


def test_tab_takes_what_was_shown_before_it_grew(typing, service, path):
    service.pieces, line_is_shown = BLOCK[:2], threading.Event()

    def hold_back_the_block(seen):
        """The server sends the prompt a second time to get the whole block."""
        if sum(each.body["prompt"] == seen.body["prompt"] for each in service.requests) > 1:
            line_is_shown.wait(60)

    service.refuses = hold_back_the_block
    editor = typing(TAB_AT_GROWTH)
    editor.see("result = 0")
    react()
    service.pieces = BLOCK
    line_is_shown.set()
    editor.see(r"a\.py .* 2,15")
    assert "return result" in editor.screen()
    assert saved(editor, path, lambda text: "result" in text) == START[:-1] + "result = 0\n"


def test_a_suggestion_appears_when_the_real_model_has_loaded(start, project):
    (project / "calls.txt").write_bytes(CALLS.encode())
    editor = start(Neovim, "calls.txt")
    editor.insert_at_end()
    editor.see("4, alphabet_soup")


def test_asking_shows_that_it_works_and_that_it_found_nothing(typing, service):
    service.pieces, answer = [], threading.Event()
    service.refuses = lambda seen: not answer.wait(60)
    editor = typing()
    editor.press("M-\\")
    editor.see(r"\[working…\]")
    answer.set()
    editor.see(r"\[no suggestion\]")
    editor.type("x")
    editor.until(lambda: "suggestion]" not in editor.screen())


def test_alternatives_are_cycled_through(typing, service, path):
    service.pieces = ["return sum(rows)"]
    editor = typing()
    editor.see(r"return sum\(rows\)")
    service.pieces = ["raise NotImplementedError"]
    editor.press("M-]")
    editor.see(r"raise NotImplementedError \[2/2\]")
    editor.press("M-[")
    editor.see(r"return sum\(rows\) \[1/2\]")
    editor.press("M-]", "Tab")
    assert saved(editor, path, lambda text: text != START).endswith(" raise NotImplementedError\n")


def test_a_dismissed_suggestion_does_not_grow_back(typing, service, path):
    service.pieces = BLOCK
    editor = typing()
    editor.see("result = 0")
    editor.press("C-]")
    for _ in range(4):
        react()
    assert "result" not in editor.screen()
    editor.press("M-\\")
    editor.see("result = 0")


def test_neovims_own_function_takes_the_suggestion_too(typing, service, path):
    service.pieces = ["return sum(rows)"]
    editor = typing("vim.keymap.set('i', '<F2>', vim.lsp.inline_completion.get)\n")
    editor.see(r"return sum\(rows\)")
    editor.accept("F2")
    assert saved(editor, path, lambda text: text != START).endswith("    return sum(rows)\n")
