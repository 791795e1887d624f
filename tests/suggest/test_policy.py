"""What is shown of a model's guesses. A guess is a text, or a text and its probability."""

import random

import pytest

from lsp_llm.config.settings import CompletionSettings
from lsp_llm.engine.protocol import Guess
from lsp_llm.learning.acceptance import AcceptanceModel
from lsp_llm.suggest.cleanup.surroundings import surroundings_at
from lsp_llm.suggest.inline.hypothesis import Hypothesis
from lsp_llm.suggest.policy.choice import Moment
from lsp_llm.suggest.policy.display import DisplayPolicy
from lsp_llm.text.snapshot import Snapshot

DOUBT = 0.01


def hypothesis(document, guesses, file="a.py", acceptance=None, lacks=lambda *_: False, **settings):
    place = surroundings_at(
        Snapshot(f"file:///{file}", document.replace("$0", "")), document.index("$0")
    )
    result = Hypothesis(
        DisplayPolicy(place, CompletionSettings(**settings), acceptance or AcceptanceModel(), lacks)
    )
    for guess in guesses:
        if not result.is_complete:
            result.add(Guess(guess, 1.0) if isinstance(guess, str) else Guess(*guess))
    return result


def shown(document, guesses, moment=Moment.TYPING, **options):
    decision = hypothesis(document, guesses, **options).decision(moment)
    return decision.text if decision else ""


@pytest.mark.parametrize(
    ("file", "document", "guesses", "text"),
    [
        ("a.py", "x = $0", ["total_price", "(rows", ")\n", ("print", DOUBT)], "total_price(rows)"),
        ("a.py", "x = $0", [("total_price", DOUBT), "(rows", ")\n"], ""),
        # No crumbs: no lone keyword, no operator and no half of a name.
        ("a.py", "def f():\n    $0", ["return", (" rows", DOUBT), "\n"], ""),
        ("a.py", "$0", ["while", " not", (" ready", DOUBT), ":\n"], ""),
        ("a.py", "x = width$0", [" *", (" height", DOUBT), "\n"], ""),
        ("a.py", "x = $0", ["shipping_costs", " +", (" tax", DOUBT), "\n"], "shipping_costs"),
        ("a.py", "x = $0", ["self.registered", ("_users", DOUBT), "\n"], ""),
        ("a.py", "x = $0", ["self.registered"], ""),
        ("a.kt", "$0", ["private", " suspend", " fun", (" load", DOUBT), "()"], ""),
        # Nothing is left open.
        ("a.py", "x = $0", ["rows.append", "(first", ",", (" b", DOUBT), ")"], "rows.append"),
        ("a.py", "x = $0", ["long_prefix", ' + "', "Dear", (" Sir", DOUBT), '"'], "long_prefix"),
        ("a.ts", "function f(): $0", ["Promise<Row[]>", " {\n", ("  a", DOUBT)], "Promise<Row[]>"),
        ("a.ts", "function f(): Row$0", ["[]", " {\n", ("  a", DOUBT), "\n}"], ""),
        (
            "a.go",
            "func f() {\n\t$0\n}",
            ["if err != nil", " {\n", ("\t\tx", DOUBT)],
            "if err != nil",
        ),
        (
            "a.go",
            "func f() {\n\t$0\n}",
            ["if err != nil", " {\n", "\t\treturn err", "\n", "\t}\n", ("\tx", DOUBT)],
            "if err != nil {\n\t\treturn err\n\t}",
        ),
        ("a.ts", "if (a) {\n  b();$0\n}\n", ["\n} else if (isReady)", " {\n", ("  c", DOUBT)], ""),
        ("a.html", "<p>$0</p>", ["Read the guide ", "<b>", ("now", DOUBT)], "Read the guide"),
        # In a comment, any word can be the last.
        ("a.py", "# $0", ["Returns the", " total", (" of", DOUBT), "\n"], "Returns the total"),
        # What cannot be right is held back.
        ("a.py", "x = 1\n$0\ny = 2\n", ["total = = rows", "\n"], ""),
        ("a.rs", "fn f() {\n    $0\n}\n", ["let let total = 1;", "\n"], ""),
    ],
)
def test_while_typing(file, document, guesses, text):
    assert shown(document, guesses, file=file) == text


@pytest.mark.parametrize("moment", [Moment.TYPING, Moment.PAUSE])
@pytest.mark.parametrize(
    ("document", "guesses", "text"),
    [
        # Where something is missing, it is as in a hole.
        ("f($0, b)", [("first_row", 0.6), (".x", DOUBT), ","], "first_row"),
        ("x = $0 + 1", [("first_row", 0.6), (".x", DOUBT), ""], "first_row"),
        ("x = a.$0(b)", [("first_row", 0.6), ""], "first_row"),
        ('f("$0", b)', [("first_row", 0.6), '"'], "first_row"),
        ("f(g(a$0));", [(", first_row", 0.6), ")"], ", first_row"),
        ("x = a$0  # Why.", [(".first_row", 0.6), "\n"], ".first_row"),
        ("f($0, b)", [("first_row", 0.2), ","], ""),
        # Where the line is whole, the model must be sure, also that the line goes on as it does.
        ("f(a$0, b)", [".first_row", ", b)", "\n"], ".first_row"),
        ("f($0b)", ["first_row", ", ", ""], "first_row, "),
        ("f(a$0, b)", [(".first_row", 0.6), ""], ""),
        ("f(a$0, b)", [".first_row", ("", 0.3)], ""),
        ("f(a$0, b)", [".first_row", ", c)", "\n"], ""),
        ("x = a$0 + b", [".first_row", "\n"], ""),
        ("x = round($0a * b", ["first_row", ") * ", ("c", DOUBT), "\n"], ""),
        # The word that is being typed may be finished.
        ("f(fi$0, b)", ["rst_row", (".x", DOUBT)], "rst_row"),
        ("f(fi$0b)", ["rst_row", (".x", DOUBT)], ""),
    ],
)
def test_amid_text(document, guesses, text, moment):
    assert shown(document, guesses, moment) == text


