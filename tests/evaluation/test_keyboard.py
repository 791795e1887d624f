from concurrent.futures import Future

import pytest

from lsp_llm.evaluation.keyboard import Keyboard
from lsp_llm.evaluation.typist import KEY_SECONDS, Filling


class Plugin:
    """Has replied by the time that it is asked."""

    def __init__(self, text):
        self.text = text

    def edit(self, filling):
        pass

    def ask(self):
        (reply := Future()).set_result(None)
        return reply

    def showing(self):
        return self.text


@pytest.mark.parametrize(
    ("first", "later", "wait"), [("", "", 0), ("a", "ab", 0), ("", "ab", KEY_SECONDS)]
)
def test_an_empty_reply_does_not_hide_the_wait_for_a_suggestion(monkeypatch, first, later, wait):
    monkeypatch.setattr("lsp_llm.evaluation.keyboard.time.monotonic", lambda: 0)
    plugin = Plugin(first)
    keyboard = Keyboard(plugin, pass_time=lambda _: setattr(plugin, "text", later))
    assert keyboard.look(Filling("x"), after_pause=False) == later
    assert keyboard.waits == [wait]
