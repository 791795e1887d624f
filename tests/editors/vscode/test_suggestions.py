"""Ghost text and next edits in VS Code, from the real server and a model that says what we like."""

import itertools
import json
import threading

import pytest
from playwright.sync_api import expect

from harness import COMMAND
from harness.editors.workbench import eventually, write
from harness.service import Service, serving
from tests.editors.checkers import RETYPED
from tests.editors.vscode.wire import served_by

SETTINGS = """
[completion]
model = "scripted"

[models.scripted]
provider = "llama-server"
endpoint = "{url}"
"""
AUTOMATIC = 2
BEGUN = "def double(x):\n   "
LINE, REST = "twice = x + x", "\n    print(twice)\n    return twice"
# Longer than the pause before growth.
SETTLE_MS = 800


@pytest.fixture(scope="module")
def service():
    with serving(Service()) as service:
        yield service


@pytest.fixture(scope="module")
def wire(session, service):
    settings = write(session.home / "scripted.toml", SETTINGS.format(url=service.url))
    with served_by(session, COMMAND, "--config", settings) as wire:
        yield wire


@pytest.fixture
def model(service, wire):
    """Silent until it is given `pieces`. It answers only while its gate is open."""
    service.pieces, service.gate = [], threading.Event()
    service.refuses = lambda seen: service.gate.wait() and None
    service.gate.set()
    yield service
    service.gate.set()


def test_the_status_bar_says_that_a_request_is_at_work_and_then_that_it_found_nothing(
    editor, model
):
    editor.open("nothing.py", "x = ")
    model.gate.clear()
    editor.keyboard.press("Alt+Backslash")
    expect(editor.status).to_contain_text("ready")
    expect(editor.status.locator(".codicon-loading")).to_be_visible()
    model.gate.set()
    expect(editor.status).to_contain_text("no suggestion")


def test_ask_and_take_a_line(editor, model):
    file = editor.open("line.py", BEGUN + " ")
    model.pieces = [LINE, REST, "\n"]
    editor.keyboard.press("Alt+Backslash")
    editor.expect_ghost_text(LINE + REST)
    editor.keyboard.press("Control+ArrowDown")
    editor.expect_ghost_text(REST.removeprefix("\n"))
    assert editor.saved(file) == f"{BEGUN} {LINE}\n"


def test_an_earlier_cell_reaches_the_prompt(editor, model):
    cells = [
        {"cell_type": "code", "metadata": {}, "outputs": [], "source": source}
        for source in ("rainfall = [3, 1, 4]", "wettest =")
    ]
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    editor.show(write(editor.project / "rain.ipynb", json.dumps(notebook)))
    editor.page.locator(".code-cell-row .monaco-editor", has_text="wettest").click()
    editor.keyboard.press("Control+End")
    model.pieces = ["max(rainfall)", "\n"]
    editor.keyboard.type(" ")
    editor.expect_ghost_text("max(rainfall)")
    assert "rainfall = [3, 1, 4]" in model.last.body["prompt"]


def test_cycle_through_alternatives(editor, model):
    file = editor.open("cycle.py", "size =")
    model.pieces = ["len(rows)", "\n"]
    editor.keyboard.type(" ")
    editor.expect_ghost_text("len(rows)")
    answers = itertools.cycle(["len(rows)", "max(rows)", "sum(rows)"])
    model.refuses = lambda seen: setattr(model, "pieces", [next(answers), "\n"])
    shown = {"len(rows)"}
    for _ in range(2):
        editor.keyboard.press("Alt+]")
        eventually(lambda: editor.ghost_text() not in shown)
        shown.add(last := editor.ghost_text())
    assert shown == {"len(rows)", "max(rows)", "sum(rows)"}
    editor.keyboard.press("Tab")
    assert editor.saved(file) == f"size = {last}"


def show_a_line_that_will_grow(editor, model, name):
    """The model's next answer, which is the whole body, waits for the gate."""

    def answer(seen):
        if seen.body["prompt"].endswith(BEGUN + " ") and next(requests) > 0:
            model.gate.wait()
            model.pieces = [LINE, REST, "\n"]

    file = editor.open(name, BEGUN)
    requests = itertools.count()
    model.gate.clear()
    model.pieces, model.refuses = [LINE, "\n"], answer
    editor.keyboard.type(" ")
    editor.expect_ghost_text(LINE)
    editor.page.wait_for_timeout(SETTLE_MS)
    return file


