import random
from functools import reduce

import pytest

from lsp_llm.evaluation.places import keys_by_hand, places
from lsp_llm.evaluation.proposed_edit import ProposedEdit, is_right
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Span


@pytest.mark.parametrize(
    ("old", "new", "found", "keys"),
    [
        ("x = load(a, b)\n", "x = read(a, b)\n", [("load", "read")], 9),
        ("x = total / n\n", "x = round(total / n)\n", [("", "round("), ("", ")")], 15),
        ("f(a, b)\n", "f(c, d)\n", [("a, b", "c, d")], 9),
        ("if a:\n    b\n", "if a:\n    b\n    c\n", [("", "\n    c")], 6),
        ("call(a)\n", "call(b)\nlog(c)\n", [("a)", "b)\nlog(c)")], 14),
        ("a\ngone()\nb\n", "a\nb\n", [("gone()\n", "")], 5),
        ("    return x\n", "    raise Error()\n", [("return x", "raise Error()")], 18),
        ("pass\n", "pass  # a long explanation\n", [("", "  # a long explanation")], 26),
        ("a\nrun()\n", "a\ntry:\n    run()\n", [("", "\ntry:"), ("", "    ")], 10),
        ("größe = '😀'", "breite = '😀'", [("größe", "breite")], 11),
    ],
)
def test_a_change_is_made_as_a_person_would(old, new, found, keys):
    assert [(each.old, each.new) for each in places(old, new)] == found
    assert keys_by_hand(old, places(old, new)) == keys


def test_the_places_always_make_the_new_text():
    chance, words = random.Random(0), ["\n", "\n", "\n    ", "total", "(", ")", " ", "x", "é", "\t"]
    for _ in range(1000):
        old = chance.choices(words, k=chance.randrange(30))
        new = [
            each
            for word in old
            for each in chance.choice([[word]] * 6 + [[], [word, *chance.choices(words)]])
        ]
        old, new = "".join(old), "".join(new)
        assert reduce(lambda text, e: e.applied_to(text), places(old, new)[::-1], old) == new


@pytest.mark.parametrize(
    ("edit", "right"),
    [(Edit(2, "a", "b"), True), (Edit(2, "a", "c"), False), (Edit(0, "f", "g"), False)],
)
def test_a_proposal_is_right_if_it_is_on_a_shortest_way(edit, right):
    assert is_right("f(a, a)\n", edit, "f(b, b)\n") == right


def test_a_placeholder_is_found_in_the_new_text():
    def span(start, end):
        return {"start": {"line": 1, "character": start}, "end": {"line": 1, "character": end}}

    item = {"range": span(5, 5), "text": ", size", "selection": span(7, 11)}
    proposed = ProposedEdit.parse(item, "a.py", "\nf('😀')\n", "utf-32")
    assert proposed == ("a.py", Edit(6, "", ", size"), Span(2, 6))
