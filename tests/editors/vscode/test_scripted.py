"""What VS Code shows of a scripted server's questions and edits."""

import json
from contextlib import closing, contextmanager, suppress

import pytest
from playwright.sync_api import expect

from harness.editors.workbench import PATIENCE_SECONDS, eventually, write
from tests.editors.scripted_server import SILENCE, ScriptedServer, span


def test_a_question_takes_no_keys_and_has_no_links(editor, server):
    file = editor.open("asked.txt", "")
    question = {"type": 2, "message": "Trust [this](command:a)?", "actions": [{"title": "Yes"}]}
    reply = server.start_request("window/showMessageRequest", question)
    toast = editor.notification("Trust [this] (command:a)?")
    expect(toast).to_be_visible()
    editor.keyboard.type("typed")
    assert editor.saved(file) == "typed"
    toast.get_by_role("button", name="Yes").click()
    assert reply.result(PATIENCE_SECONDS)["result"] == {"title": "Yes"}


@pytest.fixture
def instruct(editor, server, monkeypatch):
    """Asks for an edit, in which the lines from `start` to `end` of each change become `new`."""

    def instruct(file, *changes, objection=None):
        proposal = {
            "id": "1",
            "uri": file.as_uri(),
            "version": 1,
            "objection": objection,
            "range": span((changes[0][0], 0), (changes[-1][1], 0)),
            "hunks": [
                {"line": start, "removed": end - start, "added": new.splitlines()}
                for start, end, new in changes
            ],
            "edits": [{"range": span((a, 0), (b, 0)), "newText": new} for a, b, new in changes],
        }
        monkeypatch.setitem(server.answers, "workspace/executeCommand", lambda _: proposal)
        editor.keyboard.press("Control+I")
        editor.answer_prompt("Edit with lsp-llm", "Change it")

    return instruct


@contextmanager
def workspace_settings(editor, settings):
    file = write(editor.project / ".vscode/settings.json", json.dumps(settings))
    try:
        yield
    finally:
        file.write_text("{}")


def fold(editor):
    """VS Code takes a moment to find what can be folded."""

    def folded():
        editor.run("Fold All")
        return editor.code.locator(".inline-folded").count()

    eventually(folded)


def test_a_change_far_from_the_selection_is_told_of_and_kept(editor, server, instruct):
    file = editor.open("distant.txt", "pass\n" * 80 + "old\n")
    instruct(file, (0, 0, "import a\n"), (80, 81, "new\n"))
    expect(editor.lens("also changes line 1")).to_be_visible()
    editor.expect_next_edit("old", ["new"])
    editor.keyboard.press("Control+Enter")
    assert editor.saved(file) == "import a\n" + "pass\n" * 80 + "new\n"
    kept = {"command": "lsp-llm.proposal", "arguments": [{"id": "1", "outcome": "kept"}]}
    eventually(lambda: kept in server.received("workspace/executeCommand"))


def test_the_server_may_take_back_what_is_being_typed_through(editor, server, monkeypatch):
    def items(params):
        text = {1: "a.b.invented", 2: ".b.invented", 3: "b.real"}.get(
            params["position"]["character"]
        )
        place = {"start": params["position"], "end": params["position"]}
        return [{"insertText": text, "range": place}] if text else []

    monkeypatch.setitem(server.answers, "textDocument/inlineCompletion", items)
    editor.open("through.txt", "")
    for typed, shown in (("=", "a.b.invented"), ("a.", "b.real"), ("b", "")):
        editor.keyboard.type(typed)
        editor.expect_ghost_text(shown)


def test_a_read_only_editor_keeps_the_proposal_for_later(editor, instruct):
    file = editor.open("locked.txt", "old\n")
    instruct(file, (0, 1, "new\n"), objection="it drops $(bug) and $(OBJ_DIR)")
    expect(editor.lens("it drops $(bug) and $(OBJ_DIR)")).to_contain_text("(Ctrl/Cmd+Enter)")
    editor.run("File: Set Active Editor Read-only in Session")
    editor.keyboard.press("Control+Enter")
    expect(editor.notification("the editor is read-only")).to_be_visible()
    editor.run("File: Reset Active Editor Read-only in Session")
    editor.keyboard.press("Control+Enter")
    assert editor.saved(file) == "new\n"


