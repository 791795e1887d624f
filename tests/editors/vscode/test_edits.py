"""Edits by instruction and code actions, from the real server and a scripted model."""

from playwright.sync_api import expect

from harness.editors.workbench import eventually, write

CODE = """\
import math


def area(radius):
    # A circle's.
    result = 3 * radius * radius
    return result


print(area(2))
"""
AREA = CODE[CODE.index("def") : CODE.index("\n\nprint")]
EXACT = AREA.replace("3", "math.pi")


def block(code):
    return [f"```python\n{code}```"]


def instruct(editor, name, instruction, text=CODE):
    file = editor.open(name, text)
    editor.keyboard.press("Control+Home")
    for key in ["ArrowDown"] * 3 + ["Shift+ArrowDown"] * 4 + ["Control+I"]:
        editor.keyboard.press(key)
    editor.answer_prompt("Edit with lsp-llm", instruction)
    return file


def test_an_edit_is_drawn_refined_and_kept_as_one_undo_step(editor, chat_model):
    chat_model.pieces = block(EXACT)
    text = CODE.replace("\n", "\r\n")
    file = instruct(editor, "kept.py", "Use pi", text)
    expect(editor.lens("Keep")).to_be_visible()
    editor.expect_next_edit("3", ["math.pi"])
    expect(editor.unsaved).to_have_count(0)

    chat_model.fault = 400
    editor.keyboard.press("Control+I")
    editor.answer_prompt("Refine the proposed edit", "Fail")
    expect(editor.notification("400")).to_be_visible()
    editor.expect_next_edit("3", ["math.pi"])

    chat_model.fault = None
    checked = EXACT.replace("    result =", "    assert radius >= 0\n    result =")
    chat_model.pieces = block(checked.replace("return result", "return float(result)"))
    editor.keyboard.press("Control+I")
    editor.answer_prompt("Refine the proposed edit", "Check the radius")
    eventually(lambda: "+ assert radius >= 0" in editor.next_edit()[1])
    expect(editor.lens("Keep")).to_be_visible()
    asked = str(chat_model.last.body["messages"])
    assert all(part in asked for part in ("math.pi", "Check the radius"))

    editor.keyboard.press("Control+Home")
    editor.keyboard.type("# 🎉\n")
    editor.keyboard.press("Control+Enter")
    expect(editor.lens("Keep")).to_be_hidden()
    new = CODE.replace(AREA, checked.replace("return result", "return float(result)"))
    assert editor.saved(file) == f"# 🎉\n{new}".replace("\n", "\r\n")
    editor.keyboard.press("Control+Z")
    assert editor.saved(file) == f"# 🎉\r\n{text}"


def test_an_edit_is_drawn_as_it_arrives_and_can_be_stopped(editor, chat_model):
    chat_model.pieces = ["```python\n" + EXACT.removesuffix("rn result\n")]
    chat_model.fault = "stall"
    instruct(editor, "stopped.py", "Use pi")
    expect(editor.lens("is writing")).to_be_visible()
    eventually(lambda: any("math.pi" in label for label in editor.next_edit()[1]))
    assert "return" not in editor.next_edit()[0]
    editor.keyboard.press("Escape")
    eventually(chat_model.hung_up.is_set)
    editor.expect_next_edit("", [])
    expect(editor.lens("is writing")).to_be_hidden()
    expect(editor.unsaved).to_have_count(0)


def test_an_edit_is_not_kept_onto_changed_text(editor, chat_model):
    chat_model.pieces = block(EXACT)
    file = instruct(editor, "changed.py", "Use pi")
    expect(editor.lens("Keep")).to_be_visible()
    editor.keyboard.type("async ")
    expect(editor.lens("the code changed meanwhile")).to_be_visible()
    editor.keyboard.press("Control+Enter")
    expect(editor.notification("Not applied")).to_be_visible()
    assert editor.saved(file) == CODE.replace("def", "async def")
    for _ in "async ":
        editor.keyboard.press("Backspace")
    editor.expect_next_edit("3", ["math.pi"])


