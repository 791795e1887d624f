"""What an edit's prompt learns from the other server, and what follows when it brings errors."""

import pytest

from tests.e2e.test_relay import Editor
from tests.support.git import git
from tests.support.scripted_chat import Session

PRICES = "RATE = 3\n\n\ndef total(items, tax):\n    return sum(items) + tax\n"
TILL = "import prices\n\n\ndef pay(items):\n    return prices.total(items)\n\n\nprint(pay([]))\n"
CALL = "prices.total(items)"
REPAIRED = "```python\ndef pay(items):\n    return prices.total(items, 0)\n```"
BROKEN = "```python\ndef pay(items):\n    return prices.total(items, rate)\n```"


class Checked(Session):
    range_of, report, relay = Editor.range_of, Editor.report, Editor.relay

    def fix(self, answer):
        self.will_say(answer, n_ctx=4096)
        place = self.range_of(self.uri, CALL)
        problem = {"range": place, "message": "Expected 2 arguments"}
        self.start("Fix", self.uri, TILL.index(CALL), diagnostics=[problem])
        self.wait_until(lambda: self.texts[self.uri] != TILL)
        return self.asked()[0][1]


@pytest.fixture
def checked(tmp_path, tmp_path_factory):
    (tmp_path / "prices.py").write_text(PRICES)
    script = tmp_path_factory.mktemp("script") / "script.json"
    with Checked(tmp_path, script=script, declares={"relay": True}) as session:
        session.other, session.answers["lsp-llm/relay"] = {}, session.relay
        session.uri = session.open(tmp_path / "till.py", TILL)
        session.report(session.uri, (CALL, "Expected 2 arguments"))
        yield session


def defined_in(path, line, column):
    place = {"line": line, "character": column}
    end = place | {"character": column + len("total")}
    found = [{"uri": path.as_uri(), "range": {"start": place, "end": end}}]
    return lambda params: found if params["position"] == {"line": 4, "character": 18} else []


def test_fix_is_given_the_callee_that_the_other_server_names(checked, tmp_path):
    (tmp_path / "other.py").write_text("def total(a, b):\n    return a - b\n")
    checked.other["definition"] = defined_in(tmp_path / "other.py", 0, 4)
    prompt = checked.fix(REPAIRED)
    assert "def total(a, b):\n    return a - b" in prompt
    assert "tax" not in prompt


def test_without_an_answer_fix_is_given_the_definition_of_that_name(checked):
    checked.will_say("", n_ctx=4096)
    checked.command("lsp-llm.mentions", {"query": "total"})  # It waits for the index.
    prompt = checked.fix(REPAIRED)
    assert "def total(items, tax):\n    return sum(items) + tax" in prompt
    assert "RATE" not in prompt


def test_a_definition_in_an_excluded_file_is_not_given(checked, tmp_path):
    git(tmp_path, "init")
    (tmp_path / ".lsp-llm.toml").write_text('[context]\nexclude = ["prices.py"]\n')
    checked.other["definition"] = defined_in(tmp_path / "prices.py", 3, 4)
    prompt = checked.fix(REPAIRED)
    assert CALL in prompt
    assert "tax" not in prompt


def test_a_kept_edit_that_brings_an_error_can_be_undone_and_later_typing_stays(checked):
    def undo(_):
        checked.edit(checked.uri, 0, 0, "# Mine\n")
        return {"title": "Undo"}

    checked.answers["window/showMessageRequest"] = undo
    checked.fix(BROKEN)
    checked.report(checked.uri, ("rate", '"rate" is not defined'))
    checked.wait_until(lambda: checked.texts[checked.uri] == "# Mine\n" + TILL)
    [question] = checked.params_of("window/showMessageRequest")
    assert question["message"] == (
        'lsp-llm: The edit brought a new error. till.py:5: "rate" is not defined'
    )


def test_a_kept_edit_that_brings_an_error_can_be_fixed(checked):
    def fix(_):
        checked.will_say(REPAIRED, n_ctx=4096)
        return {"title": "Fix"}

    checked.answers["window/showMessageRequest"] = fix
    checked.fix(BROKEN)
    checked.report(checked.uri, ("rate", '"rate" is not defined'))
    checked.wait_until(lambda: "total(items, 0)" in checked.texts[checked.uri])
    assert '"rate" is not defined' in checked.asked()[0][1]


def test_an_error_that_was_there_before_is_not_blamed_on_the_edit(checked):
    checked.answers["window/showMessageRequest"] = lambda _: None
    checked.report(checked.uri, (CALL, "Expected 2 arguments"), ("print", "Old"))
    checked.fix(BROKEN)
    checked.report(checked.uri, ("print", "Old"), ("rate", "New"))
    [question] = checked.wait_until(lambda: checked.params_of("window/showMessageRequest"))
    assert question["message"].endswith("a new error. till.py:5: New")
