"""Edits by instruction and code actions, beside pylsp. The real server asks a scripted model."""

import re

import pytest

from tests.editors.drivers import Emacs, Helix, Neovim, OldNeovim
from tests.editors.steps import saved

CODE = """\
def total(prices):
    amount = sum(prices)
    return len("😀"), amuont


def count(prices):
    return len(prices)
"""
FIXED = CODE.replace("amuont", "amount")
ROUNDED = FIXED.replace("sum(prices)", "round(sum(prices))")
ROUNDED_TO_CENTS = FIXED.replace("sum(prices)", "round(sum(prices), 2)")
BROKEN = FIXED.replace("sum(prices)", "round(sum(prices)")
NOTE = "# Sums.\n"
COMMIT = """
# ------------------------ >8 ------------------------
diff --git a/shop.py b/shop.py
@@ -1 +1 @@
-amount
+round(amount)
"""


@pytest.fixture
def path(project):
    (project / "shop.py").write_text(CODE, encoding="utf-8")
    return project / "shop.py"


def will_write(service, code, *, stall=False):
    """Has the model answer with the first function. A stalled one gets only to its last line."""
    start, line_break, last_line = code.partition("\n\n\n")[0].rpartition("\n")
    service.pieces = [start + line_break, last_line]
    service.fault = "stall" if stall else None
    service.hung_up.clear()


def asked(service):
    chats = [each.body["messages"] for each in service.requests if "messages" in each.body]
    return "\n".join(message["content"] for message in chats[-1])


def gone(editor, pattern):
    editor.until(lambda: not re.search(pattern, editor.screen()))


def becomes(editor, path, text):
    saved(editor, path, lambda now: now == text)


@pytest.mark.parametrize("kind", [Neovim, OldNeovim])
def test_neovim(kind, launch, service, path):
    editor = launch(kind, path.name)
    editor.wait_for_server()
    editor.see_diagnostic("never used|undefined name")
    fix_in_neovim(editor, service, path)
    stop_in_neovim(editor, service)
    refine_in_neovim(editor, service, path)
    refusals_in_neovim(editor, service, path)
    write_tests_in_neovim(editor, service, path)
    chats_in_neovim(editor, service)


def fix_in_neovim(editor, service, path):
    will_write(service, FIXED)
    editor.type("3G")
    editor.act_here("lsp-llm: Fix")
    editor.see(r"Fix · Tab: keep.*\n.*amuont\n.*amount\n")
    assert "".join(editor.struck_out()).endswith("amuont")
    assert "undefined name 'amuont'" in asked(service)
    editor.keep()
    becomes(editor, path, FIXED)


def stop_in_neovim(editor, service):
    for stop in (lambda: editor.press("Escape"), lambda: editor.command("LspLlm stop")):
        will_write(service, ROUNDED, stall=True)
        editor.type("ggVjj")
        editor.instruct("round it")
        editor.see(r"working… Esc: stop.*\ndef total.*\n(.*\n)?    amount = round\(sum")
        assert "return" not in "".join(editor.struck_out())
        stop()
        editor.until(service.hung_up.is_set)
        gone(editor, "working|round\\(")


def refine_in_neovim(editor, service, path):
    will_write(service, ROUNDED)
    editor.type("ggVjj")
    editor.instruct("round it")
    editor.see("Tab: keep")
    editor.command(f"call append(0, '{NOTE.strip()}')")
    will_write(service, ROUNDED_TO_CENTS)
    editor.instruct("to cents")
    editor.see(r"round\(sum\(prices\), 2\)")
    assert re.search(r"(?s)round\(sum\(prices\)\).*to cents", asked(service))
    editor.keep()
    becomes(editor, path, NOTE + ROUNDED_TO_CENTS)
    editor.type("u")
    becomes(editor, path, NOTE + FIXED)


def refusals_in_neovim(editor, service, path):
    will_write(service, ROUNDED)
    editor.command("2,4LspLlm edit round it")
    editor.see("Tab: keep")
    editor.command("2s/total/sum_of/")
    editor.see("Refused: the code has changed")
    editor.press("Tab")
    becomes(editor, path, NOTE + FIXED.replace("total", "sum_of"))

    will_write(service, BROKEN)
    editor.command("2,4LspLlm edit round it")
    editor.see(r"(?s)Refused: [^\n]*syntax.*round\(sum")
    editor.press("Tab")
    editor.command("LspLlm discard")
    gone(editor, "Refused")
    editor.type("u")
    becomes(editor, path, NOTE + FIXED)


def write_tests_in_neovim(editor, service, path):
    test = "def test_count():\n    assert count([1]) == 1"
    will_write(service, test)
    editor.type("G")
    editor.act_here("lsp-llm: Write tests")
    editor.see(r"(?s)Tab: keep.*def test_count.*test_shop\.py")
    assert not list(path.parent.rglob("test_shop.py"))
    editor.keep()
    [tests] = editor.until(lambda: list(path.parent.rglob("test_shop.py")))
    editor.until(lambda: tests.read_text().endswith(test + "\n"))
    editor.command("close")


