import pickle
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_llm.config.settings import LocalModel
from lsp_llm.engine.local.codec import BadMessageError, decode, encode
from lsp_llm.engine.local.wire import Cancel, Done, Failed, Load, Submit
from lsp_llm.engine.protocol import Control, Generation, Glued
from lsp_llm.errors import RequestError
from lsp_llm.learning.training import Learned, Trained


@given(st.text(st.characters(exclude_categories=["Cs"]) | st.just("\udcff")), st.binary())
def test_any_text_comes_back_as_it_was_on_one_line(text, data):
    tokens = {"prefix": "a", "suffix": "b", "middle": "c"}
    for message in (
        Submit(1, Generation((text, Glued(text), Control(text)), stop=(text,)), adapter=Path(text)),
        Submit(2, Load(text, Path(text), LocalModel(source="é", fim=tokens))),
        Done(3, Trained(data, 1, 0.5, float("inf"), 0, False)),
        Done(4, Learned(1, 0.0, 0, 0, 0, ((text, 0.25),), (), ())),
    ):
        assert encode(message).count(b"\n") == 1
        assert decode(encode(message)) == message


def test_an_error_keeps_its_kind():
    error = decode(encode(Failed(1, RequestError("Too long.")))).error
    assert (type(error), str(error)) == (RequestError, "Too long.")


@pytest.mark.parametrize(
    "line",
    [
        encode(Cancel(1)).replace(b"[1,", b"[2,"),
        pickle.dumps(Cancel(1)),
        b'[1,{"@":"Popen","args":"true"}]',
        b'[1,{"@":"Cancel"}]',
        b"[" * 100_000,
        b"7",
    ],
    ids=["version", "pickle", "kind", "fields", "depth", "shape"],
)
def test_anything_else_is_refused(line):
    with pytest.raises(BadMessageError):
        decode(line)
