"""Answers that once damaged a file, through the real server. « and » select; $0 is the cursor."""

import json
from pathlib import Path

import pytest

CASES = json.loads((Path(__file__).parents[1] / "cases" / "actions.json").read_text("utf-8"))
TITLES = {
    "fix": "Fix",
    "rewrite": "Rewrite as the comment says",
    "document": "Document",
    "tests": "Write tests",
}
# The cases allow a refusal of these too, but the product can do better.
REFUSALS = {
    "a-question": "nothing usable",
    "drops-a-comment-and-fixes-nothing": "drops the comment",
    "looping-rewrite": "repeats itself",
    "has-a-docstring": "documented already",
    "json-has-no-comments": "no comments in json",
}


@pytest.fixture
def session(shared_session):
    return shared_session


def open_file(session, name, text):
    session.received.clear()
    return session.open(session.root / name, text, "")


def span(session, uri, start, end):
    return {"start": session.at(uri, start)["position"], "end": session.at(uri, end)["position"]}


def settle(session):
    session.wait_until(lambda: session.params_of("workspace/applyEdit"))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_case(session, case, line_end):
    marked = case["document"].replace("$0", "«»").replace("\n", line_end)
    text = marked.replace("«", "").replace("»", "")
    start, end = marked.index("«"), marked.index("»") - 1
    uri = open_file(session, f"{case['name']}-{len(line_end)}/{case['file']}", text)
    problem = {"range": span(session, uri, start, end), "message": case["diagnostic"]}
    session.will_say(case["answer"])
    diagnostics = [problem] if case["diagnostic"] else []
    session.start(TITLES[case["action"]], uri, start, end, diagnostics=diagnostics)
    if case["accept"]:
        settle(session)
        assert session.texts[uri] in [each.replace("\n", line_end) for each in case["accept"]]
        return
    if case["action"] == "tests":
        beside = uri.removesuffix(".go") + "_test.go"
        session.wait_until(lambda: beside in session.chats)
        assert session.texts[beside] == case["answer"].removeprefix("```go\n").removesuffix("```")
    else:
        session.wait_for_message(REFUSALS[case["name"]])
    assert session.texts[uri] == text


def test_an_instruction_arrives_as_the_smallest_edits_in_one_step(session):
    uri = open_file(session, "twice.py", "def f(a):\n    # Both.\n    return a, 2\n")
    session.will_say("```python\ndef f(b):\n    # Both.\n    return b, 2\n```")
    where = {"uri": uri, "range": span(session, uri, 0, 0)}
    session.command(
        "lsp-llm.action", {"action": "rewrite", "instruction": "Call {path} b", **where}
    )
    settle(session)
    assert "as follows: Call {path} b\n" in session.asked()[0][1]
    [params] = session.params_of("workspace/applyEdit")
    assert [edit["newText"] for edit in params["edit"]["documentChanges"][0]["edits"]] == ["b", "b"]
    assert session.texts[uri] == "def f(b):\n    # Both.\n    return b, 2\n"


def test_fix_works_on_the_function_that_has_the_diagnostic(session):
    text = "def one():\n    return 1\n\n\ndef two():\n    return tw\n"
    uri = open_file(session, "both.py", text)
    problem = {"range": span(session, uri, len(text) - 3, len(text) - 1), "message": "No tw"}
    session.will_say("```python\ndef two():\n    return 2\n```")
    session.start("Fix", uri, 0, len(text), diagnostics=[problem])
    settle(session)
    assert "one" not in session.asked()[0][1]
    assert session.texts[uri] == text.replace("n tw", "n 2")


def test_tests_join_the_file_that_the_project_has_for_them(session):
    old = "from calc import sub\n\n\ndef test_sub():\n    assert sub(1, 1) == 0\n"
    (session.root / "tests").mkdir()
    (path := session.root / "tests" / "test_calc.py").write_text(old)
    uri = open_file(session, "calc.py", "def add(a, b):\n    return a + b\n")
    new = "def test_add():\n    assert add(1, 1) == 2\n"
    session.will_say(f"```python\n{new}```")
    session.start("Write tests", uri)
    session.wait_until(lambda: session.params_of("workspace/applyEdit"))
    assert "def test_sub" in session.asked()[0][1]
    assert session.texts[path.as_uri()] == f"{old.replace('sub', 'sub, add', 1)}\n\n{new}"
    assert path.read_text() == old
