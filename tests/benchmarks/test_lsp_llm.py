import pytest

from benchmarks.systems.lsp_llm import inserted_text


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
