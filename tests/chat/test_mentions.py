import pytest

from lsp_llm.chat.mentions import Files, attach_files
from lsp_llm.config.settings import ContextSettings
from lsp_llm.engine.protocol import Message
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace


@pytest.fixture
def attach(tmp_path):
    root = tmp_path / "project"
    root.mkdir()
    for path in (tmp_path / "outside.txt", root / ".env", root / "private.txt"):
        path.write_text("SECRET")
    (root / "link.txt").symlink_to(root / ".env")
    (root / "my café.txt").write_text("été", "utf-16")
    (root / "open.py").write_text("saved")
    (root / "a.bin").write_bytes(b"\0\0\1SECRET\0\0")
    workspace = Workspace([root], ContextSettings(exclude=("private.*",)))
    files = Files([root], [Snapshot("", "unsaved", path=root / "open.py")], workspace.is_excluded)

    def attach(question):
        [message], warnings = attach_files([Message("user", question)], files)
        return message.content, warnings

    yield attach
    workspace.close()


def test_files_come_before_the_question(attach):
    question = 'Is @"my café.txt" like @open.py?'
    expected = f"my café.txt:\n```\nété\n```\n\nopen.py:\n```\nunsaved\n```\n\n{question}"
    assert attach(question) == (expected, [])


@pytest.mark.parametrize(
    "name", [".env", "private.txt", "link.txt", "../outside.txt", "a.bin", "gone.py", "a\0.py"]
)
def test_what_is_left_out_is_named(attach, name):
    content, [warning] = attach(f"@{name}")
    assert content == f"@{name}"
    assert warning.startswith(f"@{name} was left out")


@pytest.mark.parametrize("text", ["What is @cache?", "me@open.py", "```\n@open.py\n```"])
def test_other_at_signs_are_text(attach, text):
    assert attach(text) == (text, [])
