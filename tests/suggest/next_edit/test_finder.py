"""Each case is a text, the edits that a user makes in it, and the text that Tab leads to."""

import re
import weakref

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_llm.config.next_edit import NextEditSettings
from lsp_llm.suggest.next_edit.finder import Finder, Situation, best
from lsp_llm.suggest.next_edit.page import REACH
from lsp_llm.suggest.next_edit.spellings import respelled
from lsp_llm.text.delta import Delta
from lsp_llm.text.edit import Edit
from lsp_llm.text.recent import RecentEdits
from lsp_llm.text.snapshot import Snapshot


class Project:
    def __init__(self, files):
        self.files = {name: Snapshot(name, text) for name, text in files.items()}
        self.log, self.finder = RecentEdits(), Finder()

    def files_holding(self, word, limit):
        return [each for each in self.files.values() if word in each.text][:limit]

    def locate(self, snapshot):
        return "", snapshot.uri

    def make(self, name, edit):
        before = self.files[name]
        self.files[name] = Snapshot(name, edit.applied_to(before.text))
        self.log.record(Delta(before, self.files[name], (edit.narrowed(),), edit.new_end))
        self.place = name, edit.new_end

    def take_next(self):
        name, cursor = self.place
        situation = Situation(self.files[name], cursor, self.log.newest(32), self.files)
        search = self.finder.search(situation, self)
        for batches in (search.here(), search.elsewhere()):
            found = [candidate for batch in batches for candidate in batch]
            if chosen := best(search, found, NextEditSettings().confidence):
                it = chosen[0].page.suggestion(chosen[0].edit)
                self.make(it.uri, Edit(it.span.start, it.span.of(self.files[it.uri].text), it.text))
                return True
        return False


def split(text):
    """`«old→new»` is typed by the user, and `⟨old→new⟩` is to be proposed."""
    before, after, typed = "", "", []
    for index, part in enumerate(re.split(r"([«⟨].*?[»⟩])", text, flags=re.DOTALL)):
        old, _, new = part[1:-1].partition("→") if index % 2 else (part, "", part)
        if part.startswith("«"):
            typed.append(Edit(len(before) + sum(len(e.new) - len(e.old) for e in typed), old, new))
        before, after = before + old, after + new
    return before, typed, after


def check(text, name="a.py", others=None):
    for end in ("\n", "\r\n"):
        files = {name: text} | (others or {})
        cases = {name: split(text.replace("\n", end)) for name, text in files.items()}
        project = Project({name: before for name, (before, _, _) in cases.items()})
        for edit in cases[name][1]:
            project.make(name, edit)
        assert not all(project.take_next() for _ in range(20))
        for each, (_, _, after) in cases.items():
            assert project.files[each].text == after, project.files[each].text


def test_searches_leave_no_old_version_of_a_document_to_the_collector(no_collector):
    project, versions = Project({"a.py": "acc = 0\n" + "print(acc)\n" * 8}), weakref.WeakSet()
    project.make("a.py", Edit(0, "acc", "result"))
    while project.take_next():
        versions.add(project.files["a.py"])
    assert "acc" not in project.files["a.py"].text
    assert len(versions) == 1


def test_a_file_is_let_go_some_searches_after_it_was_closed(no_collector):
    project = Project(dict.fromkeys(("a.py", "b.py"), "acc = 0\n" + "print(acc)\n" * 12))
    project.make("a.py", Edit(0, "acc", "result"))
    closed = weakref.ref(project.files["a.py"])
    assert project.take_next()
    del project.files["a.py"]
    project.log.forget("a.py")
    project.make("b.py", Edit(0, "acc", "total"))
    assert project.take_next()
    assert closed()
    while project.take_next():
        pass
    assert not closed()


def test_a_local_rename_stays_in_its_scope():
    check("""
def total(rows):
    «acc→result» = 0
    for row in rows:
        ⟨acc→result⟩ += row.acc
    return ⟨acc→result⟩, lambda acc: acc

def mean(rows):
    acc = 0
    return acc
""")