def test_tab_takes_all_of_a_suggestion_that_has_just_grown(editor, model, wire):
    file = show_a_line_that_will_grow(editor, model, "grow.py")
    editor.press_tab_on_sight_of("return twice")
    model.gate.set()
    expect(editor.page.locator("[id='status.editor.selection']")).to_contain_text("Ln 4")
    assert editor.saved(file) == f"{BEGUN} {LINE}{REST}"

    requests = wire.sent("textDocument/inlineCompletion")
    here = [each for each in requests if each["textDocument"]["uri"] == file.as_uri()]
    assert {each["context"]["triggerKind"] for each in here} == {AUTOMATIC}


def test_nothing_grows_after_escape(editor, model):
    show_a_line_that_will_grow(editor, model, "escape.py")
    editor.keyboard.press("Escape")
    editor.expect_ghost_text("")
    model.gate.set()
    editor.page.wait_for_timeout(SETTLE_MS)
    assert editor.ghost_text() == ""
    editor.keyboard.press("Alt+Backslash")
    editor.expect_ghost_text(LINE + REST)


def rename_the_function(editor):
    editor.keyboard.press("Control+Home")
    for _ in ("def", "the name"):
        editor.keyboard.press("Control+ArrowRight")
    editor.keyboard.type("_price", delay=50)


def test_tab_carries_a_rename_through_this_file_and_into_another(editor, model):
    text = "def total(rows):\n    return sum(rows)\n\n\nprint(total([1]))\n"
    other = editor.open("till.py", "import shop\n\nprint(shop.total([2]))\n")
    file = editor.open("shop.py", text)
    rename_the_function(editor)
    editor.expect_next_edit("total", ["total_price"])
    editor.keyboard.press("Tab")
    editor.expect_next_edit("", ["Tab: next edit in till.py:3"])
    assert editor.saved(file) == text.replace("total", "total_price")
    editor.keyboard.press("Tab")
    editor.expect_next_edit("total", ["total_price"])
    editor.keyboard.press("Tab")
    editor.expect_next_edit("", [])
    assert editor.saved(other) == "import shop\n\nprint(shop.total_price([2]))\n"


def test_ghost_text_goes_before_a_next_edit(editor, model, wire):
    text = "def weight(rows):\n    return sum(rows)\n\n\nprint(weight([1]))\n"
    editor.open("scale.py", text)
    rename_the_function(editor)
    editor.expect_next_edit("weight", ["weight_price"])
    model.pieces = ["_of_all", "(rows):\n"]
    editor.keyboard.press("Alt+Backslash")
    editor.expect_ghost_text("_of_all")
    editor.expect_next_edit("", [])
    editor.keyboard.press("Escape")
    editor.expect_next_edit("weight", ["weight_price"])
    editor.keyboard.press("Escape")
    editor.expect_next_edit("", [])
    eventually(lambda: "lsp-llm.dismissEdit" in wire.commands())


def test_the_suggest_widget_takes_escape_before_a_next_edit(editor, model):
    text = "def height(rows):\n    return sum(rows)\n\n\nprint(height([1]))\n"
    file = editor.open("ruler.py", text)
    rename_the_function(editor)
    editor.expect_next_edit("height", ["height_price"])
    widget = editor.page.locator(".suggest-widget.visible")
    editor.keyboard.press("Control+Space")
    expect(widget).to_contain_text("No suggestions")
    editor.keyboard.press("Escape")
    expect(widget).to_be_hidden()
    editor.keyboard.press("Tab")
    editor.expect_next_edit("", [])
    assert editor.saved(file) == text.replace("height", "height_price")


def test_tab_leads_to_the_error_that_the_typescript_server_finds_after_an_edit(editor, model):
    file = editor.open("retyped.ts", RETYPED["typescript"] + "unknown;\n")
    expect(editor.page.locator(".squiggly-error")).to_have_count(1)
    for key in ("Control+Home", "End", *["ArrowLeft"] * 11, *["Backspace"] * 5):
        editor.keyboard.press(key)
    editor.keyboard.insert_text("Set")
    editor.keyboard.press("End")
    hint = "Tab: go to line 2 · Property 'length' does not exist on type 'Set<number>'."
    editor.expect_next_edit("", [hint])
    editor.keyboard.press("Tab")
    expect(editor.page.locator("[id='status.editor.selection']")).to_contain_text("Ln 2")
    editor.keyboard.insert_text("no_")
    assert "items.no_length" in editor.saved(file)
