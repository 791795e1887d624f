"""Edits by instruction and code actions, beside pylsp. The real server asks a scripted model."""

import re

import pytest

from harness.editors.drivers import Emacs, Helix, Neovim, OldNeovim
from tests.editors.scripted_server import span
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
    objections_in_neovim(editor, service, path)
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
    will_write(service, ROUNDED_TO_CENTS, stall=True)
    editor.instruct("to dimes")
    editor.see(r"round\(sum\(prices\), 2\)")
    editor.press("Escape")
    editor.see(r"Tab: keep.*\n.*\n.*round\(sum\(prices\)\)")
    editor.until(service.hung_up.is_set)
    will_write(service, ROUNDED_TO_CENTS)
    editor.instruct("to cents")
    editor.see(r"round\(sum\(prices\), 2\)")
    assert re.search(r"(?s)round\(sum\(prices\)\).*to cents", asked(service))
    editor.keep()
    becomes(editor, path, NOTE + ROUNDED_TO_CENTS)
    editor.type("u")
    becomes(editor, path, NOTE + FIXED)


def objections_in_neovim(editor, service, path):
    will_write(service, ROUNDED)
    editor.command("2,4LspLlm edit round it")
    editor.see("Tab: keep")
    editor.command("2s/total/sum_of/")
    editor.see("Cannot be kept: the code changed meanwhile")
    editor.press("Tab")
    becomes(editor, path, NOTE + FIXED.replace("total", "sum_of"))
    editor.type("u")
    editor.see("Tab: keep")

    will_write(service, FIXED)
    editor.instruct("as it was")
    editor.see("proposes no change")
    gone(editor, "Tab: keep")

    will_write(service, BROKEN)
    editor.command("2,4LspLlm edit round it")
    editor.see(r"(?s)Warning: [^\n]*syntax.*Tab: keep anyway.*round\(sum")
    editor.press("Tab")
    becomes(editor, path, NOTE + BROKEN)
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
    editor.see(r"(?s)Explain this code.*It adds")
    editor.see("`:LspLlm stop` ends it")
    assert editor.screen().count(".chat.md") == 1
    editor.command("LspLlm stop")
    editor.until(service.hung_up.is_set)


@pytest.mark.parametrize("kind", [Neovim, Emacs])
def test_the_window_follows_a_long_answer(kind, launch, service, path):
    editor = launch(kind, path.name)
    editor.see_diagnostic("never used|undefined name")
    service.pieces = [f"Step {number}\n" for number in range(100)]
    editor.open_chat()
    editor.see("## User")
    editor.ask("How?")
    editor.see(r"(?s)Step 99.*## User")


def test_emacs(launch, service, path):
    editor = launch(Emacs, path.name)
    editor.see_diagnostic("undefined name")
    will_write(service, FIXED)
    editor.act_here("lsp-llm: Fix")
    editor.see(r"(?m)^-.*amuont *\n\+.*amount")
    editor.keep()
    becomes(editor, path, FIXED)

    def instruct(instruction):
        editor.press("M-<")
        editor.instruct(instruction)

    will_write(service, ROUNDED, stall=True)
    instruct("round it")
    editor.see("working… C-c C-k stops")
    editor.until(service.stalled.is_set)
    editor.press("C-c", "C-k")
    editor.until(service.hung_up.is_set)

    will_write(service, BROKEN)
    instruct("round it")
    editor.see(r"(?s)keeps anyway.*Warning: [^\n]*syntax.*\+    amount = round\(sum")
    editor.keep()
    becomes(editor, path, BROKEN)
    editor.press("C-_")
    becomes(editor, path, FIXED)

    will_write(service, ROUNDED)
    instruct("round it")
    editor.see("C-c C-c keeps")
    will_write(service, FIXED)
    editor.press("C-c", "C-r")
    editor.type("as it was\r")
    editor.see("proposes no change")
    gone(editor, "keeps")

    will_write(service, ROUNDED)
    instruct("round it")
    editor.see("C-c C-c keeps")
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
    editor.see("Cannot be kept: the code changed meanwhile")