def test_a_longer_name_is_not_taken_for_a_suffix_that_every_name_needs():
    check("""
def «total→total_cost»(rows):
    return sum(rows)

print(⟨total→total_cost⟩([1]))
""")


def test_a_rename_reaches_uses_above_and_spares_a_shadow():
    check("""
def main():
    return ⟨load→read⟩("load")

def other(load):
    return load()

def «load→read»(path):
    return json.load(path)
""")


def test_a_rename_that_begins_at_a_use_reaches_the_declaration():
    check("""
def total(⟨rows→records⟩):
    print(«rows→records»)
    return sum(⟨rows→records⟩)
""")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.ts", "function f(«n→count»: number) {\n  return ⟨n→count⟩;\n}\nconst g = (n) => n;\n"),
        (
            "a.go",
            "package a\nfunc f() int {\n\t«n→sum» := 1\n\treturn ⟨n→sum⟩\n}\n"
            "func g(n int) { h(n) }\n",
        ),
        ("a.rs", "fn f() -> u8 {\n    let «n→sum» = 1;\n    ⟨n→sum⟩\n}\nfn g(n: u8) { h(n); }\n"),
        ("a.c", "int «f→go»(int n) { return n; }\nint g(void) { return ⟨f→go⟩(1); }\n"),
        (
            "A.java",
            "class A {\n  int «n→size»;\n  int f() { return ⟨n→size⟩ + this.⟨n→size⟩; }\n"
            "  int g(int n) { return n; }\n}\n",
        ),
        ("a.rb", "def f(«n→size»)\n  ⟨n→size⟩ + 1\nend\ndef g(n)\n  n\nend\n"),
        ("a.lua", "local function «f→go»(n)\n  return n\nend\nprint(⟨f→go⟩(1))\n"),
        ("a.kt", "fun «load→read»() = 1\nval x = ⟨load→read⟩()\n"),
    ],
)
def test_renames_in_other_languages(name, text):
    check(text, name)


def test_a_member_is_renamed_in_its_own_class():
    check("""
class Cart:
    def __init__(self):
        self.«items→lines» = []

    def count(self, items):
        return len(self.⟨items→lines⟩) + len(items)

class Shelf:
    def __init__(self):
        self.items = []
""")


def test_a_renamed_parameter_is_followed_at_calls_that_name_it():
    check("""
def cut(text, «limit→most»):
    return text[:⟨limit→most⟩]

cut("a", ⟨limit→most⟩=3)
query(limit=3)
""")


def test_other_spellings_follow():
    check("""
⟨MAX_LEN→MAX_SIZE⟩ = 80

def cut(text, «max_len→max_size»=⟨MAX_LEN→MAX_SIZE⟩):
    return {"⟨maxLen→maxSize⟩": text[:⟨max_len→max_size⟩]}
""")


@pytest.mark.parametrize(
    ("word", "new"),
    [("getMaxLen", "getSizeLimit"), ("_MAX_LEN", "_SIZE_LIMIT"), ("maxlength", None)],
)
def test_respelling(word, new):
    assert respelled(word, "max_len", "size_limit") == new


def test_a_rename_goes_on_in_the_files_that_use_the_name():
    others = {
        "b.py": "from a import ⟨load→read⟩\n\n⟨load→read⟩()\n",
        "c.py": "import a\n\na.⟨load→read⟩()\n",
        "d.py": "def load(): ...\n\nload()\n",
        "e.go": "package e\nvar x = load()\n",
    }
    check("def «load→read»(): ...\n", others=others)


