import pytest

from lsp_llm.server.documents import identity


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("file:///c%3A/Shop/a.py", "file:///C:/Shop/a.py", True),
        ("file:///c%3a/Shop/a.py", "file:/c:/Shop/a.py", True),
        ("file:///caf%C3%A9/a%2Bb.py", "file:///café/a+b.py", True),
        ("file:///c:/Shop/a.py", "file:///c:/Shop/A.py", False),
        ("file:///a.ipynb#1", "file:///a.ipynb%231", False),
        ("file:///%FE.py", "file:///%FF.py", False),
        ("file:///c:/a.py", "git:/c:/a.py", False),
    ],
)
def test_spellings_of_one_uri(one, other, same):
    assert (identity(one) == identity(other)) == same
