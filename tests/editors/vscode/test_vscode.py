"""The packaged extension in VS Code, with the real server and model, beside TypeScript's server."""

import json
import re
import subprocess

from playwright.sync_api import expect

from tests.conftest import COMMAND
from tests.editors.vscode.workbench import environment, eventually, write

DAYS = 'const days = ["Monday", "Tuesday", "Wednesday", '


def accepted(editor):
    stats = subprocess.check_output([COMMAND, "stats", "--json"], env=environment(editor.home))
    return json.loads(stats)["accepted"]


def test_accept_in_a_crlf_file_with_an_emoji_then_retrain(editor):
    count = accepted(editor)
    before = "// Sums.\r\nfunction add(a: number, b: number): number {\r\n  /* 🎉 */ "
    file = editor.open("crlf.ts", before)
    editor.keyboard.type("return a ")
    suggestion = editor.suggest()
    assert suggestion.startswith("+ b")
    expect(editor.status).to_contain_text("ready")

    editor.keyboard.press("Tab")
    assert editor.saved(file) == before + "return a " + suggestion.replace("\n", "\r\n")
    assert eventually(lambda: accepted(editor) - count) == 1

    editor.run("lsp-llm: Retrain on Accepted Suggestions")
    expect(editor.notification("Trained on")).to_be_visible()
    editor.run("lsp-llm: Show Log")
    expect(editor.page.locator(".tab.active")).to_contain_text(re.compile(r"server-\d+\.log"))


def test_accept_a_word_then_several_lines(editor):
    before = "function largest(numbers: number[]): number {\n  let best = numbers[0];\n  for"
    file = editor.open("lines.ts", before)
    editor.keyboard.type(" ")
    suggestion = editor.suggest()
    assert "\n" in suggestion

    editor.keyboard.press("Control+ArrowRight")
    word = editor.saved(file).removeprefix(before + " ")
    assert suggestion.startswith(word)
    assert 0 < len(word) < suggestion.index("\n")

    rest = eventually(editor.ghost_text)
    editor.keyboard.press("Tab")
    assert editor.saved(file) == f"{before} {word}{rest}"
    assert "\n" in rest


def test_ghost_text_extends_the_item_that_typescript_offers(editor):
    editor.open("widget.ts", "console.log(1);\nconsole.log(2);\nconsole")
    editor.keyboard.type(".wa")
    selected = editor.page.locator(".suggest-widget .monaco-list-row.focused")

    def extended():
        editor.keyboard.press("Backspace")
        editor.keyboard.type("a")
        editor.run("Trigger Suggest")
        expect(selected).to_contain_text("warn")
        editor.page.wait_for_timeout(3000)
        return editor.ghost_text().startswith("rn(")

    eventually(extended)
    expect(selected).to_be_visible()


def test_a_suggestion_appears_once_the_model_has_loaded(editor):
    editor.run("lsp-llm: Restart Server")
    expect(editor.status).to_have_text("lsp-llm")
    editor.open("loading.ts", DAYS.rstrip())
    editor.keyboard.type(" ")
    expect(editor.ghost.first).to_be_visible()
    assert editor.ghost_text().startswith('"Thursday"')


def test_untitled_file(editor):
    editor.run("File: New Untitled Text File")
    expect(editor.page.locator(".monaco-editor.focused[data-uri^='untitled']")).to_be_visible()
    editor.keyboard.insert_text("Monday, Tuesday, Wednesday, Thursday,")
    assert editor.suggest().startswith(" Friday")