def test_a_rename_goes_on_beyond_the_part_of_a_large_file_that_is_read():
    check("def «load→read»(): ...\n" + "x = 1\n" * (REACH // 2) + "⟨load→read⟩()\n")


def test_a_function_is_renamed_and_given_a_parameter_at_once():
    check("""
def «price→cost»(item«→, tax»):
    return item.base

def bill(item, tax):
    return ⟨price→cost⟩(item⟨→, tax⟩)
""")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", "def f(a«, b→», c): ...\n\nf(1⟨, g(2, 3)→⟩, 4)\nf(1, ⟨b=2, →⟩c=3)\nf(*rows)\n"),
        ("a.py", "def f(«a, b→b, a»): ...\n\nf(⟨1, x.y→x.y, 1⟩)\nf(a=1, b=2)\n"),
        ("a.py", "def f(a«→, b=1»): ...\n\nf(1)\n\ndef g(b):\n    f(1⟨→, b=b⟩)\n"),
        ("a.py", "def f(a«→, b»): ...\n\nf(1«→, True»)\nf(\n    2,⟨→\n    True,⟩\n)\n"),
        ("a.py", "class A:\n    def __init__(self«→, n»): ...\n\nA(⟨→n⟩)\n"),
        ("a.go", "package a\nfunc f(«→ctx C, »n int) {}\nfunc g(ctx C) { f(⟨→ctx, ⟩1) }\n"),
        ("a.rs", "impl A {\n    fn f(&self«, n: u8→») {}\n    fn g(&self) { self.f(⟨1→⟩); }\n}\n"),
        ("a.ts", "function f(a: A«→, b: B») {}\nconst g = (b: B) => f(1⟨→, b⟩);\n"),
    ],
)
def test_calls_follow_a_changed_signature(name, text):
    check(text, name)


@pytest.mark.parametrize(
    "text",
    [
        "one = «a.get(x)→a[x]»\ntwo = ⟨rows.get(key)→rows[key]⟩\nsix = ⟨b.c.get(f(1))→b.c[f(1)]⟩\n",
        "«self.assertEqual(a, 1)→assert a == 1»\n«self.assertEqual(b.c, [2])→assert b.c == [2]»\n"
        "⟨self.assertEqual(f(3, 4), 'x')→assert f(3, 4) == 'x'⟩\n",
        "if «d.has_key(k)→k in d»: ...\nif «e.has_key(1)→1 in e»: ...\n"
        "if ⟨self.rows.has_key(n + 1)→n + 1 in self.rows⟩: ...\n",
        "a = f(1«, debug=True→»)\nb = f(2⟨, debug=True→⟩)\nc = f(3⟨, debug=False→⟩)\n",
        "a = 1\n«print(a)\n→»b = 2\n«print(b, 2)\n→»c = 3\n⟨print(c)\n→⟩",
        "a = open(a«→, 'rb'»)\nb = open(b«→, 'rb'»)\nc = open(c⟨→, 'rb'⟩)\nd = open(d, 'rb')\n",
        "x = Field(«→'x'»)\ny = Field(«→'y'»)\nz = Field(⟨→'z'⟩)\n",
        "def a():\n«→    log('a')\n»    go()\n\ndef b():\n«→    log('b')\n»    go()\n\n"
        "def c():\n⟨→    log('c')\n⟩    go()\n",
    ],
)
def test_a_change_is_repeated_with_what_differs_carried_over(text):
    check(text)


