from concurrent.futures import Future

import pytest

from lsp_llm.evaluation.ghost_text import GhostText
from lsp_llm.evaluation.holes import Hole
from lsp_llm.evaluation.typist import Filling

CURSOR = {"line": 1, "character": 2}


class Script:
    """A connection whose replies the test gives, when it likes."""

    def __init__(self):
        self.handlers, self.sent, self.replies = {}, [], []

    def notify(self, method, params):
        self.sent.append((method, params))

    def send(self, method, params):
        self.notify(method, params)
        self.replies.append(Future())
        return self.replies[-1]

    def answer(self, text):
        command = {"title": "Accept", "command": "lsp-llm.accepted", "arguments": [{"id": 7}]}
        item = {"insertText": text, "range": {"start": CURSOR}, "command": command}
        self.replies[-1].set_result([item])


@pytest.fixture
def script():
    return Script()


@pytest.fixture
def plugin(script, tmp_path):
    plugin = GhostText(script, tmp_path)
    plugin.visit(Hole("a.py", "python", "def f():\n  ", "return 1", "\n"))
    plugin.ask()
    return plugin


def test_a_suggestion_stands_until_the_longer_one_arrives(script, plugin, tmp_path):
    script.answer("return")
    for version in (0, 1):
        document = {"uri": (tmp_path / "a.py").as_uri(), "version": version}
        script.handlers["lsp-llm/suggestionReady"]({"textDocument": document, "position": CURSOR})
    assert (len(script.replies), plugin.showing()) == (2, "return")
    script.answer("return 1")
    assert plugin.showing() == "return 1"


def test_a_reply_that_comes_after_the_next_key_is_lost(script, plugin):
    plugin.edit(Filling("r"))
    script.answer("return 1")
    assert plugin.showing() == ""


@pytest.mark.parametrize(("typed", "reported"), [("return 1", 1), ("return", 0)])
def test_taking_all_of_a_suggestion_runs_its_command(script, plugin, typed, reported):
    script.answer("return 1")
    plugin.edit(Filling(typed))
    commands = [params for method, params in script.sent if method == "workspace/executeCommand"]
    assert commands == [{"command": "lsp-llm.accepted", "arguments": [{"id": 7}]}] * reported