def test_notebook_cell(editor):
    source = "import numpy as np\nimport matplotlib.pyplot as"
    cell = {"cell_type": "code", "metadata": {}, "outputs": [], "source": source}
    notebook = {"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    file = editor.show(write(editor.project / "plots.ipynb", json.dumps(notebook)))
    editor.page.locator(".code-cell-row .monaco-editor").first.click()
    editor.keyboard.press("Control+End")
    editor.suggest()
    editor.keyboard.press("Tab")
    assert "".join(json.loads(editor.saved(file))["cells"][0]["source"]).startswith(source + " plt")


def test_chat_answers_about_the_selection_and_inserts_code(editor):
    file = editor.open("chat.py", "def add(a, b):\n    return a + b\n")
    editor.keyboard.press("Control+A")
    editor.new_chat()
    expect(editor.chat.get_by_label("Send chat.py:1-2")).to_be_checked()
    editor.ask("Write a Python function that subtracts two numbers.")
    expect(editor.chat.locator(".user code")).to_contain_text("return a + b")

    editor.chat.get_by_role("button", name="Insert at cursor").first.click()
    code = editor.chat.locator(".assistant pre").first.text_content()
    assert "def " in code
    expect(editor.code).to_contain_text(code.splitlines()[0])
    assert editor.saved(file) + "\n" == code


def test_chat_does_not_take_a_selection_from_a_secret_file(editor):
    editor.open(".env", "TOKEN=1234\n")
    editor.keyboard.press("Control+A")
    editor.new_chat()
    expect(editor.chat.get_by_label("Send .env:1-1")).to_be_checked()
    editor.ask("What is this?")
    expect(editor.chat.get_by_text(".env is excluded")).to_be_visible()
    expect(editor.chat.locator(".user")).to_have_count(0)


def test_chat_streams_stops_and_shows_markup_as_text(editor):
    editor.new_chat()
    markup = '<img src="a.png"> <script>1</script> [run](javascript:1)'
    editor.ask(f"Write a very long story about a **dragon**. {markup} ![picture](a.png)")
    expect(editor.chat.locator(".user strong")).to_have_text("dragon")
    expect(editor.chat.locator(".user")).to_contain_text(markup)
    expect(editor.chat.locator("#turns img, #turns script")).to_have_count(0)

    answer = editor.chat.locator(".assistant").first
    expect(answer).not_to_be_empty()
    editor.chat.get_by_role("button", name="Stop").click()
    expect(editor.chat.get_by_role("button", name="Send")).to_be_visible()
    stopped_at = answer.inner_text()

    editor.ask("Go on.")
    expect(editor.chat.locator(".assistant").nth(1)).not_to_be_empty()
    assert answer.inner_text() == stopped_at
    editor.run("lsp-llm: New Chat")
    expect(editor.chat.locator("article")).to_have_count(0)


def test_code_action_answers_in_a_chat_document(editor):
    editor.open("action.ts", "function double(x: number): number {\n  return 2 * x;\n}\n")
    editor.code_action("lsp-llm: Explain")
    expect(editor.code).to_contain_text(re.compile(r"return\s2\s\*\sx.*##\sAssistant\w+"))
    editor.run("lsp-llm: Stop Answering or Training")


def test_pause_and_resume_from_the_status_bar(editor):
    editor.status.click()
    editor.pick("Pause Suggestions")
    expect(editor.status).to_contain_text("paused")
    editor.status.click()
    editor.pick("Resume Suggestions")
    expect(editor.status).not_to_contain_text("paused")


def test_a_wrong_model_is_reported_and_the_default_restores_config_toml(editor):
    def choose(label):
        editor.run("lsp-llm: Choose Model")
        editor.pick("completion")
        editor.pick(label)

    choose("Other")
    expect(editor.page.locator(".quick-input-message")).to_contain_text("Enter a path")
    editor.keyboard.type("/no/such.gguf\n")
    editor.open("model.ts", DAYS)

    def fails():
        editor.run("Trigger Inline Suggestion")
        return "error" in editor.status.inner_text()

    eventually(fails)
    expect(editor.notification("such.gguf")).to_be_visible()
    choose("Default")
    expect(editor.status).not_to_contain_text("error")
    assert editor.suggest().startswith('"Thursday"')


def test_a_workspace_only_narrows_even_after_a_restart(editor):
    wishes = {
        "lsp-llm.server.path": "/no/such/program",
        "lsp-llm.completion.model": "/no/such.gguf",
        "lsp-llm.context.workspace": True,
        "lsp-llm.completion.max_lines": 1,
    }
    settings = write(editor.project / ".vscode/settings.json", json.dumps(wishes))
    refusal = editor.notification("may only narrow context.workspace")
    expect(refusal).to_be_visible()
    editor.run("Notifications: Clear All Notifications")
    expect(refusal).to_be_hidden()
    editor.run("lsp-llm: Restart Server")
    expect(refusal).to_be_visible()

    editor.open("narrow.ts", "function sum(numbers: number[]): number {\n  let sum = 0;\n  for ")
    assert "\n" not in editor.suggest()
    settings.write_text("{}")


def test_a_repository_cannot_put_a_link_in_a_message(editor):
    settings = write(editor.project / ".lsp-llm.toml", '"[Fix it](command:lspLlm.toggle)" = 1')
    editor.open("link.ts", DAYS)
    message = editor.notification("is not a setting")
    expect(message).to_contain_text("command:lspLlm.toggle")
    expect(message.locator(".notification-list-item-message a")).to_have_count(0)
    settings.unlink()
