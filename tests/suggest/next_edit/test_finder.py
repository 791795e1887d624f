"""Each case is a text, the edits that a user makes in it, and the text that Tab leads to."""

import re
import weakref

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.next_edit.in_process import Project
from lsp_llm.suggest.next_edit.page import REACH
from lsp_llm.suggest.next_edit.spellings import respelled
from lsp_llm.text.edit import Edit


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


def test_a_rename_that_begins_at_uses_reaches_the_declaration_from_the_second_on():
    check("def total(rows):\n    print(«rows→records»)\n    return sum(rows)\n")
    check("""
def total(⟨rows→records⟩):
    print(«rows→records»)
    print(len(«rows→records»))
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
    return {"maxLen": text[:⟨max_len→max_size⟩]}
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
        ("a.py", "class A:\n    def __init__(self«→, n»): ...\n\nA(⟨→None⟩)\n"),
        ("a.go", "package a\nfunc f(«→ctx C, »n int) {}\nfunc g(ctx C) { f(⟨→ctx, ⟩1) }\n"),
        ("a.rs", "impl A {\n    fn f(&self«, n: u8→») {}\n    fn g(&self) { self.f(⟨1→⟩); }\n}\n"),
        ("a.ts", "function f(a: A«→, b: B») {}\nconst g = (b: B) => f(1⟨→, b⟩);\n"),
    ],
)
def test_calls_follow_a_changed_signature(name, text):
    check(text, name)


def test_overrides_follow_a_changed_method_and_keep_their_annotations():
    check("""
class Base:
    def send(self, data«→, retries»): ...

class Other:
    def send(self, data): ...

class Child(Base):
    def send(self, data: bytes⟨→, retries⟩):
        super().send(data⟨→, retries⟩)
""")


@pytest.mark.parametrize(
    ("added", "base", "passed"), [(", n", "⟨→, n⟩", "⟨→, n⟩"), (", n=1", "", "")]
)
def test_a_base_follows_its_override_only_if_they_no_longer_agree(added, base, passed):
    check(f"""
class Base:
    def send(self, data{base}): ...

class Child(Base):
    def send(self, data«→{added}»):
        super().send(data{passed})
""")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.ts",
            "interface Shape { ⟨area→size⟩(): number }\ninterface Land { area(): number }\n"
            "class Box implements Shape { «area→size»() { return 1 } }\n"
            "class Disc implements Shape { ⟨area→size⟩() { return 2 } }\n",
        ),
        (
            "a.py",
            "class Shape:\n    @abstractmethod\n    def ⟨area→size⟩(self): ...\n\n"
            "class Box(Shape):\n    def «area→size»(self): ...\n",
        ),
        (
            "a.ts",
            "interface Shape { grow(by: number⟨→, n: number⟩): void }\n"
            "class Box implements Shape { grow(by: number«→, n: number») {} }\n",
        ),
        (
            "a.ts",
            "function f(a: string⟨→, n: number⟩): void\nfunction f(a: any«→, n: number») {}\n",
        ),
    ],
)
def test_what_declares_a_function_follows_its_implementation(name, text):
    check(text, name)


def test_a_renamed_override_still_calls_its_base():
    check("""
class Child(Base):
    def «send→post»(self):
        super().send()
        self.⟨send→post⟩()
""")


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


def test_a_constant_below_the_imports_is_not_their_sibling():
    text = "import os\nimport sys\n«→LIMIT = 3\n»"
    check(text, others={"b.py": "import os\nimport sys\n"})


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


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.js", "function f(«a→b») {\n  return { ⟨a→a: b⟩, c: ⟨a→b⟩ };\n}\n"),
        ("a.js", "function f() {\n  if (x) { var «a→b» = 1; }\n  return ⟨a→b⟩;\n}\n"),
        ("a.js", "function f(a) {\n  if (x) { let «a→b» = 1; g(⟨a→b⟩); }\n  return a;\n}\n"),
        ("a.go", "package a\nfunc f(n int) {\n\tif «n→m» := g(n); ⟨n→m⟩ > 0 {\n\t}\n\th(n)\n}\n"),
        ("a.rs", "fn f(«x→y»: T) {\n    match ⟨x→y⟩ {\n        Some(x) => g(x),\n    }\n}\n"),
        ("a.py", "«n→count» = 0\n\ndef f():\n    global ⟨n→count⟩\n    ⟨n→count⟩ = 1\n"),
        ("a.py", "«n→size» = 0\n\ndef f(n=⟨n→size⟩):\n    return [n for n in n]\n"),
        ("a.py", '__all__ = ["⟨A→Bag⟩"]\n\nclass «A→Bag»: ...\n\ndef f(a: "⟨A→Bag⟩"): g("A")\n'),
        ("a.py", "def f(«a→b»):\n    g(⟨a→b⟩)\n    return lambda b: a + b\n"),
        (
            "A.java",
            "class A {\n  void f(int «n→m») { g(⟨n→m⟩); }\n  void g() { int n; h(n); }\n}\n",
        ),
    ],
)
def test_a_rename_follows_the_languages_scopes(name, text):
    check(text, name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.py",
            "class A:\n    def «go→run»(self): ...\n\nclass B(A):\n    def ⟨go→run⟩(self): ...\n\n"
            "def f(a: A, c):\n    b = B()\n    return a.⟨go→run⟩(), b.⟨go→run⟩(), c.go()\n",
        ),
        (
            "a.py",
            "class A:\n    «n→size»: int\n\nclass B:\n    def __init__(self, a: A):\n"
            "        self.a = a\n        print(self.a.⟨n→size⟩, A(⟨n→size⟩=1), dict(n=1))\n",
        ),
        (
            "a.ts",
            "class A {\n  «go→run»() {}\n}\nconst a = new A();\na.⟨go→run⟩();\nother.go();\n",
        ),
        (
            "a.go",
            "package a\ntype P struct{ «X→Left» int }\nfunc (p *P) f(q Q) P {\n"
            "\treturn P{⟨X→Left⟩: p.⟨X→Left⟩ + q.X}\n}\n",
        ),
        (
            "a.rs",
            "struct P { «x→left»: u8 }\nimpl P {\n    fn f(&self, x: u8) -> P {\n"
            "        g(self.⟨x→left⟩);\n        P { ⟨x→left: x⟩ }\n    }\n}\n",
        ),
    ],
)
def test_a_member_is_renamed_where_the_code_says_its_class(name, text):
    check(text, name)


@pytest.mark.parametrize(
    ("name", "text", "others"),
    [
        (
            "shop/cart.py",
            "def «load→read»(): ...\n",
            {
                "shop/__init__.py": "from .cart import ⟨load→read⟩\n",
                "shop/a.py": "from . import cart\nfrom .cart import ⟨load→read⟩ as get\n\n"
                "cart.⟨load→read⟩(), get(), json.load()\n",
                "b.py": "from shop import ⟨load→read⟩\n\n⟨load→read⟩()\n",
                "c.py": "from json import load\n\nload()\n",
            },
        ),
        (
            "lib/cart.ts",
            "export function «load→read»() {}\n",
            {
                "lib/index.ts": 'export { ⟨load→read⟩ } from "./cart.js";\n',
                "a.ts": 'import { ⟨load→read⟩ } from "./lib";\n⟨load→read⟩();\n',
                "b.js": 'const cart = require("./lib/cart");\ncart.⟨load→read⟩();\n',
                "c.ts": 'import { load } from "js-yaml";\nload();\n',
            },
        ),
        (
            "src/cart.rs",
            "pub fn «load→read»() {}\n",
            {"src/a.rs": "use crate::cart::{⟨load→read⟩, x};\nfn f() { ⟨load→read⟩(); }\n"},
        ),
        (
            "p/a.go",
            "package p\nfunc «load→read»() {}\n",
            {
                "p/b.go": "package p\nvar x = ⟨load→read⟩()\n",
                "q/b.go": "package q\nvar x = load()\n",
            },
        ),
        (
            "a.c",
            "int «load→read»(void) { return 1; }\n",
            {"a.h": "int ⟨load→read⟩(void);\n", "b.c": "int f(void) { return ⟨load→read⟩(); }\n"},
        ),
    ],
)
def test_a_rename_follows_imports(name, text, others):
    check(text, name, others)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", "def f(a«→, n: int»): ...\n\nf(1⟨→, 0⟩)\n"),
        ("a.ts", 'function f(a: A«→, s: string») {}\nf(1⟨→, ""⟩);\n'),
        (
            "a.py",
            "def f(«→tax»): ...\n\nclass A:\n    tax = 1\n\n    def g(self):\n"
            "        f(⟨→self.tax⟩)\n",
        ),
        (
            "a.py",
            "def f(«→tax»): ...\n\ndef g(rate):\n    f(«→rate»)\n    f(⟨→rate⟩)\n\nf(⟨→None⟩)\n",
        ),
    ],
)
def test_a_new_argument_exists_at_its_call_or_is_a_placeholder(name, text):
    check(text, name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.py",
            "«→async »def f(): ...\n\n⟨→async ⟩def g():\n    return ⟨f()→(await f())⟩.x\n\n"
            "async def h():\n    ⟨→await ⟩g()\n    await f()\n\nrun(h())\n",
        ),
        (
            "a.ts",
            "«→async »function f() {}\nconst g = ⟨→async ⟩() => {\n  ⟨→await ⟩f();\n};\n"
            "f().then(h);\n",
        ),
        ("a.rs", "«→async »fn f() {}\npub ⟨→async ⟩fn g() {\n    f()⟨→.await⟩;\n}\n"),
    ],
)
def test_callers_await_what_became_async(name, text):
    check(text, name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", "x = f(«→round(»a + b⟨→)⟩, 2)\n"),
        ("a.js", "g(«→[»a⟨→]⟩);\n"),
        ("a.py", "x = «(→[»1, 2⟨)→]⟩\n"),
        ("a.py", "x = «'→\"»a b⟨'→\"⟩\n"),
        ("a.js", "const x = ⟨'→`⟩a b«'→`»;\n"),
        ("a.html", "<«div→main» id=a>\n  <div></div>\n</⟨div→main⟩>\n"),
        ("a.tsx", "const a = <p>«→<b>»{name}⟨→</b>⟩</p>;\n"),
        ("a.html", "<p>\n«→  <b>\n»⟨  <i>x</i>\n→    <i>x</i>\n  </b>\n⟩</p>\n"),
        ("a.py", "def f():\n«→    if a:\n»⟨→    ⟩    go()\n    stop()\n"),
        ("a.py", "«→try:\n»⟨go()\n→    go()\nexcept Exception:\n    raise\n⟩stop()\n"),
        ("a.js", "function f() {\n«→  if (a) {\n»⟨  go();\n→    go();\n  }\n⟩  stop();\n}\n"),
        ("a.py", "if «→len(»rows⟨→)⟩ > 2: ...\n"),
        ("a.py", "x = «→bool(»rows > 2⟨→)⟩\n"),
        ("a.js", "const t = «→Math.round(»Math.min(a, b)⟨→)⟩;\n"),
        ("a.py", "x = «'→f\"»a b⟨'→\"⟩\n"),
        ("a.py", "x = f⟨'→\"⟩a b«'→\"»\n"),
        ("a.py", 'x = «"→"""»a b⟨"→"""⟩\n'),
        ("a.py", "x = d«[→.get(»k⟨]→)⟩\n"),
        ("a.py", "x = d«.get(→[»k⟨)→]⟩\n"),
        ("a.py", "x = f(«→a, »k)\n"),
        ("a.html", "<«div→my-card»>x</⟨div→my-card⟩>\n"),
        ("a.html", "<div«→ id=a»>x</div>\n"),
        ("a.html", "<p>\n«→  <br>\n»  <i>x</i>\n</p>\n"),
        ("a.tsx", "x = <⟨b→A.B⟩><i /></«b→A.B»>;\n"),
        ("a.tsx", "x = <p>\n«→  <A on={() => 1}>\n»⟨  <i />\n→    <i />\n  </A>\n⟩</p>;\n"),
        ("a.py", "«→if a:  # Why.\n»⟨→    ⟩go()\n"),
        ("a.js", "«→later(() => {\n»⟨go();\n→    go();\n});\n⟩"),
        ("a.js", "«→it('a', () => {\n»it('b', go);\n"),
        ("a.js", "«→function f() {\n»go();\n"),
        ("a.rb", "«→rows.each do |row|\n»⟨go\n→    go\nend\n⟩"),
        ("a.rb", "«→begin\n»⟨go\n→    go\nrescue StandardError\n    raise\nend\n⟩"),
        ("a.sh", "«→if true; then\n»⟨go\n→    go\nfi\n⟩"),
    ],
)
def test_what_is_opened_or_changed_gets_its_other_end(name, text):
    check(text, name)


