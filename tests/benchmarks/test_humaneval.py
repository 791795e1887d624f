import pytest

from benchmarks.humaneval import score, task_from

RECORD = {
    "task_id": "a",
    "prompt": "def f(x):\n",
    "canonical_solution": "    y = x\n",
    "suffix": "    return y\n",
}


@pytest.mark.parametrize(
    ("set_name", "parts"),
    [
        ("single-line", ("def f(x):\n    ", "y = x", "\n    return y\n")),
        ("random-span", ("def f(x):\n", "    y = x\n", "    return y\n")),
    ],
)
def test_whole_lines_are_cut_after_their_indentation(set_name, parts):
    task = task_from(RECORD, set_name)
    assert (task.before, task.text, task.after) == parts


@pytest.mark.parametrize(
    ("answer", "exact", "first_line"),
    [("y = x\n", True, True), ("y = x\n    y += 1", False, True), ("y = ", False, False)],
)
def test_running_on_spoils_the_exact_match_but_not_the_first_line(answer, exact, first_line):
    found = score(task_from(RECORD, "single-line"), answer)
    assert (found["exact"], found["first_line"], found["answered"]) == (exact, first_line, True)


def test_a_line_that_is_indented_again_is_right_only_with_its_indentation_apart():
    found = score(task_from(RECORD, "single-line"), "    y = x")
    assert (found["exact"], found["indentation_apart"]) == (False, True)
