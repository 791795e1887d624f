"""What chat and code actions do to documents, with a model whose words and pauses are scripted."""

import time

import pytest

from lsp_llm.server.edits import SECONDS_TO_SETTLE
from tests.support.client import AUTOMATIC, EDITORS, ResponseError
from tests.support.scripted_chat import PAUSE, Session

CHAT = "<!-- lsp-llm chat 1 -->\n\n## User\n\nWhy 😀?\n"
CODE = "import os\n\n\nclass A:\n    def f(self):\n        return '😀' + 1\n"
IN_METHOD = CODE.index("return")
FIXED = "```python\ndef f(self):\n    return 2\n```"
SPAN = {"start": {"line": 5, "character": 8}, "end": {"line": 5, "character": 9}}
PROBLEM = {"diagnostics": [{"range": SPAN, "message": "Cannot add an int"}]}
OWN = {"title": "Type it", "prompt": "Types for {language}: {selection}", "output": "before"}


@pytest.fixture
def editor():
    return "neovim"


@pytest.fixture
def session(editor, tmp_path, tmp_path_factory):
    script = tmp_path_factory.mktemp("script") / "script.json"
    with Session(tmp_path, editor, options={"actions": [OWN]}, script=script) as session:
        yield session


def send(session, text, answer):
    uri = session.open(session.root / "a.md", text, "markdown")
    session.will_say(answer)
    session.start("Send", uri)
    return uri


def fix(session, answer, code=CODE, **facts):
    uri = session.open(session.root / "a.py", code)
    session.will_say(answer, **facts)
    session.start("Fix", uri, code.index("return"), **PROBLEM)
    return uri


def send_whole(session, uri, text):
    """As an editor does after a formatter or a reload from disk."""
    with session.editing:
        session.texts[uri] = text
        session.versions[uri] += 1
        document = {"uri": uri, "version": session.versions[uri]}
        changes = {"textDocument": document, "contentChanges": [{"text": text}]}
        session.notify("textDocument/didChange", changes)


def send_as_range(session, uri, text):
    session.edit(uri, 0, len(session.texts[uri]), text)


def wait_for(session, uri, part):
    session.wait_until(lambda: part in session.texts[uri])


def titles(actions):
    return [action["title"].removeprefix("lsp-llm: ") for action in actions]


@pytest.mark.parametrize("editor", EDITORS)
def test_typing_around_a_streaming_answer_loses_nothing(session):
    uri = send(session, CHAT.replace("\n", "\r\n"), f"One 😀{PAUSE}\n\n## User\ntwo")
    wait_for(session, uri, "One 😀")
    session.type(uri, "Why", " oh\r\nwhy")
    session.type(uri, "## User\r\n\r\n", "Next")
    session.resume()
    session.finish()
    assert session.texts[uri] == (
        CHAT.replace("Why", "Why oh\nwhy")
        + "\n## Assistant\n\nOne 😀\n\n\\## User\ntwo\n\n## User\n\nNext"
    ).replace("\n", "\r\n")


@pytest.mark.parametrize("reply", [True, False], ids=["as Neovim", "as Helix"])
def test_an_edit_that_crosses_a_keystroke_is_sent_again(session, reply):
    def drop_once(params):
        session.answers["workspace/applyEdit"] = session.apply_edit
        session.type(params["edit"]["documentChanges"][0]["textDocument"]["uri"], "Why", "!")
        return {"applied": reply}

    session.answers["workspace/applyEdit"] = drop_once
    uri = send(session, CHAT, "So.")
    session.finish()
    assert session.texts[uri].endswith("Why! 😀?\n\n## Assistant\n\nSo.\n\n## User\n\n")


def test_a_stopped_answer_is_closed_and_can_be_continued(session):
    uri = send(session, CHAT, f"```\na{PAUSE}b")
    wait_for(session, uri, "```\na")
    with pytest.raises(ResponseError, match="being answered"):
        session.command("lsp-llm.chat", {"uri": uri})
    session.start("Stop", uri)
    session.finish()
    session.will_say("\nDone.")
    session.start("Send", uri)
    session.finish()
    assert session.asked() == [["user", "Why 😀?"], ["assistant", "```\na\n```"]]
    assert session.texts[uri] == CHAT + "\n## Assistant\n\n```\na\n```\nDone.\n\n## User\n\n"


