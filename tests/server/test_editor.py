import pytest

from lsp_llm.server.editor import Editor


@pytest.mark.parametrize(
    ("experimental", "expected"),
    [
        (None, Editor()),
        ({"lsp-llm": []}, Editor()),
        ({"lsp-llm": {"suggestionReady": True, "nextEdit": False}}, Editor(suggestion_ready=True)),
        ({"lsp-llm": {"nextEdit": True}}, Editor(next_edit=True)),
        ({"lsp-llm": {"relay": True, "proposals": True}}, Editor(relay=True, proposals=True)),
    ],
)
def test_what_our_plugins_declare(experimental, expected):
    assert Editor.with_capabilities({"experimental": experimental}) == expected
