import codecs

import pytest
from hypothesis import given, strategies

from lsp_llm.text.encoding import decode_text

TEXT = "# café\r\nx = 1\n"


@pytest.mark.parametrize(
    "data",
    [
        *(TEXT.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "latin-1")),
        *(TEXT.encode(name) for name in ("utf-16-le", "utf-16-be")),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    ],
)
def test_every_encoding_gives_the_same_text(data):
    assert decode_text(data) == TEXT


@pytest.mark.parametrize("data", [b"", b"\0" * 64, b"GGUF\3\0\0\0"])
def test_empty_and_binary_data_is_not_taken_for_utf16(data):
    assert decode_text(data) == data.decode()


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16", "utf-16-le", "utf-16-be"]
)
@pytest.mark.parametrize(
    "text", ["e.", "£5", "café", "x = '±§¶'\n", "# coding: latin-1\né", "+/v8"]
)
def test_short_and_odd_text_is_not_guessed_at(text, encoding):
    assert decode_text(text.encode(encoding)) == text


@given(strategies.text(strategies.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_utf8_is_always_read_as_utf8(text):
    assert decode_text(text.encode()) == text