@pytest.mark.parametrize("rewrite", [send_whole, send_as_range])
def test_an_answer_survives_a_rewrite_that_changes_both_of_its_sides(session, rewrite):
    uri = send(session, CHAT, f"One{PAUSE} two")
    wait_for(session, uri, "One")
    rewrite(session, uri, session.texts[uri].replace("Why", "How") + "Next")
    session.resume()
    session.finish()
    expected = CHAT.replace("Why", "How") + "\n## Assistant\n\nOne two\n\n## User\n\nNext"
    assert session.texts[uri] == expected


def test_an_answer_that_loops_is_ended(session):
    uri = send(session, CHAT, "Because it is so. " * 500)
    session.wait_for_message("kept repeating itself")
    assert 4 <= session.texts[uri].count("Because") < 30


def test_chat_is_given_what_the_question_names_and_the_users_file(session):
    (session.root / "prices.py").write_text("import os\n\ndef net_price():\n    return 7\n")
    main = session.open(session.root / "main.py", "print(1)\n")
    uri = send(session, CHAT.replace("Why 😀", "Where is net_price"), "There.")
    session.finish()
    [[_, asked]] = session.asked()
    assert "prices.py, line 3:\n```\ndef net_price():\n    return 7\n```" in asked
    assert "print(1)" in asked
    assert f"/prices.py#L3>), [main.py:1](<{main}#L1>)\n\nThere." in session.texts[uri]
    session.open(session.root / ".env", "A=hidden\n")
    session.type(uri, "## User\n\n", "And?")
    session.start("Send", uri)
    session.finish()
    assert session.asked()[1] == ["assistant", "There."]
    assert "hidden" not in str(session.asked())


def test_deleting_the_answers_place_ends_it(session):
    uri = send(session, CHAT, f"One{PAUSE} two")
    wait_for(session, uri, "One")
    session.edit(uri, 0, len(session.texts[uri]), "")
    session.resume()
    session.wait_for_message("its place was deleted")
    assert session.texts[uri] == ""


def test_what_is_offered_where(session):
    uri = session.open(session.root / "a.py", CODE)
    always = ["Explain", "Ask about this", "Document", "Write tests", "Type it"]
    assert titles(session.code_actions(uri, IN_METHOD, IN_METHOD)) == always
    assert titles(session.code_actions(uri, 0, len(CODE), triggerKind=AUTOMATIC)) == always
    resting = {"start": IN_METHOD, "end": IN_METHOD, "triggerKind": AUTOMATIC}
    assert session.code_actions(uri, **resting) == []
    assert titles(session.code_actions(uri, **resting, **PROBLEM)) == ["Fix"]
    [quick] = session.code_actions(uri, 0, len(CODE), only=["quickfix"], **PROBLEM)
    assert session.request("codeAction/resolve", quick) == quick
    assert session.code_actions(uri, 0, len(CODE), only=["source"], **PROBLEM) == []
    assert session.code_actions(session.open(session.root / ".env", "A=bcd"), 0, 5) == []


def test_a_closer_that_is_missed_on_a_blank_line_is_fixed(session):
    uri = session.open(session.root / "a.ts", "f(\n  a,\n\n", "typescript")
    blank = {"line": 2, "character": 0}
    problem = {"range": {"start": blank, "end": blank}, "message": "')' expected."}
    session.will_say("```typescript\nf(\n  a,\n)\n```")
    session.start("Fix", uri, len("f(\n  a,\n"), diagnostics=[problem])
    wait_for(session, uri, ")")
    assert session.texts[uri].split() == ["f(", "a,", ")"]


@pytest.mark.parametrize("editor", ["neovim", "vscode"])
def test_a_fix_is_one_edit_that_follows_its_code(session):
    uri = fix(session, PAUSE + FIXED, CODE.replace("\n", "\r\n"))
    session.type(uri, "import os", "\r\nimport re")
    session.resume()
    wait_for(session, uri, "return 2")
    expected = CODE.replace("os", "os\nimport re").replace("'😀' + 1", "2")
    assert session.texts[uri] == expected.replace("\n", "\r\n")
    # The client applies an edit before it lists the request.
    assert len(session.wait_until(lambda: session.params_of("workspace/applyEdit"))) == 1
    assert "Cannot add an int" in session.asked()[0][1]


