from datetime import datetime

from benchmarks.systems.lsp_llm import added_by_popup, logged_prefills
from benchmarks.systems.protocol import Prefill


def starting_at(column):
    return {"start": {"line": 0, "character": column}}


def test_an_item_that_starts_before_the_cursor_adds_only_its_rest():
    assert (
        added_by_popup({"textEdit": {"newText": "print", "range": starting_at(2)}}, "  pr") == "int"
    )


def test_a_popup_snippet_is_unescaped():
    edit = {"newText": r"  print(`\${a\}\\n`)$0", "range": starting_at(0)}
    assert added_by_popup({"insertTextFormat": 2, "textEdit": edit}, "  pr") == r"int(`${a}\n`)"


def test_a_logged_prefill_is_dated_from_when_it_started():
    log = (
        "2026-01-02 03:04:09,500 INFO lsp_llm.engine: prediction (background) cancelled: "
        "prompt=900 cached=600 decoded=2 prefill_ms=7000 decode_ms=500 tokens_per_second=4.0\n"
    )
    assert logged_prefills(log) == [Prefill(datetime(2026, 1, 2, 3, 4, 2).timestamp(), 300)]
