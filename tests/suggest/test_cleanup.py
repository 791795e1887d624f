import argparse
import json
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_llm.suggest.cleanup import clean_up
from lsp_llm.suggest.cleanup.surroundings import surroundings_at
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import with_line_ends

CASES = [
    case
    for name in ("cleanup", "syntax")
    for case in json.loads((Path(__file__).parents[1] / f"cases/{name}.json").read_text("utf-8"))
]


def clean(document, raw, file="a.py", max_lines=16, finished=False):
    before, after = document.split("$0")
    snapshot = Snapshot(f"file:///{file}", before + after)
    place = surroundings_at(snapshot, len(before))
    cleaned = clean_up(raw, place, max_lines=max_lines, finished=finished)
    return replace(cleaned, text=with_line_ends(cleaned.text, snapshot.text))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_reported_fault(case):
    text = clean(case["document"], case["model"], case["file"], finished=True).text
    if text:
        assert case["document"].replace("$0", text) in case["accept"]
    else:
        assert case["may_be_silent"]


@pytest.mark.parametrize(
    ("file", "document", "raw"),
    [
        ("a.py", "$0", "foo(a,"),
        ("a.py", "x$0", " = self."),
        ("a.py", "def f():$0\n", "\n    return"),
        ("a.py", "print($0)", "len(rows"),
        ("a.py", "print(len($0)", "rows)"),
        ("a.py", "print(a, $0\nprint(b)\n", "b)"),
        ("a.py", 'x = "a$0\ny = "b"\n', 'bc"'),
        ("a.py", "    $0\n    self.x = 1\n", "self."),
        ("a.py", "    $0\n    @property\n    def b(self):\n", "@property\n    def a(self):"),
        ("a.py", "def f(n):\n    $0\n    return n\n", "if n:\n        return n"),
        ("a.py", "if $0:\n", "rows[1:"),
        ("a.py", "f($0b)", "a, "),
        ("a.py", "list[$0]", "list[int]"),
        ("a.py", 'def f():\n    """$0\n\ndef g():\n    """Other."""\n', 'One."""'),
        ("a.py", 'def f():\n    """Use:\n    $0\n    """\n', "```\n    f()\n    ```"),
        ("a.ts", "function f() {\n  if (a) {\n    $0\n}\n", "b();\n  }"),
        ("a.ts", "if (a) {\n  b();$0\n}\n", "\n} else {\n  c();"),
        ("a.ts", "  /**\n   * A $0\n", "flag.\n   */\n  on: boolean"),
        ("a.py", "def f():\n    pass\nif a:\n  $0", "  b()"),
        ("a.py", "f(a.strip$0)", "()"),
        ("a.ts", "s.split($0)", "/[)]/"),
        ("a.ts", "let f: Array<$0>", "() => Set<T>"),
        ("a.rs", "fn f($0) {}", "a: &'a str, b: (u8, u8)"),
    ],
)
def test_good_text_is_left_alone(file, document, raw):
    cleaned = clean(document, raw, file)
    assert (cleaned.text, cleaned.complete) == (raw, False)


