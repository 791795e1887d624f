"""The chat view, with the real server and a model that says what we like."""

import re
import textwrap
import threading

import pytest
from playwright.sync_api import expect

from harness.editors.workbench import eventually, write

ADD = "def add(a, b):\n    return a + b\n"
LINES_OF_EACH = """(elements) => elements.map((element) => {
  const range = document.createRange();
  range.selectNodeContents(element);
  return range.getClientRects().length;
})"""


@pytest.fixture
def box(editor):
    box = editor.chat.get_by_label("Message")
    editor.new_chat()
    box.fill("")
    return box


def button(editor, name):
    return editor.chat.get_by_role("button", name=name, exact=True)


def ask(editor, model, question, answer):
    model.pieces = [answer]
    count = editor.chat.locator(".answer").count()
    editor.ask(question)
    expect(editor.chat.locator(".answer").nth(count)).not_to_be_empty()
    expect(button(editor, "Send")).to_be_visible()


def test_code_is_coloured_and_can_be_copied_applied_and_inserted(editor, chat_model, box):
    file = editor.open("uses.py", f"{ADD}\n\nprint(add(1, 2))\n")
    for key in ("Control+Home", "Shift+ArrowDown", "Shift+End"):
        editor.keyboard.press(key)
    expect(editor.chat.get_by_label("Send uses.py:1-2")).to_be_checked()
    new = "def add(a, b):\n    return b + a"
    ask(editor, chat_model, "Swap them.", f"So:\n```python\n{new}\n```")
    expect(editor.chat.locator(".answer .hljs-keyword")).to_have_text(["def", "return"])

    ask(editor, chat_model, "Why?", "For fun.")
    questions = [each["content"] for each in chat_model.last.body["messages"]]
    assert questions[-1] == "Why?"
    assert f"```python\n{ADD}```\n\nSwap them." in questions[-3]

    button(editor, "Copy").click()
    eventually(lambda: editor.page.evaluate("navigator.clipboard.readText()") == new)
    button(editor, "Insert").click()
    expect(editor.code).to_contain_text("return b + a")
    assert editor.saved(file) == f"{ADD}{new}\n\n\nprint(add(1, 2))\n"

    editor.keyboard.press("Control+Z")
    button(editor, "Apply").click()
    expect(editor.lens("Keep")).to_be_visible()
    editor.keyboard.press("Control+Enter")
    expect(editor.lens("Keep")).to_be_hidden()
    assert editor.saved(file) == f"{new}\n\n\nprint(add(1, 2))\n"


@pytest.mark.parametrize(
    ("text", "after"),
    [
        ("return total", "return total\nif a:\n    b"),
        ("  x\r\n  ", "  x\r\n  if a:\r\n      b"),
    ],
    ids=["below a line", "on a blank line"],
)
def test_a_block_is_inserted_as_whole_lines(editor, chat_model, box, text, after):
    ask(editor, chat_model, "How?", "```\nif a:\n    b\n```")
    file = editor.open(f"insert{len(text)}.txt", text)
    editor.keyboard.press("ArrowLeft")
    button(editor, "Insert").click()
    expect(editor.code).to_contain_text("if a")
    assert editor.saved(file) == after


def test_a_question_is_previewed_with_its_selection_and_not_sent(editor, chat_model, box):
    editor.open("quoted.py", ADD)
    editor.keyboard.press("Control+A")
    expect(editor.chat.get_by_label("Send quoted.py:1-2")).to_be_checked()
    box.fill("Is it commutative?")
    button(editor, "Preview").click()
    expect(editor.sent).to_contain_text("return a + b\n```\n\nIs it commutative?")
    expect(box).to_have_value("Is it commutative?")
    expect(editor.chat.get_by_label("Send quoted.py:1-2")).to_be_checked()
    assert "commutative" not in str(chat_model.requests)


