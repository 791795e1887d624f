from hypothesis import given
from hypothesis import strategies as st

from lsp_llm.workspace.index import Index, Source

texts = st.lists(st.sampled_from(["ab\n", "abc ", "\n", "完了\r\n", "b_1\n" * 9]), max_size=30)


def contents(index):
    words = [word for first in "ab完" for word in index.words_starting(first, 99)]
    return index.size, {w: sorted(index.passages[i] for i in index.holding(w, 999)) for w in words}


@given(st.lists(st.tuples(st.sampled_from("xy"), texts.map("".join))))
def test_an_edited_index_equals_a_fresh_one(edits):
    edited, fresh = Index(), Index()
    for index, files in ((edited, edits), (fresh, dict(edits).items())):
        for name, text in files:
            index.put(Source(name, name, ""), text, lambda: None)
    assert contents(edited) == contents(fresh)