def test_no_part_of_an_edit_is_hidden_by_a_fold(editor, server, instruct):
    file = editor.open("folded.txt", "head\n  old\n  more\ntail\n")
    fold(editor)
    instruct(file, (1, 2, "  new\n"))
    expect(editor.page.locator(".editor.modified")).to_contain_text("new")
    editor.run("lsp-llm: Discard Proposed Edit")
    expect(editor.page.locator(".tab.active")).to_have_text("folded.txt")

    document = {"uri": file.as_uri(), "version": None}
    top = span((0, 0), (0, 0))
    server.propose({"textDocument": document, "range": top, "old": "", "text": "a\nb\n"})
    editor.keyboard.press("Control+End")
    editor.keyboard.type("#")
    editor.expect_next_edit("", ["+ a ⏎ + b"])


def test_new_text_stands_out_in_a_high_contrast_theme(editor, instruct):
    with workspace_settings(editor, {"workbench.colorTheme": "Default High Contrast"}):
        expect(editor.page.locator(".monaco-workbench.hc-black")).to_be_visible()
        instruct(editor.open("contrast.txt", "a\n"), (0, 1, "a b\n"))
        editor.expect_next_edit("", ["b"])
        label = editor.code.locator("span[class*='ced-']").last
        border = label.evaluate("span => getComputedStyle(span, '::after').borderTop")
        assert border == "1px dashed rgb(51, 255, 46)"


def test_why_names_the_setting_that_keeps_vs_code_from_asking(editor, server, monkeypatch):
    monkeypatch.setitem(server.answers, "workspace/executeCommand", lambda _: {"message": "None."})
    with workspace_settings(editor, {"[plaintext]": {"editor.inlineSuggest.enabled": False}}):
        editor.open("unasked.txt", "")
        told = editor.notification("editor.inlineSuggest.enabled is off")
        eventually(lambda: editor.run("lsp-llm: Why Was Nothing Suggested?") or told.count())
        expect(told).to_contain_text("None.")


def test_an_error_that_the_language_client_shows_has_no_links(editor, server, monkeypatch):
    method = "textDocument/completion"
    monkeypatch.setitem(server.answers, method, lambda _: SILENCE)
    server.request("client/registerCapability", {"registrations": [{"id": "1", "method": method}]})
    editor.open("failing.txt", "")
    editor.keyboard.press("Control+Space")
    [request] = eventually(lambda: [each for each in server.messages if each["method"] == method])
    server._send({"id": request["id"], "error": {"code": -32803, "message": "[a](command:b)"}})
    expect(editor.notification("[a] (command:b)")).to_be_visible()


def test_a_replaced_server_that_answers_late_does_not_block_later_ones(editor, server, monkeypatch):
    usual = editor.remote_settings.read_text()
    more = {"executeCommandProvider": {"commands": ["lsp-llm.why", "lsp-llm.accepted"]}}
    with closing(ScriptedServer(editor.home / "late")) as late:
        late.answers["initialize"] = lambda _: SILENCE
        write(editor.remote_settings, json.dumps({"lsp-llm.server.path": str(late.program)}))
        [request] = eventually(lambda: late.messages)
        write(editor.remote_settings, usual)
        eventually(lambda: server.received("initialized"))
        with suppress(OSError):  # It is killed two seconds after it was replaced.
            late.reply(request, {"capabilities": more})

    monkeypatch.setattr(server, "capabilities", server.capabilities | more)
    server.messages.clear()
    editor.run("lsp-llm: Restart Server")
    eventually(lambda: server.received("initialized"))
    editor.open("served.txt", "")
    editor.keyboard.type("a")
    assert eventually(lambda: server.received("textDocument/copilotInlineEdit"))
