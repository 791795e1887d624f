"""Where an answer lands, in each shape that models give it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lsp_llm.errors import UserError
from tests.edit.support import changed, outcome, proposal

SAVE = """\
«def save(order):
    check(order)
    order.total = price(order)
    db.write(order)
    notify(order.owner)
    return order.id»
"""
SAVE_JS = """\
«function save(order) {
  check(order);
  order.total = price(order);
  db.write(order);
  return order.id;
}»
"""
CART = """\
import os


class Cart(Base):
    rate = 2

    def size(self):
        return len(self.prices)

«    def add(self, price):
        self.prices.append(price)»

    def clear(self):
        self.prices = []


def add(a, b):
    return a + b
"""
ADD = "def add(self, price):\n    self.prices.append(price)\n    return self"
ADDED = changed(CART, "append(price)\n", "append(price)\n        return self\n")


@pytest.mark.parametrize(
    ("name", "case", "answer"),
    [
        (
            "a.js",
            "class A extends B {\n  g() {}\n\n«  f() {\n    return old;\n  }»\n\n  h() {}\n}\n",
            "class A {\n  f() {\n    return fresh;\n  }\n}",
        ),
        (
            "A.java",
            "class A {\n  int n;\n\n«  int f() {\n    return old;\n  }»\n\n  void h() {}\n}\n",
            "public class A {\n    // ...\n    int f() {\n        return fresh;\n    }\n}",
        ),
        (
            "a.rs",
            "struct A;\n\nimpl A {\n    fn g() {}\n\n«    fn f() {\n        old\n    }»\n}\n",
            "impl A {\n    fn f() {\n        fresh\n    }\n}",
        ),
        (
            "a.rb",
            "class A\n  def g\n  end\n\n«  def f\n    puts old\n  end»\nend\n",
            "class A\n  def f\n    puts fresh\n  end\nend",
        ),
        (
            "a.php",
            "<?php\nclass A {\n  function g() {}\n«  function f() {\n    return old;\n  }»\n}\n",
            "class A {\n  function f() {\n    return fresh;\n  }\n}",
        ),
        (
            "a.kt",
            "class A {\n  fun g() {\n    h()\n  }\n\n«  fun f() {\n    print(old)\n  }»\n}\n",
            "class A {\n  fun f() {\n    print(fresh)\n  }\n}",
        ),
        (
            "a.cs",
            "namespace N\n{\n  class A\n  {\n    void G() {}\n"
            "«    int F()\n    {\n      return old;\n    }»\n  }\n}\n",
            "class A\n{\n  int F()\n  {\n    return fresh;\n  }\n}",
        ),
        (
            "a.yml",
            "jobs:\n  test:\n    os: mac\n  build:\n    id: 1\n«    name: old\n    os: linux»\n",
            "jobs:\n  build:\n    name: fresh\n    os: linux",
        ),
    ],
)
def test_a_method_inside_its_class_replaces_that_method(name, case, answer):
    assert outcome(name, case, answer) == changed(case, "old", "fresh")


def test_the_whole_file_changes_only_the_selection():
    assert outcome("a.py", CART, ADDED) == ADDED
    assert outcome("a.py", CART, ADDED.replace("\n\n\n", "\n\n").replace("import os", "")) == ADDED
    found = proposal("a.py", CART, ADDED.replace("a + b", "a - b"))
    assert (found.file.result, "outside the selection" in found.objection) == (ADDED, True)


def test_a_new_definition_goes_beside_the_others_of_its_kind():
    method, function = "def total(self):\n    return 1", "def clean(price):\n    return 1"
    expected = ADDED.replace(
        "    def clear", "    def total(self):\n        return 1\n\n    def clear"
    )
    assert outcome("a.py", CART, f"{ADD}\n\n{method}") == expected
    expected = ADDED.replace("class Cart", f"{function}\n\n\nclass Cart")
    assert outcome("a.py", CART, f"{function}\n\n\n{ADD}") == expected


def test_a_definition_that_the_answer_lacks_stays_unless_nothing_else_changes():
    case = CART.replace("«", "").replace("»", "").replace("class", "«class").replace("[]", "[]»")
    assert outcome("a.py", case, ADD) == ADDED
    text = changed(case, "", "")
    without = text.replace("    def size(self):\n        return len(self.prices)\n\n", "")
    found = proposal("a.py", case, without[without.index("class") : without.index("\n\ndef add")])
    assert (found.file.result, "drops the code" in found.objection) == (without, True)


def test_definitions_can_be_renamed_and_reordered():
    one, two = "def one(a):\n    return a.first", "def two(b):\n    return b.second"
    case = f"«{one}\n\n\n{two}»\n\n\none(1)\n"
    assert outcome("a.py", case, f"{two}\n\n\n{one}") == f"{two}\n\n\n{one}\n\n\none(1)\n"
    renamed = one.replace("one", "head")
    assert outcome("a.py", case, f"{renamed}\n\n\n{two}", "head") == changed(case, one, renamed)
    assert outcome("a.py", case, f"{renamed}\n\n\n{two}") == "it replaces `one` with `head`"


@pytest.mark.parametrize(
    ("name", "head", "code", "imported", "expected"),
    [
        (
            "a.py",
            "from a import b\n",
            "def f():\n    old",
            "from a import b, c",
            "from a import b, c\n",
        ),
        ("a.py", '"""Doc."""\n', "def f():\n    old", "import c", '"""Doc."""\n\nimport c\n'),
        (
            "a.go",
            'package a\n\nimport (\n\t"os"\n)\n',
            "func f() {\n\told()\n}",
            'import (\n\t"fmt"\n\t"os"\n)',
            'package a\n\nimport (\n\t"fmt"\n\t"os"\n)\n',
        ),
        (
            "a.js",
            'const a = require("a");\n',
            "function f() {\n  old();\n}",
            'const b = require("b");',
            'const a = require("a");\nconst b = require("b");\n',
        ),
        (
            "a.c",
            "#include <a.h>\n",
            "int f() {\n  old();\n}",
            "#include <a.h>\n#include <b.h>",
            "#include <a.h>\n#include <b.h>\n",
        ),
        ("a.php", "<?php\n", "function f() {\n  old();\n}", "use A\\B;", "<?php\n\nuse A\\B;\n"),
        ("a.kt", "package a\n", "fun f() {\n  old()\n}", "import b.C", "package a\n\nimport b.C\n"),
        ("a.rb", "require 'a'\n", "def f\n  old\nend", "require 'b'", "require 'a'\nrequire 'b'\n"),
    ],
)
def test_an_import_goes_to_the_imports(name, head, code, imported, expected):
    new = code.replace("old", "older")
    assert outcome(name, f"{head}\n«{code}»\n", f"{imported}\n\n{new}") == f"{expected}\n{new}\n"


@pytest.mark.parametrize(
    "answer",
    [
        "sum(rows)",
        "x = f(sum(rows), 2)  # c",
        "def g(rows):\n    x = f(sum(rows), 2)  # c\n    h(x)",
    ],
)
def test_part_of_a_line_does_not_take_its_line_with_it(answer):
    case = "def g(rows):\n    x = f(«total», 2)  # c\n    h(x)\n"
    assert outcome("a.py", case, answer) == changed(case, "total", "sum(rows)")


def test_a_statement_that_is_selected_without_its_semicolon_gets_no_second():
    assert outcome("a.js", "«let a = old»;\n", "let a = fresh;") == "let a = fresh;\n"


@pytest.mark.parametrize(
    "instruction", ["add a shortcut", "add a dropdown", "don't remove anything", "remove it all"]
)
def test_no_wording_lets_code_be_dropped(instruction):
    guard = "def save(order):\n    if order.saved:\n        return order.id"
    kept = changed(SAVE, "def save(order):", guard)
    assert proposal("a.py", SAVE, guard, instruction).file.result == kept
    assert outcome("a.py", SAVE, f"{guard}\n    check(order)", instruction) == kept
    for name, case, answer in [
        ("a.py", SAVE, f"{guard}\n    return order.id"),
        ("a.py", SAVE, changed(SAVE, "    db.write(order)\n", "")),
        ("a.js", SAVE_JS, "function save(order) {\n  if (order.saved) return;\n}"),
        ("a.html", "«<ul>\n  <li>Tea</li>\n  <li>Milk</li>\n</ul>»", "<select>\n</select>"),
    ]:
        found = proposal(name, case, answer, instruction)
        assert found.objection
        assert found.file.edits


def test_an_answer_that_stops_early_leaves_the_rest():
    answer = "function save(order) {\n  check(order, true);\n  order.total = price(order);"
    assert outcome("a.js", SAVE_JS, answer) == changed(SAVE_JS, "(order);", "(order, true);")


@pytest.mark.parametrize(
    "placeholder",
    ["...", "# ...", "# … остальное без изменений", "# Rest bleibt gleich", "// 以下同じ", "[...]"],
)
def test_a_placeholder_in_any_language_keeps_the_lines_that_it_stands_for(placeholder):
    answer = f"def save(order):\n    {placeholder}\n    db.write(order, 1)\n    {placeholder}"
    assert outcome("a.py", SAVE, answer) == changed(SAVE, "write(order)", "write(order, 1)")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "n = 0\n    for r in rows:\n        n += r\n    return n",
            "# Adds up.\n    return sum(rows)",
        ),
        ("out = []\n    for r in rows:\n        out.append(g(r))", "out = [g(r) for r in rows]"),
        ("x = g(rows)\n    return x", "return g(rows)"),
        (
            "a(rows)\n    b(rows)",
            "try:\n        a(rows)\n        b(rows)\n    except E:\n        pass",
        ),
        ("a(rows)\n    b(rows)", "a(rows)\n    # Wait for it...\n    b(rows)"),
    ],
)
def test_an_ordinary_rewrite_is_taken_as_it_is(old, new):
    assert outcome("a.py", f"«def f(rows):\n    {old}»\n", f"def f(rows):\n    {new}") == (
        f"def f(rows):\n    {new}\n"
    )


@pytest.mark.parametrize(
    "answer",
    [
        "a.py\n<<<<<<< SEARCH\n    db.write(order)\n=======\n    db.save(order)\n>>>>>>> REPLACE",
        "<<<<<<< SEARCH\ndb.write\n=======\ndb.save\n>>>>>>> REPLACE",
        "<<<<<<< ORIGINAL\ndb.write(order)\n=======\ndb.save(order)\n>>>>>>> UPDATED",
        "@@ -4 +4 @@\n-    db.write(order)\n+    db.save(order)",
        "# File: src/a.py\norder.total = price(order)\ndb.save(order)",
        "**a.py**\norder.total = price(order)\ndb.save(order)",
    ],
)
def test_patches_and_file_names_are_not_code(answer):
    assert outcome("a.py", SAVE, answer) == changed(SAVE, "db.write", "db.save")


def test_a_patch_that_fits_twice_or_nowhere_is_doubted():
    step = "<<<<<<< SEARCH\n{}\n=======\n    db.write(order, 1)\n>>>>>>> REPLACE"
    assert "unclear" in outcome("a.py", "«f()\ng()\nf()»", step.format("f()").replace("    ", ""))
    assert "not there" in outcome("a.py", SAVE, step.format("    db.put(order)"))


def test_a_list_is_no_diff():
    assert outcome("a.yml", "«- a\n- b»\n", "- a\n- b\n- c") == "- a\n- b\n- c\n"
    assert outcome("a.md", "«a\nb»\n", "- a\n- b") == "- a\n- b\n"


@pytest.mark.parametrize(
    ("old", "garbled"),
    [
        ('"Grüße, señor"', '"Grusse, senor"'),
        ('"it’s — fine…"', '"it\'s - fine..."'),
        ('"caf\u00e9"', '"caf\\u00e9"'),
        ('"a\\tb\\n"', '"a\\\\tb\\\\n"'),
        ('"C:\\\\dir"', '"C:\\dir"'),
        ("1  # größer", "1  # grosser"),
        ("snake_case", "snake\\_case"),
    ],
)
def test_what_the_request_did_not_concern_keeps_its_spelling(old, garbled):
    case = f"«def f(a):\n    return {old}»\n"
    expected = changed(case, "(a)", "(a: int)")
    assert outcome("a.py", case, f"def f(a: int):\n    return {garbled}") == expected


def test_a_spelling_changes_if_that_is_all_or_is_asked_for():
    case = '«def f(a):\n    return "café"»\n'
    assert outcome("a.py", case, 'def f(a):\n    return "cafe"') == changed(case, "é", "e")
    both = 'def f(b):\n    return "cafe"'
    assert outcome("a.py", case, both, "Say cafe, and call it b") == f"{both}\n"


def test_an_answer_gets_the_files_step_of_indentation():
    case = "class A {\n«  f() {\n    if (a) {\n      g();\n    }\n  }»\n}\n"
    answer = "f() {\n    if (a) {\n        g(1);\n    }\n}"
    assert outcome("a.js", case, answer) == changed(case, "g()", "g(1)")


def test_tabs_can_give_way_to_spaces_in_a_method():
    case, answer = "class A {\n«\tf() {\n\t\tg();\n\t}»\n}\n", "f() {\n    g();\n}"
    assert outcome("a.js", case, answer) == changed(case, "", "").expandtabs(4)


def test_a_local_import_is_changed_where_it_is():
    case = "def f():\n    from a import «old»\n"
    assert outcome("a.py", case, "older") == changed(case, "old", "older")


def test_line_ends_and_a_byte_order_mark_stay_as_they_are():
    def as_saved(text):
        return "\ufeff" + text.replace("\n", "\r\n").replace("rate = 2\r", "rate = 2").rstrip()

    expected = ADDED.replace("import os", "import os\nimport re")
    assert outcome("a.py", as_saved(CART), f"import re\n\n{ADD}") == as_saved(expected)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (ADD, ADDED),
        ("class Cart:\n    " + ADD.replace("\n", "\n    "), ADDED),
        ("self.prices.append(price)\nreturn self", ADDED),
        (ADDED, ADDED),
        ("import re", changed(CART, "os\n", "os\nimport re\n")),
        (
            "def count(self):\n    return 0",
            changed(CART, "(price)\n", "(price)\n\n    def count(self):\n        return 0\n"),
        ),
        ("print(os)", changed(CART, "(price)\n", "(price)\n        print(os)\n")),
    ],
)
def test_code_from_a_chat_finds_its_place_without_a_selection(answer, expected):
    case = changed(CART, "append(price)", "append(pri«»ce)")
    assert outcome("a.py", case, answer, action="apply") == expected


def test_an_edit_in_a_large_file_is_like_any_other():
    rest = "def other():\n    return 1\n\n\n" * 8000
    case, expected = (
        each.replace("class Cart", f"{rest}class Cart") + rest for each in (CART, ADDED)
    )
    assert outcome("a.py", case, f"import re\n\n{ADD}") == expected.replace(
        "os\n", "os\nimport re\n", 1
    )


LINES = st.sampled_from(
    [
        *("class A:", "class A {", "def f(a):", "    def g(self):", "f(a) {", "        return a"),
        *("    x = 1", "\tb()", "}", "", "  ", "# c", "// ...", "...", "import os", '"""', "é😀"),
        *("<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE", "-    x = 1", "+y", "@@", "a.py", "@d"),
        'password = "hunter2xyz"',
    ]
)


@settings(max_examples=400)
@given(
    st.lists(LINES, max_size=9).map("\n".join),
    st.lists(LINES, max_size=7).map("\n".join),
    st.lists(st.floats(0, 1), min_size=2, max_size=2).map(sorted),
    st.sampled_from(["a.py", "a.js", "a.yml"]),
    st.sampled_from([{}, {"action": "apply"}, {"diagnostic": "'x' is bad"}]),
)
def test_any_answer_gives_a_proposal_or_a_clear_error(text, answer, ends, name, facts):
    start, end = (int(each * len(text)) for each in ends)
    try:
        found = proposal(name, f"{text[:start]}«{text[start:end]}»{text[end:]}", answer, **facts)
    except UserError:
        return
    assert text[: found.span.start] + found.text + text[found.span.end :] == found.file.result