def test_a_refinement_that_leads_back_withdraws_the_edit(editor, chat_model):
    chat_model.pieces = block(EXACT)
    instruct(editor, "back.py", "Use pi")
    expect(editor.lens("Keep")).to_be_visible()
    chat_model.pieces = block(AREA)
    editor.keyboard.press("Control+I")
    editor.answer_prompt("Refine the proposed edit", "As it was")
    expect(editor.notification("proposes no change")).to_be_visible()
    editor.expect_next_edit("", [])
    expect(editor.lens("Discard")).to_be_hidden()


def test_a_doubted_edit_shows_the_reason_and_can_be_discarded_or_kept(editor, chat_model):
    chat_model.pieces = block(AREA.replace("3 *", "(3 *"))
    instruct(editor, "dropped.py", "Use pi")
    expect(editor.lens("syntax error")).to_be_visible()
    editor.expect_next_edit("", ["("])
    editor.lens("Discard").get_by_text("Discard").click()
    editor.expect_next_edit("", [])
    expect(editor.unsaved).to_have_count(0)

    file = instruct(editor, "doubted.py", "Use pi")
    editor.lens("syntax error").get_by_text("Keep anyway").click()
    assert editor.saved(file) == CODE.replace("3 *", "(3 *")


def test_the_preview_of_a_selection_is_that_of_an_edit(editor, chat_model):
    editor.open("previewed.py", CODE)
    editor.keyboard.press("Control+A")
    asked = len(chat_model.requests)
    editor.run("lsp-llm: Show What Is Sent from Here")
    editor.answer_prompt("Preview the edit", "Use tau")
    expect(editor.sent).to_contain_text("Use tau")
    expect(editor.sent).to_contain_text("def area(radius)")
    assert not [each for each in chat_model.requests[asked:] if "Use tau" in str(each.body)]


def test_an_edit_with_no_room_in_place_is_shown_in_the_diff_editor(editor, chat_model):
    checks = "".join(f"    assert radius != {number}\n" for number in range(7))
    longer = AREA.replace("    result =", f"{checks}    result =")
    chat_model.pieces = block(longer)
    file = instruct(editor, "long.py", "Check the radius")
    expect(editor.page.locator(".tab.active")).to_contain_text("long.py (proposed)")
    expect(editor.page.locator(".editor.modified")).to_contain_text("assert radius != 6")
    editor.page.get_by_role("button", name="Keep Proposed Edit").click()
    expect(editor.page.locator(".tab", has_text="proposed")).to_have_count(0)
    assert editor.saved(file) == CODE.replace(AREA, longer)


def test_a_code_action_has_the_same_preview_and_creates_a_file_only_when_kept(editor, chat_model):
    test = "from shapes import area\n\n\ndef test_area():\n    assert area(1) == 3\n"
    chat_model.pieces = block(test)
    editor.open("shapes.py", AREA)
    editor.code_action("lsp-llm: Write tests")
    expect(editor.page.locator(".editor.modified")).to_contain_text("assert area(1) == 3")
    expect(editor.page.get_by_role("button", name="Keep Proposed Edit")).to_be_visible()
    assert not list(editor.project.rglob("test_shapes.py"))
    editor.keyboard.press("Control+Enter")
    expect(editor.page.locator(".tab.active")).to_have_text("test_shapes.py")
    [created] = editor.project.rglob("test_shapes.py")
    assert created.read_text() == test


def test_tests_are_added_to_a_file_that_is_not_open(editor, chat_model):
    old = "from rings import area\r\n\r\n\r\ndef test_zero():\r\n    assert area(0) == 0\r\n"
    tests = write(editor.project / "test_rings.py", old)
    chat_model.pieces = block("def test_one():\n    assert area(1) == 3\n")
    editor.open("rings.py", AREA)
    editor.code_action("lsp-llm: Write tests")
    expect(editor.page.locator(".editor.modified")).to_contain_text("assert area(1) == 3")
    editor.page.get_by_role("button", name="Keep Proposed Edit").click()
    expect(editor.page.locator(".tab.active")).to_have_text("test_rings.py")
    assert editor.saved(tests) == f"{old}\r\n\r\ndef test_one():\r\n    assert area(1) == 3\r\n"
