"""What VS Code shows of a scripted server's questions and edits."""

from playwright.sync_api import expect

from harness.editors.workbench import PATIENCE_SECONDS, eventually
from tests.editors.scripted_server import span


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


def test_a_change_far_from_the_selection_is_told_of_and_kept(editor, server, monkeypatch):
    file = editor.open("distant.txt", "pass\n" * 80 + "old\n")
    changes = [(0, 0, "import a\n"), (80, 81, "new\n")]
    proposal = {
        "id": "1",
        "uri": file.as_uri(),
        "version": 1,
        "objection": None,
        "range": span((0, 0), (81, 0)),
        "hunks": [{"line": a, "removed": b - a, "added": [new[:-1]]} for a, b, new in changes],
        "edits": [{"range": span((a, 0), (b, 0)), "newText": new} for a, b, new in changes],
    }
    monkeypatch.setitem(server.answers, "workspace/executeCommand", lambda _: proposal)
    editor.keyboard.press("Control+I")
    editor.answer_prompt("Edit with lsp-llm", "Use a")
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
