import pytest

from benchmarks.projects import SETS, SUFFIXES, places_in

FIVE_LINES = "struct A;\n" * 5


def test_no_project_is_both_tuned_on_and_reported_on():
    assert not {p.name for p in SETS["tuning"]} & {p.name for p in SETS["report"]}


@pytest.mark.parametrize("projects", SETS.values())
def test_languages_take_turns(projects):
    assert [project.language for project in projects] == [*SUFFIXES] * 2


def test_holes_stay_out_of_the_tests_in_a_rust_file():
    source = f"{FIVE_LINES}\n#[cfg(test)]\nmod tests {{\n{FIVE_LINES}}}\n"
    assert places_in("a.rs", source) == [range(5)]