@pytest.mark.parametrize(
    ("document", "guesses", "text"),
    [
        ("if n$0", ["ot", " self", (".ready", DOUBT), ":\n"], ""),
        ("def f():\n    ret$0", ["urn", " config", (".ready", DOUBT), "\n"], ""),
        ("if n$0", ["ot", " self", ".ready", (" and", DOUBT)], "ot self.ready"),
        ("reg$0", ["istry", (".add", DOUBT)], "istry"),
    ],
)
def test_no_scraps(document, guesses, text):
    assert shown(document, guesses) == text


HEADER = "for item in items:"


@pytest.mark.parametrize(
    ("document", "guesses", "text"),
    [
        ("$0\nz()\n", [HEADER, "\n", ("    a()", 0.1), "\n", ("b()", 0.1), "\n"], "{}\n    a()"),
        ("$0\nz()\n", ["a()\n", HEADER, "\n", ("    b()", 0.1), "\n"], "a()"),
        ("$0", ["a()\n", HEADER, "  # All.", "\n", "    # Each.", ""], "a()"),
        ("$0\n    z()\n", ["a()\n", HEADER, ""], "a()\n{}"),
        ("$0", ["a()\n", "# As follows:", ""], "a()\n# As follows:"),
    ],
)
def test_a_request_does_not_end_on_a_header_without_its_body(document, guesses, text):
    read = hypothesis(document, [])
    for guess in guesses:
        if not read.is_enough_for_request:
            read.add(Guess(guess, 1.0) if isinstance(guess, str) else Guess(*guess))
    assert read.on_request() == text.format(HEADER)


LINE = ["total_price", ("(rows", 0.2), ")\n", ("print", 0.5), "(x)\n"]


def test_a_pause_goes_on_to_the_end_of_the_line_and_no_further():
    assert shown("x = $0", LINE) == "total_price"
    assert shown("x = $0", LINE, Moment.PAUSE) == "total_price(rows)"


def test_a_higher_confidence_is_never_louder():
    for moment in Moment:
        lengths = [len(shown("x = $0", LINE, moment, confidence=n / 10)) for n in range(11)]
        assert lengths == sorted(lengths, reverse=True)
        assert lengths[0] > lengths[-1] == 0


@pytest.mark.parametrize(
    ("document", "text"),
    [
        ("def f():\n    $0\n", "first()\n    second()\n\n    third()"),
        ("def f():\n    a()\n    # Both.\n    $0\n    z()\n", "first()\n    second()"),
    ],
)
def test_a_block_is_a_whole_body_or_the_paragraph_under_a_comment(document, text):
    guesses = [("first()", 0.3), "\n", ("    second()", 0.1), "\n\n", ("    third()", 0.1), ""]
    assert shown(document, guesses, Moment.BLOCK) == text


def test_a_request_amid_code_goes_on_only_while_the_further_lines_are_likely():
    guesses = [("a()", 0.01), "\n", ("b()", 0.9), "\n", ("c()", 0.1), "\n", ""]
    assert hypothesis("$0\nz()\n", guesses).on_request() == "a()\nb()"
    assert hypothesis("$0", guesses).on_request() == "a()\nb()\nc()"


@pytest.mark.parametrize(
    ("file", "document", "receiver"),
    [
        ("a.py", "def f(item: Item):\n    x = $0", "item"),
        ("a.py", "class Item:\n    def f(self):\n        x = $0", "self"),
        ("a.ts", "const item = new Item();\nlet x = $0", "item"),
        ("a.go", "package a\nfunc (item *Item) F() {\n\tx := $0\n}", "item"),
        ("A.java", "class A { void f(Item item) {\n  x = $0\n} }", "item"),
    ],
)
def test_a_member_that_the_type_lacks_is_held_back(file, document, receiver):
    def lacks(kind, member):
        return (kind, member) == ("Item", "invented")

    def with_member(name):
        return shown(document, [f"{receiver}.{name}", "\n"], file=file, lacks=lacks)

    assert with_member("quantity") == f"{receiver}.quantity"
    assert with_member("invented") == ""


def test_without_prose_no_comment_is_suggested():
    guesses = ["total_price(rows)", "  # The total.", "\n"]
    assert shown("x = $0", guesses, prose=False) == "total_price(rows)"
    assert shown("$0", ["# The total of all rows.", "\n"], prose=False) == ""


def test_a_user_who_ignores_comments_sees_few_there_and_all_in_code_until_they_change_their_mind():
    acceptance, chance = AcceptanceModel(), random.Random(0)

    def see(marker, *, takes, learns=True):
        above = f"step_{chance.randrange(10**6)}()\n"
        guesses = [("order_total(all_rows)", chance.uniform(0.4, 0.95)), "\n"]
        decision = hypothesis(f"{above}{marker} $0", guesses, acceptance=acceptance).decision(
            Moment.TYPING
        )
        if decision and learns:
            acceptance.learn(decision.predicted, taken=takes)
        return bool(decision)

    def share(marker):
        chance.seed(marker)
        return sum(see(marker, takes=False, learns=False) for _ in range(200)) / 200

    comments, code = share("#"), share("x =")
    assert min(comments, code) > 0.8
    for _ in range(200):
        see("#", takes=False)
        see("x =", takes=True)
    assert share("#") <= comments / 5
    assert share("x =") >= code
    for _ in range(200):
        see("#", takes=True)
    assert share("#") >= comments
