import pytest

from benchmarks.projects import SETS, SUFFIXES, runs_of_lines
from lsp_llm.evaluation.holes import cut

FIVE_LINES = "a\nb\nc\nd\ne\n"


def test_no_project_is_both_tuned_on_and_reported_on():
    assert not {p.name for p in SETS["tuning"]} & {p.name for p in SETS["report"]}


@pytest.mark.parametrize("projects", SETS.values())
def test_languages_take_turns(projects):
    assert [project.language for project in projects] == [*SUFFIXES] * 2


def test_python_holes_avoid_docstrings_comments_and_blank_lines():
    source = f'"""\n{FIVE_LINES}"""\n# note\n{FIVE_LINES}\nf\n'
    assert runs_of_lines(source, "python") == [range(8, 13)]


def test_typescript_holes_avoid_comments():
    source = f"/*\n{FIVE_LINES}*/\n{FIVE_LINES}  // note\nf\n"
    assert runs_of_lines(source, "typescript") == [range(7, 12)]


def test_a_cut_keeps_the_first_indentation_and_the_last_line_break():
    assert cut(f"top\n  {FIVE_LINES}end", range(1, 6)) == ("top\n  ", "a\nb\nc\nd\ne", "\nend")
