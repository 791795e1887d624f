"""Kinds of wrong proposal. Each case is typed, and then every proposal is taken."""

import json
from pathlib import Path

import pytest

from benchmarks.next_edit.in_process import Project
from lsp_llm.text.edit import Edit

CASES = json.loads((Path(__file__).parents[2] / "cases/next-edits.json").read_text("utf-8"))


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_case(case):
    project, name = Project(case["files"]), case["open"]
    for old, new in case["edits"]:
        edit = Edit(project.files[name].text.index(old), old, new).narrowed()
        project.make(name, Edit(edit.start, edit.old, ""))
        for at, key in enumerate(edit.new, edit.start):
            project.make(name, Edit(at, "", key))
    assert not all(project.take_next() for _ in range(20))
    texts = {name: each.text for name, each in project.files.items()}
    assert texts == texts | case.get("want", {})
    assert not [part for part in case.get("never", ()) if part in "".join(texts.values())], texts
