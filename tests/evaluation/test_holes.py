import pytest

from lsp_llm.evaluation.holes import cut, draw, places_in

FIVE_LINES = "a\nb\nc\nd\ne\n"


@pytest.mark.parametrize(
    ("path", "source", "start"),
    [
        ("a.py", f'"""\n{FIVE_LINES}"""\n# note\n{FIVE_LINES}\nf\n', 8),
        ("a.py", 'def f():\n  "Doc."\n  a\n  b\n  c\n  d\n  e  # note\n  é\n', 2),
        ("a.ts", f"/*\n{FIVE_LINES}*/\n{FIVE_LINES}  // note\nf\n", 7),
        ("a.go", f"var s = `\n{FIVE_LINES}`\n" + "var a int\n" * 5, 7),
        ("a.rs", "/// Doc.\n" + "struct A;\n" * 5, 1),
    ],
)
def test_five_lines_avoid_prose_blank_lines_and_what_is_not_ascii(path, source, start):
    assert places_in(path, source, "lines") == [range(start, start + 5)]


@pytest.mark.parametrize(
    ("path", "before", "body", "after"),
    [
        ("a.py", 'def f():\n  """Doc."""\n\n  ', "a\n\n  return b", "\n\ndef g():\n  c\n"),
        ("a.ts", "function f() {\n  ", "a();\n  b();\n  c();", "\n}\n"),
        ("a.go", "package p\n\nfunc f() {\n\t", "if a {\n\t\tb()\n\t}", "\n}\n"),
        ("a.rs", "impl A {\n  fn f() {\n    ", "a();\n    b();\n    c", "\n  }\n}\n"),
    ],
)
def test_a_body_leaves_the_signature_and_an_indented_empty_line(path, before, body, after):
    source = before + body + after
    assert [cut(source, at) for at in places_in(path, source, "body")] == [(before, body, after)]


def test_a_body_that_shares_a_line_with_its_braces_is_no_hole():
    assert places_in("a.ts", "function f() { a();\n  b();\n  c();\n  d(); }\n", "body") == []


def test_a_draw_is_repeatable_and_takes_one_place_in_each_file():
    places = {path: [range(at, at + 5) for at in range(50)] for path in "abc"} | {"d": []}
    drawn = draw(places, "seed")
    assert sorted(path for path, _ in drawn) == ["a", "b", "c"]
    assert drawn == draw(places, "seed") != draw(places, "another")