def test_a_new_case_joins_the_lists_of_its_siblings():
    check("""
class Color(Enum):
    RED = 1
    GREEN = 2
«→    BLUE = 3
»
ALL = [Color.RED, Color.GREEN⟨→, Color.BLUE⟩]
NAMES = {
    Color.RED: "red",
    Color.GREEN: "green",⟨→
    Color.BLUE: "blue",⟩
}
DEFAULT = Color.GREEN
""")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.py",
            '__all__ = ["add", "sub"⟨→, "mul"⟩]\n\ndef add(): ...\n\ndef sub(): ...\n«→\n'
            "def mul(): ...\n»",
        ),
        (
            "a.py",
            "class P:\n    def __init__(self, x, y«→, z»):\n        self.x = x\n"
            "        self.y = y\n⟨→        self.z = z\n⟩",
        ),
        (
            "a.go",
            "package a\ntype P struct {\n\tX int\n\tY int\n«→\tZ int\n»}\n"
            "var q = P{X: p.X, Y: p.Y⟨→, Z: p.Z⟩}\n",
        ),
        (
            "a.rs",
            "enum C {\n    Red,\n    Green,\n«→    Blue,\n»}\nfn f(c: C) -> S {\n"
            '    match c {\n        C::Red => "red",\n        C::Green => "green",\n'
            '⟨→        C::Blue => "blue",\n⟩    }\n}\n',
        ),
        (
            "a.ts",
            "enum C {\n  Red,\n  Green,\n«→  Blue,\n»}\nswitch (c) {\n  case C.Red:\n"
            '    return "red";\n  case C.Green:\n    return "green";\n⟨→  case C.Blue:\n'
            '    return "blue";\n⟩}\n',
        ),
    ],
)
def test_other_siblings(name, text):
    check(text, name)


@pytest.mark.parametrize(
    ("name", "text", "others"),
    [
        ("a.py", "import abc\n⟨→import os\n⟩import sys\n\nx = «1→os.getcwd()»\n", {}),
        ("a.py", '"""Doc."""\n⟨→\nfrom pathlib import Path\n⟩\nx = «1→Path()»\n', {}),
        ("a.py", "def f(os):\n    return «1→os.name»\n", {}),
        ("a.py", "⟨→import numpy as np\n\n⟩x = «1→np.pi»\n", {"b.py": "import numpy as np\n"}),
        ("a.py", "from b import f⟨→, go⟩\n\nx = «1→go()»\n", {"b.py": "def go(): ...\n"}),
        (
            "a.ts",
            '⟨→import { go } from "./x/b";\n\n⟩«f→go»();\n',
            {"x/b.ts": "export function go() {}\n"},
        ),
        ("a.go", 'package a\n\nimport (\n\t"fmt"\n⟨→\t"os"\n⟩)\n\nvar x = «1→os.Args»\n', {}),
        ("a.rs", "⟨→use std::rc::Rc;\n\n⟩fn f() { «g→Rc::new»(1); }\n", {}),
    ],
)
def test_a_missing_import_is_added(name, text, others):
    check(text, name, others)


@pytest.mark.parametrize(
    "text",
    [
        "a = f(«1→g(»)\nb = f(1)\n",
        "def «load→»(): ...\nload()\n",
        "a = «1→2»\n\ndef f():\n    return rows[1]\n",
        "a = «True→False»\nb = «False→True»\nc = False\nd = True\n",
        "def f():\n    «→x = 1\n    »return 2\n\ndef g():\n    return 3\n",
    ],
)
def test_silence(text):
    check(text)


PIECES = (
    *("def f(a, b):", "f(a, 1)", "class A:", "import os", "a.get(b)", "max_len", "maxLen", "é"),
    *("\n", "\n", "\r\n", "\r", "    ", " ", " = ", ", ", "(", ")", "[", "{", '"', "'", "\\", "#"),
)
TEXTS = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)


@given(
    st.sampled_from(["a.py", "a.ts", "a.go", "a.kt"]),
    st.lists(TEXTS, max_size=8).map("".join),
    st.lists(st.tuples(st.integers(0, 99), st.integers(0, 9), TEXTS), max_size=5),
)
def test_any_candidate_is_a_change_of_the_text_that_is_there(name, text, edits):
    project = Project({name: text * 2})
    for start, length, new in edits:
        text = project.files[name].text
        start %= len(text) + 1
        project.make(name, Edit(start, text[start : start + length], new))
        situation = Situation(project.files[name], start, project.log.newest(32), project.files)
        for batch in project.finder.search(situation, project).here():
            for each in batch:
                assert each.page.text.startswith(each.edit.old, each.edit.start)
                assert each.edit.old != each.edit.new