def test_what_the_user_types_and_the_models_markup_stay_text(editor, chat_model, box):
    typed = "Is __init__ given *args, **kwargs or <b>?\n    # Indented"
    markup = '<img src="a.png"> <script>1</script> [run](javascript:1)'
    ask(editor, chat_model, typed, f"**Yes** {markup} ![picture](a.png)")
    assert editor.chat.locator(".user").inner_text() == typed
    expect(editor.chat.locator(".answer strong")).to_have_text("Yes")
    expect(editor.chat.locator(".answer")).to_contain_text(markup)
    expect(editor.chat.locator("#turns img, #turns script")).to_have_count(0)


def test_stop_keeps_the_question_or_the_answer_so_far(editor, chat_model, box, monkeypatch):
    stopped = threading.Event()
    monkeypatch.setattr(chat_model, "refuses", lambda seen: stopped.wait() and None)
    chat_model.pieces, chat_model.fault = ["Once upon a time "], "stall"
    editor.ask("Tell a story.")
    button(editor, "Stop").click()
    expect(box).to_have_value("Tell a story.")
    stopped.set()

    box.press("Enter")
    expect(editor.chat.locator(".answer")).to_contain_text("Once upon a")
    button(editor, "Stop").click()
    expect(button(editor, "Send")).to_be_visible()
    expect(editor.chat.locator("article")).to_contain_text(["Tell a story.", "Once upon a"])


def test_a_stopped_answer_stays_unfinished_and_its_last_block_cannot_be_applied(
    editor, chat_model, box
):
    chat_model.pieces, chat_model.fault = ["```\nwhole()\n```\nThen:\n```\nhalf(1, \n"], "stall"
    editor.ask("Write two blocks.")
    expect(editor.chat.locator(".answer")).to_contain_text("half(")
    button(editor, "Stop").click()

    def expect_unfinished():
        expect(editor.chat.get_by_text("This answer is unfinished.")).to_be_visible()
        buttons = editor.chat.locator(".uses button")
        expect(buttons).to_have_text(["Apply", "Insert", "Copy", "Copy"])

    expect_unfinished()
    editor.new_chat()
    editor.run("lsp-llm: Reopen a Chat")
    editor.pick("Write two blocks.")
    expect_unfinished()


def test_no_word_of_a_table_or_a_button_is_broken(editor, chat_model, box):
    head = "| Implementation | Characteristics | Recommendation |\n|---|:-:|--:|\n"
    ask(
        editor,
        chat_model,
        "Compare.",
        f"{head}| dictionary | amortized | everywhere |\n```\nx\n```",
    )
    editor.chat.locator("body").evaluate("body => body.style.width = '140px'")
    cells = editor.chat.locator("th, td, .uses button")
    assert cells.evaluate_all(LINES_OF_EACH) == [1] * 9
    expect(cells.first).to_have_css("border-bottom-style", "solid")
    for index, side in enumerate(("left", "center", "right")):
        expect(cells.nth(index)).to_have_css("text-align", re.compile(side))
    editor.chat.locator("body").evaluate("body => body.style.width = ''")


def test_a_selection_from_a_secret_file_is_neither_sent_nor_saved(editor, chat_model, box):
    editor.open(".env", "TOKEN=8675309\n")
    editor.keyboard.press("Control+A")
    expect(editor.chat.get_by_label("Send .env:1-1")).to_be_checked()
    editor.ask("What is this?")
    expect(editor.chat.get_by_text(".env is excluded")).to_be_visible()
    expect(box).to_have_value("What is this?")
    saved = [path.read_text() for path in editor.project.rglob("*.chat.md")]
    assert "8675309" not in str([saved, chat_model.requests])


def test_mentions_complete_and_the_answer_links_to_what_was_given(editor, chat_model, box):
    write(editor.project / "lib/pantry.py", "import os\n\n\ndef count_jars():\n    return 7\n")

    def offered():
        box.fill("")
        box.press_sequentially("See @pantr")
        editor.page.wait_for_timeout(500)
        return editor.chat.get_by_role("option", name="pantry.py").count()

    eventually(offered)
    box.press("Enter")
    expect(box).to_have_value("See @lib/pantry.py ")
    ask(editor, chat_model, "What does count_jars do in @no/such.py?", "It counts.")
    expect(editor.chat.locator(".caveat")).to_contain_text("@no/such.py was left out")
    editor.new_chat()
    editor.run("lsp-llm: Reopen a Chat")
    editor.pick("What does count_jars")
    expect(editor.chat.get_by_role("link", name="pantry.py:4")).to_be_visible()
    editor.reload()
    expect(editor.chat.locator(".caveat")).to_contain_text("@no/such.py was left out")
    editor.chat.get_by_role("link", name="pantry.py:4").click()
    expect(editor.page.locator(".tab.active")).to_have_text("pantry.py")
    expect(editor.page.locator("[id='status.editor.selection']")).to_contain_text("Ln 4")


