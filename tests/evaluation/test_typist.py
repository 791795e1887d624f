import pytest

from lsp_llm.evaluation.tally import Tally, pooled
from lsp_llm.evaluation.typist import Filling, Habits, retype

CODE = "total = sum(prices)\n    return format_money(total, currency=default_currency)"
TWO_LINES = "width = left + right\n  return width"


def replay(text, answers=None, **habits):
    """Retypes `text` with a suggestion for each typed prefix; gives the tally and the drafts."""
    drafts = []

    def look(filling, after_pause):
        if not after_pause:
            drafts.append(filling)
        return (answers or {}).get(filling.typed, "")

    return retype(text, Habits(**habits), look), drafts


@pytest.mark.parametrize("habit", ["line_at_a_time", "auto_close", "typos"])
def test_silence_saves_nothing(habit):
    tally, drafts = replay(CODE * 3, **{habit: True})
    assert tally == Tally(characters=len(drafts), keys=len(drafts))


def test_indentation_is_free_and_a_line_break_is_a_key():
    tally, drafts = replay("a\n\t  b")
    assert tally == Tally(characters=3, keys=3)
    assert [filling.typed for filling in drafts] == ["", "a", "a\n\t  "]


@pytest.mark.parametrize(
    ("suggestion", "taken", "cost", "right", "finishing"),
    [
        (TWO_LINES, 33, 3, 1, 1),
        (f"{TWO_LINES}\n  ", 33, 3, 1, 1),
        ("width = le", 10, 3, 1, 0),
        ("widt", 4, 3, 1, 0),
        ("wid", 0, 0, 1, 0),
        ("width = left + right\n  pass", 20, 3, 0, 1),
        ("width = left - right", 12, 5, 0, 0),
        (f"{TWO_LINES} * 2", 33, 9, 0, 1),
        ("height = left + right", 0, 0, 0, 0),
    ],
)
def test_the_reader_takes_the_right_part_that_saves_most(suggestion, taken, cost, right, finishing):
    tally, _ = replay(TWO_LINES, {"": suggestion})
    assert (tally.characters_taken, tally.keys) == (taken, 33 - taken + cost)
    assert (tally.shown, tally.right, tally.finishing) == (1, right, finishing)


@pytest.mark.parametrize(
    ("answers", "taken"),
    [
        ({"": TWO_LINES}, 20),
        ({"": "width = left"}, 0),
        ({"width = left + ri": "ght"}, 0),
        ({"width = left + right": "\n  return width"}, 13),
    ],
)
def test_a_line_at_a_time_takes_only_the_whole_rest_of_a_line(answers, taken):
    assert replay(TWO_LINES, answers, line_at_a_time=True)[0].characters_taken == taken


def test_a_suggestion_that_is_typed_through_counts_once_until_it_changes():
    answers = {"": "a+b-x", "a": "+b-x", "a+": "b-x", "a+b": "-xy", "a+b-": "c"}
    tally, _ = replay("a+b-c", answers)
    assert (tally.lengths, tally.right) == ([5, 3, 1], 1)


def test_the_reader_pauses_at_each_line_and_takes_what_stands_after_the_pause():
    pauses = []

    def look(filling, after_pause):
        if after_pause:
            pauses.append(filling.typed)
        line = TWO_LINES[len(filling.typed) :].partition("\n")[0]
        return line if after_pause else line[:5]

    tally = retype(TWO_LINES, Habits(), look)
    assert pauses == ["", "width = left + right\n  "]
    assert (tally.keys, tally.lengths) == (7, [5, 20, 5, 12])


def test_figures_are_pooled_over_characters_and_suggestions():
    total = pooled([Tally(10, 3, [10], 1, 1, 1, 10), Tally(90, 87, [2, 6, 7], 1, 0, 1, 6)])
    figures = (total.saved, total.precision, total.characters_a_time, total.median_length)
    assert (*figures, total.share_finishing) == pytest.approx((0.1, 0.5, 8, 6.5, 0.25))


def test_the_editor_closes_brackets_and_quotes_and_they_are_typed_over():
    _, drafts = replay('f("(");', auto_close=True)
    shown = [f"{filling.typed}|{filling.closers}" for filling in drafts]
    assert shown == ["|", "f|", "f(|)", 'f("|")', 'f("(|")', 'f("("|)', 'f("(")|']


def test_a_line_break_moves_the_closer_to_a_line_of_its_own():
    _, drafts = replay("{\n  a\n};", auto_close=True)
    assert drafts[2] == Filling("{\n  ", "\n}")
    assert drafts[-1] == Filling("{\n  a\n}", "")


def test_a_suggestion_closes_its_own_brackets_before_the_editors():
    _, drafts = replay("f(g(x));", {"f(": "g(x)"}, auto_close=True)
    assert drafts[-2:] == [Filling("f(g(x)", ")"), Filling("f(g(x))", "")]


def test_typos_are_the_same_every_time_and_are_deleted_key_by_key():
    tally, drafts = replay(CODE * 3, typos=True)
    assert tally.characters > replay(CODE * 3)[0].characters
    assert drafts == replay(CODE * 3, typos=True)[1]
    first_wrong = next(i for i, filling in enumerate(drafts) if not CODE.startswith(filling.typed))
    assert drafts[first_wrong - 1] in drafts[first_wrong:]