@pytest.mark.parametrize(
    ("file", "document", "raw", "text", "complete"),
    [
        ("a.py", "print($0)", "len(rows))", "len(rows)", True),
        ("a.py", "f(\n    a,\n    $0\n)\n", "b,\n)", "b,", True),
        ("a.py", 'f"{$0}"', 'name}"', "name", True),
        ("a.py", '"""$0"""', 'Hello."""', "Hello.", True),
        ("a.py", "# it's\nf('$0')", "a')", "a", True),
        ("a.py", "if $0:\n", "ready:", "ready", False),
        ("a.py", "area = $0 * height", "width *", "width", False),
        ("a.py", "area = $0 * height", "width * height + 1", "width", True),
        ("a.py", "total = $0", "total = sum(x)", "sum(x)", False),
        ("a.py", "total = $0", " 1", "1", False),
        ("a.py", "def f():\n    $0", "    return 1", "return 1", False),
        ("a.py", "def f():$0", "\n    pass\n\n\ndef g():", "\n    pass", True),
        ("a.py", "start()\n$0", "start()\n", "", True),
        ("a.py", "$0", "a()\nb()\na()\nb()\n", "a()\nb()", True),
        ("a.py", "x = $0", "ab + " * 40, "ab +", True),
        ("a.py", "x = $0", "1<|endof", "1", False),
        ("a.py", "x = $0", "1<｜end▁of▁sentence｜>", "1", True),
        ("a.py", "def f():\n    $0", "```py\nif a:\n    b()\n```", "if a:\n        b()", True),
        ("a.py", "def f():\n    $0", "if a:\n\t\tb()", "if a:\n        b()", False),
        ("a.go", "func f() {\n\t$0\n}", "if a {\n        b()", "if a {\n\t\tb()", False),
        ("a.ts", "let a: Array<$0>", "string> = []", "string", True),
        ("a.ts", "log(`$0`)", "hi ${a}`)", "hi ${a}", True),
        (
            "a.ts",
            "try {\n  $0\n}\n",
            "a;\n} catch (e) {\n  b;\n}\n",
            "a;\n} catch (e) {\n  b;",
            True,
        ),
        ("a.c", "/* $0 */", "note */", "note", True),
        ("a.lua", "do\n  $0\nend\n", "go()\nend\n", "go()", True),
        ("a.md", "```sh\n$0\n```\n", "make\n```\nThen", "make", True),
    ],
)
def test_fault_is_removed(file, document, raw, text, complete):
    cleaned = clean(document, raw, file)
    assert (cleaned.text, cleaned.complete) == (text, complete)


@pytest.mark.parametrize(
    ("file", "document", "raw", "text"),
    [
        # A bracket in a character, a regular expression or a raw string.
        ("a.c", "f($0);", "')', x);", "')', x"),
        ("a.cpp", "void g() { f($0); }", 'R"(a)\\)", x); }', 'R"(a)\\)", x'),
        ("a.java", "class A { int a = f($0); }", "'(', x); }", "'(', x"),
        ("a.go", "var a = f($0)", "')', x)", "')', x"),
        ("a.rs", "fn g() { f($0); }", 'r#"a")"#, b\')\'); }', 'r#"a")"#, b\')\''),
        ("a.rb", "f($0)", "/\\)/, %w[a )], x)", "/\\)/, %w[a )], x"),
        ("a.lua", "f($0)", "[[a)]], x)", "[[a)]], x"),
        ("a.py", "f($0)", 'r"\\)", x)', 'r"\\)", x'),
        ("a.kt", "f($0)", "')', x)", "')', x"),
        ("a.scm", "(f $0)", "#\\) x)", "#\\) x"),
        ("a.hs", "y = f ($0)", "x' + 1)", "x' + 1"),
        ("a.sh", "a=$(case $x in $0 esac)", "b) c;; esac)", "b) c;;"),
        # Quotes inside interpolation.
        ("a.py", 'f"{$0}"', "row['a}']}\"", "row['a}']"),
        ("a.ts", "log(`${$0}`)", "f(`a`)}`)", "f(`a`)"),
        ("a.cs", 'var a = $"{$0}";', 'f("a")}";', 'f("a")'),
        ("a.php", '<?php echo "a $0";', '{$b["c"]} d";', '{$b["c"]} d'),
        ("a.kt", 'val a = "${$0}"', 'f("a")}"', 'f("a")'),
        ("a.ex", 'a = "#{$0}"', 'f("a")}"', 'f("a")'),
        # Text that runs over lines keeps its margin and its tabs.
        ("a.rb", "def f\n  $0\nend\n", "<<~A\n\tb\nA\nend", "<<~A\n\tb\nA"),
        ("a.go", "func f() {\n\t$0\n}", "a := `\n    b\n`\n}", "a := `\n    b\n`"),
        ("a.py", "def f():\n    $0", 'a = """\n\tb\n"""', 'a = """\n\tb\n"""'),
        ("a.pl", "sub f {\n  $0\n}\n", "print <<A;\nb\nA\n}", "print <<A;\nb\nA"),
        # Tags, and the ends of comments and formulas.
        ("a.tsx", "let a = <b>$0</b>;", "<b>c</b></b>;", "<b>c</b>"),
        ("a.xml", "<b>$0</b>", "<b>c</b></b>", "<b>c</b>"),
        ("a.vue", "<template><b>$0</b></template>", "<b>c</b></b>", "<b>c</b>"),
        ("a.html", "<ul>\n  $0\n</ul>\n", "<li>a<br></li>\n</ul>", "<li>a<br></li>"),
        ("a.html", "<!-- $0 -->", "note --> <p>", "note"),
        ("a.xml", "<!-- $0 -->", "note --> <p>", "note"),
        ("a.html", "<script>f($0)</script>", "')')</script>", "')'"),
        ("a.ml", "(* $0 *)", "note *) let", "note"),
        ("a.txt", 'He said "$0"', 'yes" and left', "yes"),
        ("a.py", 'f("a$0)', 'b")', 'b"'),
        ("a.py", "x = $0", "<think>Still at it", ""),
        ("a.py", "x = $0", "1</s>", "1"),
        # A cut for any reason leaves nothing open.
        ("a.go", "run($0)", "func() {\n\tgo1()\n})", "func() {\n\tgo1()\n}"),
        ("a.js", "f($0, 1)", "(a) => {\n  b\n}, 1)", "(a) =>"),
        ("a.js", "  $0", "if (a) {" + "".join(f"\n    b{n}" for n in range(20)), None),
    ],
)
def test_each_kind_of_fault_in_other_languages(file, document, raw, text):
    closed = "if (a) {" + "".join(f"\n    b{n}" for n in range(14)) + "\n  }"
    assert clean(document, raw, file, finished=True).text == (closed if text is None else text)


