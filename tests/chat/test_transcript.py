from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from lsp_llm.chat.document import turns
from lsp_llm.chat.transcript import UnfinishedAnswer, as_document, as_messages
from lsp_llm.engine.protocol import Message

PIECES = [
    *("\n", "\r", " ", "\t", "\0", "\\", "é", "```", "~~~", "## User", "## assistant", "-->"),
    *("<!-- lsp-llm exact [0] -->", "> Given to the model: [a]", "<!-- lsp-llm chat 2 -->"),
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12).map("".join)
MESSAGES = st.builds(Message, st.sampled_from(["system", "user", "assistant"]), TEXTS)
SAMPLE = Path(__file__).with_name("exact.chat.md")
SAMPLED = [Message("user", "Why?\n"), Message("assistant", "```py\nx = 1")]


@settings(max_examples=300)
@given(st.lists(MESSAGES | st.builds(UnfinishedAnswer, st.just("assistant"), TEXTS)))
def test_any_conversation_comes_back_as_it_was(messages):
    assert as_messages(as_document(messages)) == messages


def test_the_sample_is_read_exactly_and_the_model_sees_no_note():
    assert as_messages(SAMPLE.read_text()) == SAMPLED
    assert [turn.text for turn in turns(SAMPLE.read_text())] == ["Why?", "```py\nx = 1\n```"]


def test_a_turn_that_was_edited_is_read_as_it_stands():
    assert as_messages(SAMPLE.read_text().replace("Why", "How so"))[0].content == "How so?"


def test_an_answer_is_unfinished_until_it_is_edited():
    text = SAMPLE.with_name("unfinished.chat.md").read_text()
    assert as_messages(text)[1] == UnfinishedAnswer("assistant", "```py\nx = 1")
    assert turns(text)[1].text == "```py\nx = 1\n```"
    assert as_messages(text.replace("x = 1", "x"))[1] == Message("assistant", "```py\nx\n```")
