"""Ghost text in Emacs, behind rass and beside pylsp, alone and with the completion popups."""

import threading

import pytest

from harness.editors.drivers import Emacs
from harness.editors.terminal import INSTALLED
from tests.editors.scripted_server import SILENCE
from tests.editors.steps import saved

START = "def total(rows):\n"
BLOCK = "result = 0\n    for row in rows:\n        result += row\n    return result"
INLINE = "textDocument/inlineCompletion"
LOAD_POPUPS = f"""
    (let ((default-directory "{INSTALLED}/emacs-popups/usr/share/emacs/site-lisp/elpa-src/"))
      (normal-top-level-add-subdirs-to-load-path))
"""
COMPANY = "(require 'company) (setq company-idle-delay 0) (global-company-mode)"
CORFU = """
    (setq byte-compile-warnings nil) (require 'corfu) (require 'corfu-terminal)
    (setq corfu-auto t corfu-auto-delay 0.05) (global-corfu-mode) (corfu-terminal-mode)
"""


@pytest.fixture
def path(project):
    (project / "a.py").write_text(START)
    return project / "a.py"


@pytest.fixture
def suggesting(launch, server, path):
    """Opens the body of the function. `answer` gets the column, and whether the user asked."""

    def start(answer, config=""):
        def items(params):
            texts = answer(params["position"]["character"], params["context"]["triggerKind"] == 1)
            return texts if texts is SILENCE else [{"insertText": text} for text in texts]

        server.answers[INLINE] = items
        editor = launch(Emacs, path.name, config=config + Emacs.config_for(server.program))
        editor.press("C-e", "Enter")
        return editor

    return start


def announce(server, column):
    [opened] = server.received("textDocument/didOpen")
    place = {"textDocument": opened["textDocument"], "position": {"line": 1, "character": column}}
    server.notify("lsp-llm/suggestionReady", place)


def test_a_block_is_typed_through_and_taken_by_word_and_line(launch, service, path):
    service.pieces = BLOCK.partition("\n")
    editor = launch(Emacs, path.name)
    editor.press("C-e", "Enter")
    editor.see("return result")
    assert editor.cursor() == "4,2\n"
    service.pieces = ["never shown"]
    editor.press("res", "M-Right", "M-Right")
    editor.until(lambda: editor.cursor() == "12,2\n")
    editor.press("M-Down", "M-Down")
    editor.until(lambda: editor.cursor() == "20,3\n")
    editor.type("\t # end")
    assert saved(editor, path, lambda text: "end" in text) == f"{START}    {BLOCK} # end\n"
    editor.command("lsp-llm-status")
    editor.see(r"1 of \d+ accepted")
    editor.command("lsp-llm-toggle")
    editor.see("paused")
    editor.type("x")
    editor.command("lsp-llm-why")
    editor.see(r"(?i)lsp-llm: .*paused.*\n*\Z")


def test_asking_alternatives_and_dismissing(suggesting, server, path):
    answers, is_done = [], threading.Event()
    editor = suggesting(lambda _, is_asked: answers if is_asked and is_done.wait(60) else [])
    editor.press("C-c", "s")
    editor.see(r"\[working…\]")
    editor.press("M-x")
    editor.see("M-x")
    is_done.set()
    editor.until(lambda: "'triggerKind': 1" in str(server.received(INLINE)))
    server.request("workspace/workspaceFolders", None)  # Emacs has now read the answer.
    editor.type("ignore\r")
    editor.see(r"\[no suggestion\]")
    assert editor.cursor() == "4,2\n"

    answers += ["one", "other"]
    editor.press("C-c", "s")
    editor.see(r"one \[1/2\]")
    assert editor.cursor() == "4,2\n"
    editor.press("C-g")
    editor.until(lambda: "one" not in editor.screen())
    editor.press("C-c", "s")
    editor.see(r"one \[1/2\]")
    editor.press("M-n", "o")
    editor.see(r"other \[2/2\]")
    editor.press("Tab")
    assert saved(editor, path, lambda text: text != START) == f"{START}    other\n"


