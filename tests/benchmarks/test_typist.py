import pytest

from benchmarks.typist import Draft, Habits, Tally, retype

CODE = "total = sum(prices)\n    return format_money(total, currency=default_currency)"


def replay(text, answers=None, **habits):
    """Retypes `text` with a suggestion for each typed prefix; gives the tally and the drafts."""
    drafts = []

    def suggest(draft):
        drafts.append(draft)
        return (answers or {}).get(draft.typed, "")

    return retype(text, Habits(**habits), suggest), drafts


@pytest.mark.parametrize("habit", ["word_by_word", "auto_close", "typos"])
def test_silence_saves_nothing(habit):
    tally, drafts = replay(CODE * 3, **{habit: True})
    assert tally.keys == tally.characters == len(drafts)
    assert tally.shown == tally.taken == 0


def test_indentation_is_free_and_a_line_break_is_a_key():
    tally, drafts = replay("a\n\t  b")
    assert tally == Tally(characters=3, keys=3)
    assert [draft.typed for draft in drafts] == ["", "a", "a\n\t  "]


@pytest.mark.parametrize(
    ("suggestion", "keys", "shown", "taken"),
    [
        ("ab cd\n  e", 1, 1, 1),
        ("ab cd\n", 2, 1, 1),
        ("ab", 6, 1, 1),
        ("a", 7, 1, 0),
        ("ab cx", 7, 1, 0),
        ("ab cd\n  e and beyond", 7, 1, 0),
        ("  ", 7, 0, 0),
    ],
)
def test_only_a_wholly_right_suggestion_is_taken(suggestion, keys, shown, taken):
    assert replay("ab cd\n  e", {"": suggestion})[0] == Tally(7, keys, shown, taken)


def test_a_right_first_word_is_taken_word_by_word():
    answers = {"": "total = 0", "total": " + 1"}
    assert replay("total = 1", answers, word_by_word=True)[0] == Tally(9, 5, shown=2, taken=1)


def test_the_editor_closes_brackets_and_quotes_and_they_are_typed_over():
    _, drafts = replay('f("(");', auto_close=True)
    shown = [f"{draft.typed}|{draft.closers}" for draft in drafts]
    assert shown == ["|", "f|", "f(|)", 'f("|")', 'f("(|")', 'f("("|)', 'f("(")|']


def test_a_line_break_moves_the_closer_to_a_line_of_its_own():
    _, drafts = replay("{\n  a\n};", auto_close=True)
    assert drafts[2] == Draft("{\n  ", "\n}")
    assert drafts[-1] == Draft("{\n  a\n}", "")


def test_a_suggestion_closes_its_own_brackets_before_the_editors():
    _, drafts = replay("f(g(x));", {"f(": "g(x)"}, auto_close=True)
    assert drafts[-2:] == [Draft("f(g(x)", ")"), Draft("f(g(x))", "")]


def test_typos_are_the_same_every_time_and_are_deleted_key_by_key():
    tally, drafts = replay(CODE * 3, typos=True)
    assert tally.characters > replay(CODE * 3)[0].characters
    assert drafts == replay(CODE * 3, typos=True)[1]
    first_wrong = next(i for i, draft in enumerate(drafts) if not CODE.startswith(draft.typed))
    assert drafts[first_wrong - 1] in drafts[first_wrong:]
