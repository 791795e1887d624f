"""The relay to VS Code's own TypeScript server. A scripted server asks in lsp-llm's place."""

import pytest
from playwright.sync_api import expect

from harness.editors.workbench import eventually, write
from tests.editors.checkers import TYPESCRIPT, Asker, check_facts


@pytest.fixture
def asker(editor, server):
    """As lsp-llm does, it offers items and actions."""
    server.capabilities |= {"completionProvider": {}, "codeActionProvider": True}
    restart(editor, server)
    return Asker(server)


def restart(editor, server):
    server.messages.clear()
    editor.run("lsp-llm: Restart Server")
    eventually(lambda: server.received("initialized"))


def test_the_typescript_server_answers(editor, server, asker):
    shop, till = TYPESCRIPT.write(editor.project)
    editor.open(till.name, TYPESCRIPT.files[till.name])
    check_facts(asker, eventually, shop, till)
    assert asker.places("definition", shop, "Basket")[0][1]["start"]["line"] == 0
    assert asker.at("hover", write(shop.with_name("empty.ts"), " "), " ") is None
    expect(editor.page.locator(".tab")).to_have_count(1)
    expect(editor.page.locator(".notification-toast")).to_have_count(0)

    restart(editor, server)
    assert len(eventually(lambda: asker.errors(till))) == 1
    for key in [*["ArrowLeft"] * 4, "a"]:
        editor.keyboard.press(key)
    eventually(lambda: asker.errors(till) == [])
    assert "version" not in asker.reports(till)[-1]


def test_words_and_snippets_are_no_answer(editor, server, asker):
    settings = editor.project / ".vscode/settings.json"
    write(settings, '{"editor.wordBasedSuggestions": "currentDocument"}')
    write(settings.with_name("a.code-snippets"), '{"A": {"prefix": "alpaca", "body": "A"}}')
    file = editor.open("words.txt", "alphabet al")
    widget = editor.page.locator(".suggest-widget.visible")

    def offers_both():
        editor.keyboard.press("Escape")
        editor.keyboard.press("Control+Space")
        expect(widget).to_be_visible()
        editor.page.wait_for_timeout(500)
        return "alphabet" in widget.inner_text() and "alpaca" in widget.inner_text()

    eventually(offers_both)
    asked = len(server.received("textDocument/completion"))
    assert asked > 0
    assert asker.at("completion", file, "l") is None
    assert len(server.received("textDocument/completion")) == asked
    settings.unlink()
    settings.with_name("a.code-snippets").unlink()
