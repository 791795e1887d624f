from datetime import datetime

import pytest

from benchmarks.systems.lsp_llm import inserted_text, logged_prefills
from benchmarks.systems.protocol import Prefill


def starting_at(column):
    return {"start": {"line": 0, "character": column}}


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ([], ""),
        ({"isIncomplete": True, "items": []}, ""),
        ([{"insertText": "int($0)", "range": starting_at(4)}], "int($0)"),
        ([{"insertText": "print", "range": starting_at(2)}], "int"),
    ],
)
def test_a_reply_becomes_the_text_that_it_adds(reply, text):
    assert inserted_text(reply, "  pr") == text


def test_a_popup_snippet_is_unescaped():
    edit = {"newText": r"  print(`\${a\}\\n`)$0", "range": starting_at(0)}
    reply = {"items": [{"insertTextFormat": 2, "textEdit": edit}]}
    assert inserted_text(reply, "  pr") == r"int(`${a}\n`)"


def test_a_logged_prefill_is_dated_from_when_it_started():
    log = (
        "2026-01-02 03:04:09,500 INFO lsp_llm.engine: prediction (background) cancelled: "
        "prompt=900 cached=600 decoded=2 prefill_ms=7000 decode_ms=500 tokens_per_second=4.0\n"
    )
    assert logged_prefills(log) == [Prefill(datetime(2026, 1, 2, 3, 4, 2).timestamp(), 300)]
