import pytest

from lsp_llm.server.editor import Editor
from lsp_llm.text.snapshot import Snapshot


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


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("", "a\rb\nc", 2),
        ("Visual Studio Code", "a\rb\nc", 2),
        ("helix", "a\rb\nc", 1),
        ("helix", "a\rb\rc", 0),
        ("Eglot", "a\rb\r\nc", 1),
        ("Neovim", "a\rb\nc", 1),
        ("Neovim", "a\rb\rc", 2),
    ],
)
def test_lines_are_counted_as_the_editor_does(name, text, line):
    document = Editor(name=name).document(Snapshot("untitled:1", text))
    assert document.position(len(text)).line == line
