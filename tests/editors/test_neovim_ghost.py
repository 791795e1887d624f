"""Ghost text in Neovim, from the real server in front of a scripted model service."""

import threading
import time

import pytest

from harness.editors.drivers import Neovim, lsp_llm, neovim_config
from tests.editors.steps import CALLS, saved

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
    editor.press("res", "M-Down", "M-Down")
    editor.see(r"a\.py .* 3,21")
    assert "return result" in editor.screen()

    editor.type("\t # end")
    whole = START[:-1] + "".join(BLOCK) + " # end\n"
    assert saved(editor, path, lambda text: text != START) == whole
    editor.command("LspLlm status")
    editor.see(r"1 of \d+ accepted")


def test_tab_takes_all_of_a_suggestion_that_has_just_grown(typing, service, path):
    service.pieces, line_is_shown = BLOCK[:2], threading.Event()

    def hold_back_the_block(seen):
        """The server sends the prompt a second time to get the whole block."""
        if sum(each.body["prompt"] == seen.body["prompt"] for each in service.requests) > 1:
            line_is_shown.wait(60)

    service.refuses = hold_back_the_block
    editor = typing(TAB_AT_GROWTH)
    editor.see("result = 0")
    service.pieces = BLOCK
    line_is_shown.set()
    editor.see(r"a\.py .* 5,18")
    assert saved(editor, path, lambda text: "result" in text) == START[:-1] + "".join(BLOCK) + "\n"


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
    time.sleep(1.2)  # Longer than the pause after which it would grow.
    assert "result" not in editor.screen()
    editor.press("M-\\")
    editor.see("result = 0")


def test_neovims_own_function_takes_the_suggestion_too(typing, service, path):
    service.pieces = ["return sum(rows)"]
    editor = typing("vim.keymap.set('i', '<F2>', vim.lsp.inline_completion.get)\n")
    editor.see(r"return sum\(rows\)")
    editor.accept("F2")
    assert saved(editor, path, lambda text: text != START).endswith("    return sum(rows)\n")


def suggesting(launch, server, path, answer):
    """`answer` gets the cursor's column, and whether the user asked."""

    def items(params):
        texts = answer(params["position"]["character"], params["context"]["triggerKind"] == 1)
        return [{"insertText": text} for text in texts]

    server.capabilities["inlineCompletionProvider"] = True
    server.answers["textDocument/inlineCompletion"] = items
    config = neovim_config([server.program], "suggest = '<F2>', next = '<F3>'")
    editor = launch(Neovim, path.name, config=config)
    editor.wait_for_server()
    editor.insert_at_end()
    return editor


def test_the_server_may_take_back_what_is_being_typed_through(launch, server, path):
    by_column = {4: ["a.b.invented"], 5: [".b.invented"], 6: ["b.real"]}
    editor = suggesting(launch, server, path, lambda column, _: by_column.get(column, []))
    editor.see(r"a\.b\.invented")
    editor.type("a.")
    editor.see(r"a\.b\.real")
    editor.type("b")
    editor.see(r"a\.b\n")


@pytest.mark.parametrize("automatic", [[], ["ne"]], ids=["only on request", "the first one"])
def test_a_chosen_alternative_stays_while_it_is_typed_through(launch, server, path, automatic):
    def answer(column, is_asked):
        return ["one", "other"] if is_asked else automatic if column == 5 else []

    editor = suggesting(launch, server, path, answer)
    editor.press("F2")
    editor.see(r"one \[1/2\]")
    editor.press("F3", "o")
    editor.until(lambda: "'character': 5" in str(server.received("textDocument/inlineCompletion")))
    editor.see(r"other \[2/2\]")
    server.request("workspace/workspaceFolders", None)  # Neovim has now read the answer.
    assert "other" in editor.screen()


def test_the_newest_buffer_without_a_name_gets_suggestions_that_grow(launch, service, path):
    service.pieces = BLOCK
    editor = launch(Neovim, path.name, beside_pylsp=False)
    for _ in range(2):
        editor.command("hide enew | set filetype=python")
        editor.wait_for_server()
        editor.type("idef total(rows):\r")
        editor.see("return result")
    editor.command("lua print('has', vim.tbl_count(vim.lsp.get_clients()[1].attached_buffers))")
    editor.see("has 2")