@pytest.mark.parametrize("kind", [Neovim, Emacs])
def test_a_change_far_from_the_selection_is_told_of_and_kept(kind, launch, server, path):
    path.write_text("pass\n" * 80 + "old\n")
    changes = [(0, 0, "import a\n"), (80, 81, "new\n")]
    proposal = {
        "id": "1",
        "uri": path.as_uri(),
        "version": 0,
        "objection": None,
        "hunks": [{"line": a, "removed": b - a, "added": [new[:-1]]} for a, b, new in changes],
        "edits": [{"range": span((a, 0), (b, 0)), "newText": new} for a, b, new in changes],
    }
    server.capabilities["executeCommandProvider"] = {
        "commands": ["lsp-llm.action", "lsp-llm.proposal"]
    }
    server.answers["workspace/executeCommand"] = lambda _: proposal
    editor = launch(kind, path.name, config=kind.config_for(server.program))
    editor.until(lambda: server.received("textDocument/didOpen"))
    editor.press(*(["G"] if kind is Neovim else ["M->"]))
    editor.instruct("use a")
    editor.see(r"Also changes line 1\.\nold\nnew|(?s:\+import a.*@@ line 78 @@.*-old *\n\+new)")
    editor.keep()
    becomes(editor, path, "import a\n" + "pass\n" * 80 + "new\n")
    kept = {"command": "lsp-llm.proposal", "arguments": [{"id": "1", "outcome": "kept"}]}
    editor.until(lambda: kept in server.received("workspace/executeCommand"))


@pytest.mark.parametrize("kind", [Neovim, Emacs])
def test_the_preview_of_a_selection_is_that_of_an_edit(kind, launch, service, path):
    editor = launch(kind, path.name)
    if kind is Neovim:
        editor.wait_for_server()
        editor.command("6,7LspLlm preview")
    else:
        editor.press("M->", "C-Space", "C-p", "C-p")
        editor.command("lsp-llm-preview")
    editor.see("Preview the edit:")
    editor.type("count twice\r")
    editor.see(r"(?s)(?=.*count twice)(?=.*```python *\ndef count)")
    assert not [each for each in service.requests if "twice" in str(each.body)]


def test_emacs_writes_tests_into_a_new_file(launch, service, path):
    test = "def test_total():\n    assert total([1])"
    will_write(service, test)
    editor = launch(Emacs, path.name)
    editor.act("lsp-llm: Write tests")
    editor.see(r"(?s)\+\+\+ test_shop\.py.*\+def test_total")
    editor.keep()
    editor.see(r"(?m)^ *def test_total")
    editor.save()
    [tests] = editor.until(lambda: list(path.parent.rglob("test_shop.py")))
    editor.until(lambda: tests.read_text().endswith(test + "\n"))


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


@pytest.mark.parametrize("where", ["diff", "file"])
def test_helix_asks_before_it_drops_code(where, launch, service, path):
    noisy = CODE.replace("    return", "    # AI: be quiet\n    print(amount)\n    return", 1)
    path.write_text(noisy, encoding="utf-8")
    editor = launch(Helix, path.name)
    editor.see("undefined name")
    will_write(service, FIXED)
    editor.act_here("Rewrite as the comment says")
    editor.see(r"(?s)Not applied: it drops the code.*-    print\(amount\)")
    if where == "file":
        editor.open(path.name)
    editor.type(" a")
    editor.see("lsp-llm: Keep anyway")
    editor.press("Enter")
    editor.see(f"NOR .*{path.name}")
    gone(editor, r"(?m)^ *\d+ +print")
    becomes(editor, path, FIXED)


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
    editor.see("`:LspLlm stop` ends it")
    assert "-- INSERT --" in editor.screen()
    editor.command("LspLlm stop")
    gone(editor, "ends it")
