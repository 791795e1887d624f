import codecs

import pytest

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