@pytest.mark.parametrize(
    ("name", "text", "others"),
    [
        (
            "a.ts",
            "import {f} from './f.js'\n⟨→import {go} from './x/b.js'\n⟩«f→go»(f)\n",
            {"x/b.ts": "export function go() {}\n"},
        ),
        (
            "p/a.py",
            "from .a import f\n⟨→from .b import go\n⟩\nf(«1→go()»)\n",
            {"p/b.py": "def go(): ...\n"},
        ),
        ("a.py", "from os import ⟨getcwd, →⟩sep\n\nprint(«getcwd(), →»sep)\n", {}),
        ("a.go", 'package a\n\nimport (\n\t"fmt"\n⟨\t"os"\n→⟩)\n\nvar x = «os.Args→1»\n', {}),
    ],
)
def test_imports_are_kept_in_the_projects_style(name, text, others):
    check(text, name, others)


def test_a_proposal_that_was_undone_does_not_return():
    project = Project({"a.py": "acc = 0\nprint(acc)\n"})
    project.make("a.py", Edit(0, "acc", "total"))
    assert project.take_next()
    project.make("a.py", Edit(16, "total", "acc"))
    assert project.files["a.py"].text == "total = 0\nprint(acc)\n"
    assert project.propose() == []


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
        for each in project.propose(confidence=0):
            assert each.snapshot.text.startswith(each.edit.old, each.edit.start)
            assert each.edit.old != each.edit.new