def test_it_grows_and_is_taken_back_and_tab_is_free_after_a_move(suggesting, server, path):
    by_column = {4: ["a.b"], 5: [".b.invented"], 6: ["b.real"]}
    editor = suggesting(lambda column, _: by_column.get(column, []))
    editor.see(r"a\.b\n")
    by_column[4] = ["a.b.invented"]
    announce(server, 4)
    editor.see(r"a\.b\.invented")
    editor.type("a.")
    editor.see(r"a\.b\.real")
    editor.press("C-b", "C-f", "Tab")
    assert saved(editor, path, lambda text: text != START) == f"{START}    a.\n"


def test_a_waiting_tab_does_not_take_what_came_meanwhile(suggesting, server, path):
    busy = """(keymap-global-set "<f5>" (lambda () (interactive)
                (message "Busy") (redisplay)
                (while (not (input-pending-p)))
                (sleep-for 0.5)))"""
    replies = iter([["seen"]])
    editor = suggesting(lambda *_: next(replies, SILENCE), busy)
    editor.see("seen")
    announce(server, 4)
    editor.until(lambda: len(server.received(INLINE)) == 2)
    editor.press("F5")
    editor.see("Busy")
    editor.press("Tab")
    *_, request = (each for each in server.messages if each["method"] == INLINE)
    server.reply(request, [{"insertText": "seen_and_more"}])
    assert saved(editor, path, lambda text: text != START) == f"{START}    seen\n"


@pytest.mark.parametrize("popup", [COMPANY, CORFU], ids=["Company", "Corfu"])
def test_an_open_popup_has_the_screen_and_tab(suggesting, path, popup):
    path.write_text("def total(rowsum_one, rowsum_two):\n")
    by_column = {4: ["rowsghost"], 7: ["sghost"]}
    editor = suggesting(lambda column, _: by_column.get(column, []), LOAD_POPUPS + popup)
    editor.see("rowsghost")
    editor.type("row")
    editor.see(r"rowsum_two +Variable", lambda: editor.press("BSpace", "w"))
    assert "ghost" not in editor.screen()
    editor.press("C-g")
    editor.see("rowsghost")
    editor.press("Tab")
    assert "\n    rowsghost\n" in saved(editor, path, lambda text: "ghost" in text)

    editor.type("\rrow")
    editor.see(r"rowsum_two +Variable", lambda: editor.press("BSpace", "w"))
    editor.press("Tab")
    editor.see(r"rowsghost\n    rowsum_")


def test_it_takes_the_place_of_the_completion_preview(suggesting, path):
    preview = "(add-hook 'eglot-managed-mode-hook #'completion-preview-mode)"
    by_column = {8: ["ly = 1"]}
    editor = suggesting(lambda column, _: by_column.get(column, []), preview)
    editor.type("tot")
    editor.see(r"\n    total", lambda: editor.press("BSpace", "t"))
    editor.type("a")
    editor.see(r"\n    totaly = 1\n")
    editor.press("Tab")
    assert saved(editor, path, lambda text: text != START) == f"{START}    totaly = 1\n"


def test_a_search_lists_its_hits_in_xref(launch, service, path):
    path.with_name("till.py").write_text("import os\n\n\ndef apply_discount(price):\n    pass\n")
    editor = launch(Emacs, path.name)
    editor.command("lsp-llm-search")
    editor.type("where is the discount applied\r")
    editor.see(r"till\.py\n *4: *def apply_discount")
    editor.press("n", "Enter")
    editor.see(r"till\.py .* L4 ")


def test_half_a_character_of_an_input_method_is_not_sent(suggesting, server):
    """Eglot holds its changes meanwhile, since the text is not what the change hooks said."""
    editor = suggesting(lambda *_: [])
    editor.command("set-input-method\rlatin-1-postfix")
    editor.type("1e")
    at_rest = {"line": 1, "character": 6}
    editor.until(lambda: at_rest in [p["position"] for p in server.received("lsp-llm/cursor")])
    editor.type("'2")

    def changes():
        sent = server.received("textDocument/didChange")
        return [change for each in sent for change in each["contentChanges"]]

    editor.until(lambda: "2" in changes()[-1]["text"])
    assert all("range" in change and "e" not in change["text"] for change in changes()), changes()
