import pytest

from benchmarks import metrics
from benchmarks.projects import Hole, Project
from benchmarks.report import OURS, PEER, report
from benchmarks.results import Results


def hole(keys, characters=100):
    rest = {"lengths": [5] * 4, "right": 3, "finishing": 1, "taken": 2, "characters_taken": 30}
    rest |= {"cpu_seconds": 1, "most_tokens_by_a_key": 2}
    return {"keys": keys, "characters": characters, **rest}


def test_savings_are_pooled_over_characters_and_not_averaged_over_holes():
    assert metrics.saved([hole(0, 10), hole(90, 90)]) == pytest.approx(0.1)


def test_a_ratio_compares_only_the_holes_that_both_systems_did():
    ours = {"a": hole(40), "b": hole(20), "easy": hole(1)}
    theirs = {"a": hole(60), "b": hole(80), "hard": hole(100)}
    found = metrics.ratio(metrics.saved, ours, theirs)
    assert (found.value, found.low, found.high, found.holes) == pytest.approx((7 / 3, 1.5, 4, 2))


def test_the_report_is_made_from_the_latest_stored_result_of_the_same_model(tmp_path):
    path = tmp_path / "results.jsonl"
    place = Hole("a.go", "go", "", "", "", Project("p", "1", "go"))
    for system, keys in ((OURS, 10), (PEER, 60), (OURS, 40)):
        Results(path, "model").add("timed", system, place, hole(keys))
    Results(path, "another").add("timed", OURS, place, hole(1))
    text = report(Results(path, "model"), {"timed": "Timed"})
    assert "| lsp-llm | 1 | 0.600 | 0.75 | 15.0 | 5 | 25% | 25 | 10 | 2 | 1.50 | 1.00 |" in text
    assert "| go | lsp-llm | 1 | 0.600 | 0.75 | 15.0 | 1.50 |" in text
