import pytest

from lsp_llm.engine.protocol import Guess
from lsp_llm.suggest.confidence import confident_text


def cut(*guesses, threshold=0.4):
    return confident_text([Guess(*guess) for guess in guesses], threshold)


@pytest.mark.parametrize(
    ("guesses", "text"),
    [
        ([("items", 0.3)], ""),
        ([("items", 0.5), (".", 1), ("append", 0.99), ("(", 1), ("x", 0.2)], "items.append("),
        ([("len", 0.9), ("(", 0.6)], "len"),
        ([("x", 0.7), (" =", 0.7), (" 1", 0.5)], "x ="),
        ([("get", 0.9), ("_", 0.5)], "get"),
        ([("get", 0.9), ("Name", 0.5)], "get"),
        ([("if a:", 0.9), ("\n   ", 0.99), (" b()", 0.99), ("\n", 0.5)], "if a:\n    b()"),
        ([("(", 0.9), ("name", 0.1)], ""),
        ([("self", 1), (".", 1), ("wid", 0.99), ("th", 0.2)], "self."),
        ([("done", 0.9), ("", 0.9)], "done"),
    ],
)
def test_where_a_suggestion_ends(guesses, text):
    result = cut(*guesses)
    assert (result.text, result.final) == (text, True)


def test_a_word_that_may_go_on_is_not_shown_yet():
    result = cut(("self", 1), (".", 1), ("wid", 1))
    assert (result.text, result.final) == ("self.", False)


def test_without_a_threshold_nothing_is_withheld():
    assert cut(("a", 0.01), (" b", 0.01), ("", 0.01), threshold=0).text == "a b"
    assert cut(("a", 0.01), ("", 0.01), threshold=0).text == "a"