def test_ask_about_this_leaves_the_code_in_the_box(editor, chat_model, box):
    editor.open("asked.py", textwrap.indent(ADD, "    "))
    editor.code_action("lsp-llm: Ask about this")
    eventually(lambda: ADD in box.input_value())
    ask(editor, chat_model, box.input_value() + "Is it right?", "Yes.")
    expect(editor.chat.locator(".user code")).to_have_count(1)


def test_a_conversation_outlasts_a_new_one_a_reload_and_edits(editor, chat_model, box):
    turns = editor.chat.locator("article")
    ask(editor, chat_model, "Which fruit?", "Plums.")
    editor.new_chat()
    expect(turns).to_have_count(0)
    editor.run("lsp-llm: Reopen a Chat")
    editor.pick("Which fruit?")
    expect(turns).to_contain_text(["Which fruit?", "Plums."])

    box.fill("How many")
    editor.reload()
    expect(turns).to_contain_text(["Which fruit?", "Plums."])
    expect(box).to_have_value("How many")

    [file] = (each for each in editor.project.rglob("*.chat.md") if "Plums" in each.read_text())
    file.write_text(file.read_text().replace("Plums", "Pears"))
    ask(editor, chat_model, "How many?", "Twelve.")
    expect(turns).to_contain_text(["Which fruit?", "Pears.", "How many?", "Twelve."])
    eventually(lambda: "Twelve." in file.read_text())
    assert "Pears." in file.read_text()


def test_what_is_saved_in_the_document_shows_at_once(editor, chat_model, box):
    turns = editor.chat.locator("article")
    ask(editor, chat_model, "Which nut?", "Hazel.")
    eventually(lambda: any("Hazel" in f.read_text() for f in editor.project.rglob("*.chat.md")))
    editor.run("lsp-llm: Open Chat as a Document")
    expect(editor.code).to_contain_text("Hazel.")
    for key in ("Control+Home", *["ArrowDown"] * 4, "End"):
        editor.keyboard.press(key)
    editor.keyboard.insert_text(" Be brief.")
    editor.keyboard.press("Control+S")
    expect(turns).to_contain_text(["Which nut? Be brief.", "Hazel."])
    ask(editor, chat_model, "Why this nut?", "It is sweet.")
    assert "## Assistant" not in str(chat_model.last.body["messages"])


def test_a_failed_edit_gives_one_notice(editor, chat_model):
    chat_model.fault = 500
    editor.open("failed.py", ADD)
    editor.keyboard.press("Control+A")
    editor.keyboard.press("Control+I")
    editor.answer_prompt("Edit with lsp-llm", "Swap them.")
    expect(editor.status).to_contain_text("chat failed")
    expect(editor.lens("Stop")).to_be_hidden()
    expect(editor.page.locator(".notification-toast", has_text="answered 500")).to_have_count(1)


def test_a_search_lists_the_code_and_leads_there(editor, chat_service):
    code = "import os\n\n\ndef verify_cookie_signature(cookie='$(bug)$(A_B)'):\n    return True\n"
    editor.open("cookies.py", code)
    editor.open("elsewhere.py", ADD)
    editor.run("lsp-llm: Search the Code")
    editor.answer_prompt("Search the code", "where is a cookie's signature verified")
    best = editor.page.locator(".quick-input-list .monaco-list-row").first
    expect(best).to_contain_text("def verify_cookie_signature(cookie='$(bug)$(A_B)'):cookies.py:4")
    editor.keyboard.press("Enter")
    expect(editor.page.locator(".tab.active")).to_have_text("cookies.py")
    expect(editor.page.locator("[id='status.editor.selection']")).to_contain_text("Ln 4")