@pytest.mark.parametrize("rewrite", [send_whole, send_as_range])
def test_a_fix_survives_a_rewrite_that_changes_both_of_its_sides(session, rewrite):
    uri = fix(session, PAUSE + FIXED, CODE + "\n\nA()\n")
    rewritten = CODE.replace("import os", "import re\nimport sys") + "\n\nA().f()\n"
    rewrite(session, uri, rewritten)
    session.resume()
    wait_for(session, uri, "return 2")
    assert session.texts[uri] == rewritten.replace("'😀' + 1", "2")


@pytest.mark.parametrize("shape", ["@cache\n{}", "{} + 2"])
def test_a_fix_that_only_adds_to_one_end_is_made_once(session, shape):
    function = "def f():\n    return 1"
    uri = fix(session, f"```python\n{shape.format(function)}\n```", function + "\n")
    wait_for(session, uri, shape.format(function))
    time.sleep(2 * SECONDS_TO_SETTLE)  # An edit that we had not seen arrive would be sent again.
    assert (session.texts[uri], session.chats) == (shape.format(function) + "\n", [])


@pytest.mark.parametrize(
    ("answer", "facts", "typed_after", "reason"),
    [
        (FIXED, {}, "return", "changed meanwhile"),
        (FIXED, {}, "+ 1", "changed meanwhile"),
        (FIXED, {"finish": "length"}, None, "cut off"),
        (FIXED.replace("(self)", "(self"), {}, None, "syntax errors"),
        (FIXED, {"room": 135}, None, "did not fit"),
    ],
)
def test_an_unsafe_edit_is_shown_as_a_diff(session, answer, facts, typed_after, reason):
    uri = fix(session, PAUSE + answer, **facts)
    if typed_after:
        session.type(uri, typed_after, " ")
        session.code_actions(uri, 0, 0)  # Its reply shows that the server has read the key.
    session.resume()
    [shown] = session.wait_until(lambda: session.chats)
    assert reason in session.texts[shown]
    assert "\n+        return 2\n" in session.texts[shown]
    assert session.params_of("workspace/applyEdit") == []


@pytest.mark.parametrize("editor", ["helix"])
@pytest.mark.parametrize("where", ["file", "diff"])
def test_a_doubted_edit_can_be_kept_anyway(session, where):
    uri = fix(session, FIXED, finish="length")
    session.wait_for_message("choose the code action Keep anyway")
    [diff] = session.wait_until(lambda: session.chats)
    session.type(uri, "import os", "\nimport re")
    assert "Keep anyway" not in titles(session.code_actions(uri, 0, 0))
    place = (diff, 0) if where == "diff" else (uri, session.texts[uri].index("return"))
    expected = session.texts[uri].replace("'😀' + 1", "2")
    session.answers["window/showDocument"] = lambda params: {"success": True}
    session.start("Keep anyway", *place)
    session.wait_until(lambda: session.texts[uri] == expected)
    assert "Keep anyway" not in titles(session.code_actions(*place, place[1]))


def test_a_users_own_action(session):
    uri = session.open(session.root / "a.py", CODE)
    session.will_say("@typed")
    session.start("Type it", uri, IN_METHOD)
    wait_for(session, uri, "    @typed\n    def f")
    assert session.asked() == [["user", "Types for python: def f(self):\n    return '😀' + 1"]]


def test_explain_answers_in_a_new_chat_that_git_ignores(session):
    uri = session.open(session.root / "a.py", CODE)
    session.will_say("It adds.")
    session.start("Explain", uri, IN_METHOD)
    [chat] = session.wait_until(lambda: session.chats)
    wait_for(session, chat, "+ 1\n```\n\n## Assistant\n\nIt adds.")
    assert (session.root / ".lsp-llm" / "chats" / ".gitignore").read_text() == "*\n"


def test_explain_reaches_an_editor_that_does_not_send_us_markdown(session):
    session.answers["window/showDocument"] = lambda params: {"success": True}
    session.answers["workspace/applyEdit"] = lambda params: {"applied": True}
    session.will_say("It adds.")
    session.start("Explain", session.open(session.root / "a.py", CODE), IN_METHOD)
    [params] = session.wait_until(lambda: session.params_of("workspace/applyEdit"))
    assert "It adds." in params["edit"]["documentChanges"][0]["edits"][0]["newText"]
