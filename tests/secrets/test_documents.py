"""The open documents' secrets are found again in a request, at a cost that fits the change."""

import random

from hypothesis import given
from hypothesis import strategies as st

from lsp_llm.secrets import documents
from lsp_llm.secrets.credentials import joined
from lsp_llm.secrets.documents import DocumentSecrets
from lsp_llm.secrets.exclusions import Exclusions
from lsp_llm.secrets.gate import Gate, masked
from lsp_llm.secrets.known_values import KnownValues
from lsp_llm.text.snapshot import Snapshot, Span

WORDS = st.text("a1]", min_size=6, max_size=9).filter(lambda word: not word.isalpha())


@given(st.lists(WORDS, max_size=8), st.lists(WORDS).map("".join))
def test_known_values_are_found_as_a_plain_search_finds_them(values, text):
    text += "".join(values)
    places = [(at, value) for value in values for at in range(len(text))]
    expected = [Span(at, at + len(value)) for at, value in places if text.startswith(value, at)]
    assert joined(KnownValues(values).spans_in(text)) == joined(expected)


def test_a_long_value_is_found_whole():
    value = random.Random(0).randbytes(500).hex()
    assert joined(KnownValues([value]).spans_in(f"<{value}>")) == [Span(1, 1001)]


def test_after_an_edit_only_the_text_around_it_is_read(monkeypatch):
    def values(secrets, lines):
        return secrets.values_in([Snapshot("untitled:a.py", "".join(lines))])

    read, find = [], documents.find_credentials
    monkeypatch.setattr(
        documents, "find_credentials", lambda text, name: read.append(len(text)) or find(text, name)
    )
    chance, followed = random.Random(0), DocumentSecrets(Exclusions((), ()))
    lines = [f"total_{n} = add(rows[{n}], tax)\n" for n in range(8000)]
    lines[::40] = [f'password = "Old{n % 150}-value"\n' for n in range(200)]
    assert len(values(followed, lines)) == 150
    for step in range(20):
        at = chance.choice([0, 7960, 7999, 40 * chance.randrange(200)])
        lines[at] = chance.choice(["pass\n", f'api_key = "New{step}-value"\n'])
        read.clear()
        found = values(followed, lines)
        assert sum(read) < 40_000
        assert found == values(DocumentSecrets(Exclusions((), ())), lines)


def test_the_middle_of_an_open_patch_is_known_without_its_header():
    patch = "--- a/.env\r\n+++ b/.env\r\n@@ -1,2 +1,2 @@\r\n HOST=db.internal\r\n-A=1\r\n+A=2\r\n"
    gate = Gate(documents=lambda: [Snapshot("untitled:fix.patch", patch)])
    text = " HOST=db.internal\n-A=1\n+A=2\nrest"
    assert masked(text, *gate.secrets([(text, "")])) == " \n-\n+\nrest"
