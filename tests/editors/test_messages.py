"""Nothing that the server says, asks or writes takes a key away from the user."""

import pytest

from harness.editors.drivers import Emacs, Neovim, OldNeovim
from harness.editors.terminal import PATIENCE
from tests.editors.scripted_server import span
from tests.editors.steps import saved

LONG = "lsp-llm: " + "The model could not be fetched. " * 12 + "\nAnother one is used."
QUESTION = {
    "type": 2,
    "message": "lsp-llm: The edit brought 2 new errors.",
    "actions": [{"title": "Fix"}, {"title": "Undo"}],
}


@pytest.fixture
def path(project):
    (project / "a.py").write_text("old = 1\n")
    return project / "a.py"


@pytest.fixture
def opened(launch, server, path):
    def start(kind, config=""):
        editor = launch(kind, path.name, config=config + kind.config_for(server.program))
        editor.until(lambda: server.received("textDocument/didOpen"))
        return editor

    return start


@pytest.mark.parametrize(
    ("kind", "lua"), [(Neovim, ""), (OldNeovim, ""), (Neovim, "vim.o.cmdheight = 0")]
)
def test_neovim_shows_messages_whole_and_waits_for_no_key(opened, server, path, kind, lua):
    editor = opened(kind, lua)
    for kind_of_message, text in ((1, LONG), (3, "lsp-llm: Second.")):
        server.notify("window/showMessage", {"type": kind_of_message, "message": text})
    work = {"kind": "begin", "title": "Training " * 30}
    server.notify("$/progress", {"token": "t", "value": work})
    editor.see(r"(?s)Second\..*Another one is used\..*Training.*ends it")
    assert "Press ENTER" not in editor.screen()
    editor.type("A0")
    editor.see("(?s)old = 10.*Another one is used")
    server.notify("$/progress", {"token": "t", "value": {"kind": "end"}})
    editor.until(lambda: "Training" not in editor.screen())
    editor.command("LspLlm messages")
    editor.see(r"Another one is used\. *\nlsp-llm: Second\.")


def test_neovim_leaves_messages_to_a_notification_plugin(opened, server, path):
    editor = opened(Neovim, "vim.notify = function(text) vim.fn.append(1, 'Got ' .. text) end")
    server.notify("window/showMessage", {"type": 3, "message": "this"})
    editor.see("old = 1\nGot this")


@pytest.mark.parametrize(
    ("kind", "config"),
    [(Neovim, ""), (OldNeovim, ""), (Emacs, ""), (Emacs, "(setq eglot-server-programs nil)")],
    ids=["Neovim", "OldNeovim", "Emacs behind rass", "Emacs alone"],
)
def test_a_question_waits_for_a_command(opened, server, path, kind, config):
    editor = opened(kind, config)
    editor.insert_at_end()
    reply = server.start_request("window/showMessageRequest", QUESTION)
    editor.see(r"(?s)2 new errors.*answer.*Fix, Undo")
    editor.type("1")
    assert saved(editor, path, lambda text: "11" in text) == "old = 11\n"
    assert not reply.done()
    if kind is Emacs:
        editor.see(r"a\.py .*\[M-x lsp-llm-answer\]")
    editor.answer("Undo")
    assert reply.result(PATIENCE)["result"] == {"title": "Undo"}


@pytest.mark.parametrize("kind", [Neovim, OldNeovim])
def test_neovim_refuses_an_edit_that_crossed_the_first_key(opened, server, path, kind):
    def rewrite(version):
        change = {
            "textDocument": {"uri": path.as_uri(), "version": version},
            "edits": [{"range": span((0, 0), (0, 3)), "newText": "new"}],
        }
        return server.request("workspace/applyEdit", {"edit": {"documentChanges": [change]}})

    editor = opened(kind)
    editor.type("i_")
    [change] = editor.until(lambda: server.received("textDocument/didChange"))
    assert rewrite(0)["applied"] is False
    editor.see("_old = 1")
    assert rewrite(change["textDocument"]["version"])["applied"] is True
    editor.see("newd = 1")


@pytest.mark.parametrize("kind", [Neovim, OldNeovim])
@pytest.mark.parametrize("keys", ["A", ":let x = ", "q:A"], ids=["Insert", "command", "history"])
def test_no_notice_stops_neovim_in_any_mode(opened, server, kind, keys):
    editor = opened(kind)
    editor.type(f"{keys}23")
    editor.see("23")
    for state in ("downloading", "ready"):
        server.notify("lsp-llm/status", {"state": state, "enabled": True})
    server.notify("window/showMessage", {"type": 2, "message": LONG})
    editor.until(lambda: server.request("workspace/configuration", {"items": []}) is not None)
    editor.type("45")
    editor.see(r"(?s)(?=.*Another one is used).*2345")
    assert "ENTER" not in editor.screen()