def chats_in_neovim(editor, service):
    editor.type("GVk:LspLlm chat\r")
    editor.see(r"(?s)About this code from.*│def count")
    assert "│def total" not in editor.screen()
    editor.type("GoSee @sho")
    editor.see(r"See @sho *\n.*shop\.py")
    editor.press("Tab")
    editor.see(r"See @shop\.py")

    will_write(service, "It adds\nthe prices.", stall=True)
    editor.command("wincmd p")
    editor.act_here("lsp-llm: Explain")
    editor.see(r"(?s)Explain this code.*It adds.*`:LspLlm stop` ends it")
    assert editor.screen().count(".chat.md") == 1
    editor.command("LspLlm stop")
    editor.until(service.hung_up.is_set)


def test_emacs(launch, service, path):
    editor = launch(Emacs, path.name)
    editor.see_diagnostic("undefined name")
    will_write(service, FIXED)
    editor.act_here("lsp-llm: Fix")
    editor.see(r"(?m)^-.*amuont *\n\+.*amount")
    editor.keep()
    becomes(editor, path, FIXED)

    def instruct(instruction):
        editor.press("M-<", "C-c", "e")
        editor.see("(?m)^Edit:")
        editor.type(f"{instruction}\r")

    will_write(service, ROUNDED, stall=True)
    instruct("round it")
    editor.see("working… C-c C-k stops")
    editor.until(service.stalled.is_set)
    editor.press("C-c", "C-k")
    editor.until(service.hung_up.is_set)

    will_write(service, BROKEN)
    instruct("round it")
    editor.see(r"(?s)Refused: [^\n]*syntax.*\+    amount = round\(sum")
    editor.press("C-c", "C-c")
    will_write(service, ROUNDED_TO_CENTS)
    editor.press("C-c", "C-r")
    editor.type("to cents\r")
    editor.see(r"\+    amount = round\(sum\(prices\), 2\)")
    editor.press("C-x", "o", "M-<")
    editor.type(NOTE.replace("\n", "\r"))
    editor.press("C-x", "o")
    editor.keep()
    becomes(editor, path, NOTE + ROUNDED_TO_CENTS)
    editor.press("C-_")
    becomes(editor, path, NOTE + FIXED)

    will_write(service, ROUNDED)
    editor.press("M-<", "C-n", "C-c", "e")
    editor.type("round it\r")
    editor.see("C-c C-c keeps")
    editor.press("C-x", "o", "M-<", "C-n", "C-n", "C-e", "0", "C-x", "o", "C-c", "C-c")
    editor.see("Not applied: the code has changed")


def test_helix(launch, service, path):
    editor = launch(Helix, path.name)
    editor.see("undefined name")
    editor.type("]D")
    will_write(service, FIXED)
    editor.act_here("Fix")
    gone(editor, "amuont")
    becomes(editor, path, FIXED)

    editor.type("ggO# AI: round it")
    editor.see("# AI: round it")
    editor.normal_mode()
    will_write(service, ROUNDED, stall=True)
    editor.type("jj")
    editor.act_here("Rewrite as the comment says")
    editor.see("Rewrite as the comment says.*\n?$")
    editor.until(service.stalled.is_set)
    editor.press("M-k")
    editor.until(service.hung_up.is_set)

    will_write(service, ROUNDED)
    editor.act_here("Rewrite as the comment says")
    editor.see(r"round\(sum")
    assert "round it" in asked(service)
    assert saved(editor, path, lambda text: "round(" in text).endswith(ROUNDED)


@pytest.mark.parametrize(
    ("kind", "request_keys"),
    [
        (Neovim, ["i", "M-\\"]),
        (OldNeovim, ["i", "M-\\"]),
        (Helix, ["i", "C-x"]),
        (Emacs, ["C-M-i"]),
    ],
)
def test_a_request_drafts_the_commit_message(kind, request_keys, launch, service, project):
    path = project / ".git/COMMIT_EDITMSG"
    path.write_text(COMMIT)
    service.pieces = ["Round the total"]
    editor = launch(kind, ".git/COMMIT_EDITMSG")
    editor.press(*request_keys)
    # Only Neovim remembers a request that comes before the server has started.
    again = None if issubclass(kind, Neovim) else lambda: editor.press(request_keys[-1])
    editor.see("Round the total", again)
    if kind is not Emacs:  # It inserts a sole item at once.
        editor.accept()
    becomes(editor, path, "Round the total" + COMMIT)
    assert "+round(amount)" in asked(service)


def test_old_neovim_shows_a_draft_at_work_in_insert_mode(launch, service, project):
    (project / ".git/COMMIT_EDITMSG").write_text(COMMIT)
    service.fault = "stall"
    editor = launch(OldNeovim, ".git/COMMIT_EDITMSG")
    editor.press("i", "M-\\")
    editor.see(r"\[working…\]")
    editor.command("LspLlm stop")
    gone(editor, "working")
