import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_llm.errors import RequestError
from lsp_llm.learning.examples import MAX_EXAMPLES, parse_example, read_examples
from lsp_llm.learning.training import Question, TrainingExample

LINES = ['{"prefix": "é = ", "completion": "1"}', "", '{"User": "Hi", "assistant": "Yo", "id": 7}']
EXAMPLES = [TrainingExample("é = ", "1"), TrainingExample(Question("Hi"), "Yo")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "latin-1"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_files_as_people_save_them(tmp_path, encoding, line_end):
    path = tmp_path / "mes données.jsonl"
    path.write_bytes((line_end.join(LINES) + line_end).encode(encoding))
    assert read_examples(path) == EXAMPLES


def test_a_line_separator_inside_a_string_stays_there(tmp_path):
    line = json.dumps({"prefix": "", "completion": "a\u2028b"}, ensure_ascii=False)
    (path := tmp_path / "a").write_text(line, encoding="utf-8")
    assert read_examples(path) == [TrainingExample("", "a\u2028b")]


@pytest.mark.parametrize(
    "line",
    ["{oops", "[" * 100_000, "3", '{"prefix": "a"}', '{"prefix": 1, "completion": "b"}'],
    ids=lambda line: line[:20],
)
def test_a_malformed_line_is_named(tmp_path, line):
    (path := tmp_path / "a").write_text("\n".join([*LINES, line]), encoding="utf-8")
    with pytest.raises(RequestError, match="line 4"):
        read_examples(path)


def test_the_limit_and_a_missing_file(tmp_path):
    with pytest.raises(RequestError, match="Cannot read"):
        read_examples(tmp_path / "a")
    (tmp_path / "a").write_text(f"{LINES[0]}\n" * (MAX_EXAMPLES + 1), encoding="utf-8")
    with pytest.raises(RequestError, match="over 20,000 examples"):
        read_examples(tmp_path / "a")


@given(
    st.dictionaries(
        st.sampled_from(["prefix", "completion", "system", "user", "assistant"]),
        st.none() | st.integers() | st.text(st.characters(exclude_categories=())),
    )
)
def test_any_object_is_an_example_or_a_message(value):
    try:
        assert parse_example(value, "Here").answer.encode()
    except RequestError as error:
        assert str(error).startswith("Here: ")