RUST = "fn q() -> String {\n    $0\n}\n"
MEMBER = "class A {\n  void f() {\n    $0\n  }\n}\n"


@pytest.mark.parametrize(
    ("file", "document", "raw"),
    [
        ("a.rs", RUST, 'let a = br##"\nSELECT "a"\n"##;'),
        ("a.rs", RUST, 'r"\nSELECT 1\n".into()'),
        ("a.cpp", "void f() {\n  $0\n}\n", 'auto a = R"sql(\nSELECT 1\n)sql";'),
        ("a.cs", MEMBER, 'var a = @"\nSELECT 1\n";'),
        ("a.cs", MEMBER, 'var a = $@"\nSELECT 1\n";'),
        ("a.java", MEMBER, 'String a = """\nSELECT 1\n""";'),
        ("a.lua", "function f()\n  $0\nend\n", "return [==[\nSELECT 1\n]==]"),
        ("a.pl", "sub f {\n  $0\n}\n", "print <<A;\nSELECT 1\nA"),
        ("a.pl", "sub f {\n  $0\n}\n", 'print <<"A";\nSELECT 1\nA'),
    ],
)
def test_a_string_of_several_lines_is_not_cut_while_it_is_written(file, document, raw):
    assert not any(clean(document, raw[:end], file).complete for end in range(len(raw)))
    assert clean(document, raw, file, finished=True).text == raw


