from benchmarks.projects import SETS, cut, hole_starts

FIVE_LINES = "a\nb\nc\nd\ne\n"


def test_no_project_is_both_tuned_on_and_reported_on():
    assert not {p.name for p in SETS["tuning"]} & {p.name for p in SETS["report"]}


def test_python_holes_avoid_docstrings_comments_and_blank_lines():
    source = f'"""\n{FIVE_LINES}"""\n# note\n{FIVE_LINES}\nf\n'
    assert hole_starts(source, "python") == [8]


def test_typescript_holes_avoid_comments():
    source = f"/*\n{FIVE_LINES}*/\n{FIVE_LINES}  // note\nf\n"
    assert hole_starts(source, "typescript") == [7]


def test_a_cut_keeps_the_first_indentation_and_the_last_line_break():
    assert cut(f"top\n  {FIVE_LINES}end", 1) == ("top\n  ", "a\nb\nc\nd\ne", "\nend")
