"""The packaged extension in VS Code, with the real server and model, beside TypeScript's server."""

import json
import re
import subprocess
from urllib.parse import urljoin

from playwright.sync_api import expect

from harness import COMMAND
from harness.editors.workbench import PATIENCE_SECONDS, Workbench, environment, eventually, write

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
    editor.notification("Trained on").get_by_role("button", name="Undo").click()
    expect(editor.notification("The last training is undone")).to_be_visible()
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


def test_the_real_model_explains_in_the_chat_view_and_can_be_stopped(editor):
    editor.open("action.ts", "function double(x: number): number {\n  return 2 * x;\n}\n")
    editor.code_action("lsp-llm: Explain")
    expect(editor.chat.locator(".user code")).to_contain_text("return 2 * x")
    expect(editor.chat.locator(".answer")).not_to_be_empty()
    editor.run("lsp-llm: Stop Answering or Training")
    expect(editor.chat.get_by_role("button", name="Send")).to_be_visible()
    expect(editor.chat.locator(".answer")).not_to_be_empty()


def test_a_pause_from_the_status_bar_outlasts_a_restart_and_a_reload(editor):
    editor.status.click()
    editor.pick("Pause Suggestions")
    expect(editor.status).to_contain_text("paused")
    logs = set(editor.home.glob("**/lsp-llm/server-*.log"))
    editor.run("lsp-llm: Restart Server")
    eventually(lambda: set(editor.home.glob("**/lsp-llm/server-*.log")) - logs)
    expect(editor.status).to_contain_text("paused")
    editor.reload()
    expect(editor.status).to_contain_text("paused")
    editor.run("Notifications: Clear All Notifications")
    editor.status.click()
    editor.pick("Resume Suggestions")
    expect(editor.notification("Suggestions are on")).to_be_visible()
    expect(editor.status).not_to_contain_text("paused")


def test_the_status_bar_says_that_a_file_gets_no_suggestions(editor):
    editor.open("secret.pem", "1234")
    expect(editor.status).to_contain_text("off in this file")
    expect(editor.status).to_have_attribute("aria-label", re.compile("excluded"))
    editor.keyboard.type("5")
    editor.run("lsp-llm: Why Was Nothing Suggested?")
    expect(editor.notification("excluded")).to_be_visible()
    editor.keyboard.press("Control+S")
    editor.open("plain.txt", "Nothing to hide.")
    expect(editor.status).not_to_contain_text("off in this file")


def choose_model(editor, role, label):
    editor.run("lsp-llm: Choose Model")
    editor.pick(role)
    expect(editor.page.locator(".quick-input-title")).to_have_text(f"Model for {role}")
    current = editor.page.locator(".quick-input-list .monaco-list-row", has_text="current")
    was = current.locator(".label-name").first.inner_text()
    editor.pick(label)
    return was


def test_a_wrong_model_is_reported_when_it_is_chosen(editor):
    logs = set(editor.home.glob("**/lsp-llm/server-*.log"))
    editor.run("lsp-llm: Restart Server")
    [log] = eventually(lambda: set(editor.home.glob("**/lsp-llm/server-*.log")) - logs)
    assert choose_model(editor, "completion", "Other") == "Default"
    expect(editor.page.locator(".quick-input-message")).to_contain_text("Enter a path")
    editor.keyboard.type("/no/such.gguf\n")
    expect(editor.status).to_contain_text("error")
    expect(editor.status).to_have_attribute("aria-label", re.compile("such.gguf"))
    assert "Loading" not in log.read_text(), "The model that was replaced began to load."

    assert choose_model(editor, "completion", "Default") == "/no/such.gguf"
    expect(editor.status).not_to_contain_text("error")
    editor.open("model.ts", f'{DAYS}"Thu')
    assert editor.suggest().startswith("rsday")


def test_a_chat_model_that_was_browsed_to_fails(editor):
    broken = write(editor.home / "broken.gguf", "Not a model.")
    choose_model(editor, "chat", "Browse")
    editor.pick_file("Choose a model", broken)
    eventually(lambda: str(broken) in editor.remote_settings.read_text())
    editor.new_chat()
    editor.ask("Hello?")
    expect(editor.status).to_contain_text("chat failed")
    expect(editor.chat.get_by_label("Message")).to_have_value("Hello?")
    assert choose_model(editor, "chat", "Default") == str(broken)
    expect(editor.status).not_to_contain_text("chat failed")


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


def test_the_preview_shows_what_is_sent_as_text(editor):
    editor.open("sent.ts", "const bold = '<b>&amp;</b>';\n")
    editor.run("lsp-llm: Show What Is Sent from Here")
    view = editor.page.frame_locator("iframe.webview:not([src*='webviewView'])")
    page = view.frame_locator("#active-frame")
    expect(page.locator("pre")).to_contain_text("const bold = '<b>&amp;</b>';")
    policy = page.locator("meta[http-equiv='Content-Security-Policy']")
    expect(policy).to_have_attribute("content", re.compile("^default-src 'none'"))


def test_a_repository_cannot_put_a_link_in_a_message(editor):
    settings = write(editor.project / ".lsp-llm.toml", '"[Fix it](command:lspLlm.toggle)" = 1')
    editor.open("link.ts", DAYS)
    message = editor.notification("is not a setting")
    expect(message).to_contain_text("command:lspLlm.toggle")
    expect(message.locator(".notification-list-item-message a")).to_have_count(0)
    settings.unlink()


def test_each_folder_of_a_multi_root_workspace_adds_its_exclusions(session):
    def excluding(pattern):
        return {"lsp-llm.context.exclude": [pattern]}

    write(session.home / "b/.vscode/settings.json", json.dumps(excluding("own.txt")))
    both = {"folders": [{"path": "project"}, {"path": "b"}], "settings": excluding("all.txt")}
    workspace = write(session.home / "both.code-workspace", json.dumps(both))
    with session.page.context.browser.new_page() as page:
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        page.goto(urljoin(session.page.url, f"?workspace={workspace}"))
        window = Workbench(page, session.home)
        expect(window.status).to_have_text("lsp-llm")
        for name, sign in (("own", "off in"), ("plain", "lsp-llm$"), ("all", "off in")):
            window.show(write(session.home / f"b/{name}.txt", "text"))
            expect(window.status).to_have_text(re.compile(sign))