@pytest.mark.parametrize(
    ("file", "document", "raw", "text"),
    [
        # A stray space goes, and one that lines something up stays.
        ("a.py", "def f():\n    a()\n    $0", " if b:\n         c()", "if b:\n        c()"),
        ("a.py", "def f():\n    a()\n    $0", " if b:\n        c()", "if b:\n        c()"),
        ("a.py", "a = 1\n$0", " b = 2", "b = 2"),
        ("a.go", "func f() {\n\ta()\n\t$0\n}", " b()", "b()"),
        ("a.py", "if a:\n    f(b,\n     $0", " c)", " c)"),
        ("a.c", "/*\n$0\n */", " * Note.", " * Note."),
        # A model's tags and marks go, and the document's stay.
        ("a.go", "var a = $0", "<code>\nf(b)\n</code>", "f(b)"),
        ("a.py", "a = $0", "f(b)</COMPLETION>", "f(b)"),
        ("a.py", "a = $0", "<ANSWER>```py\nf(b)\n```</ANSWER>", "f(b)"),
        ("a.html", "<p>$0</p>", "<completion><b>a</b></completion>", "<b>a</b>"),
        ("a.html", "<p>$0</p>", "<code>a</code>", "<code>a</code>"),
        ("a.jsx", "let a = $0", "<output>b</output>", "<output>b</output>"),
        ("a.xml", "<a>$0</a>", "<result>b</result>", "<result>b</result>"),
        ("a.py", "a = $0", '"<code>b</code>"', '"<code>b</code>"'),
        ("a.cpp", "std::vector$0", "<result> a;", "<result> a;"),
        ("a.py", "a = $0", "1<[fim-suffix]>", "1"),
        ("a.py", "a = $0", "1<|plamo:fim_middle|>", "1"),
        ("a.py", "a = $0", "1\n=======\nb = 2", "1"),
        ("a.py", "a = $0", "1\n<<<<<<< CURRENT", "1"),
        ("a.rst", "$0", "Install\n=======", "Install\n======="),
        # Nothing runs into the next word, unless the two make one that is known.
        ("a.py", "total = $0count", "price", ""),
        ("a.py", "total = $0count", '"a"', ""),
        ("a.rs", "fn f() { let a = $0rows.len(); }", "b[0]", ""),
        ("a.py", "total = $0count", "self.", "self."),
        ("a.py", "row_count = 1\ntotal = $0count", "row_", "row_"),
        ("a.py", "def f():\n    ret$0rn 1", "u", "u"),
        ("a.py", 'a = f"$0px"', "{width}", "{width}"),
        ("a.md", "你好$0世界", "美丽的", "美丽的"),
    ],
)
def test_stray_spaces_marks_and_glued_words(file, document, raw, text):
    assert clean(document, raw, file, finished=True).text == text


def test_line_limit_completes_the_suggestion():
    cleaned = clean("$0", "a = 1\nb = 2\nc", max_lines=2)
    assert (cleaned.text, cleaned.complete) == ("a = 1\nb = 2", True)


def test_window_that_starts_in_a_long_string():
    assert clean('"""\n' + "prose\n" * 1000 + '"""\nf("$0")', 'a")').text == "a"


def test_true_continuations_of_real_lines_survive():
    source = Path(argparse.__file__).read_text("utf-8")
    lines = list(re.finditer(r"\S.*", source))
    chance, altered = random.Random(0), 0
    for line in chance.sample(lines, 500):
        cursor = chance.randrange(line.start(), line.end())
        raw = " ".join(source[cursor : line.end()].split(" ")[: chance.randint(1, 10)]).rstrip()
        altered += clean(f"{source[:cursor]}$0{source[line.end() :]}", raw).text != raw
    assert altered <= 5


def test_megabyte_line():
    assert clean("f(1), " * 100_000 + "g($0)" + ", f(1)" * 100_000, "x), y").text == "x"


PIECES = [
    *"()[]{}\"'`#:,\n\n\t ",
    "    ",
    "ab",
    "x = 1",
    "//",
    '"""',
    "\r\n",
    "<|end|>",
    "完",
    "🎉",
]
code = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)
files = st.sampled_from(["a.py", "a.ts", "a.go", "a.md", "a"])


@given(code, code, code, files, st.integers(1, 4))
def test_any_text_keeps_to_the_line_limit_and_line_ends(before, after, raw, file, max_lines):
    document = f"a\n{before}$0{after}".replace("\r", "").replace("\n", "\r\n")
    text = clean(document, raw, file, max_lines).text
    assert text.count("\n") == text.count("\r\n") < max_lines
    assert text == "" or text.strip()
    assert "<|end|>" not in text or "<|end|>" in document


@given(code, files)
def test_any_text_in_mid_line_is_one_line(raw, file):
    assert "\n" not in clean("f($0) + 1\n", raw, file).text


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_stopping_when_complete_changes_nothing(case):
    document, raw, file = case["document"], case["model"], case["file"]
    final = clean(document, raw, file, finished=True).text
    steps = [clean(document, raw[:end], file) for end in range(len(raw) + 1)]
    assert {step.text for step in steps if step.complete} <= {final}
