from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_llm.chat.document import messages, new_document, opening, turns
from lsp_llm.engine.protocol import Message
from lsp_llm.errors import RequestError

SAMPLE = Path(__file__).with_name("sample.chat.md").read_text("utf-8")
PIECES = ["\n", "\n\n", "## User", "## Assistant", "\\", "```", "~~~~", "a", " ", "#", "\r\n"]


@pytest.mark.parametrize("text", [SAMPLE, "\ufeff" + SAMPLE.replace("\n", "\r\n")])
def test_the_sample_of_format_1(text):
    assert messages(turns(text)) == [
        Message("system", "Be brief."),
        Message("user", "What is this?\n\n```markdown\n## Assistant\n```"),
        Message("assistant", "It is the line\n## Assistant"),
        Message("user", "Thanks. And @notes.txt?"),
    ]


def test_a_later_format_is_refused():
    with pytest.raises(RequestError, match="format 2"):
        turns(SAMPLE.replace("chat 1", "chat 2"))


def test_text_without_headings_is_a_question():
    assert messages(turns("Hello?\n")) == [Message("user", "Hello?")]


@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_an_answer_only_grows_and_stays_in_its_turn(pieces):
    text, answer = new_document("Why?\n```"), "So " + "".join(pieces)
    place = opening(text, turns(text)[-1])
    whole = place.markdown(answer, whole=True)
    for length in range(len(answer) + 1):
        assert whole.startswith(place.markdown(answer[:length], whole=False))
    after = turns(text[: place.offset] + whole + place.after + "Next")
    assert [turn.role for turn in after] == ["user", "assistant", "user"]
    assert after[1].text.startswith(answer.replace("\r\n", "\n").rstrip())
