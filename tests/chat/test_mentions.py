import asyncio

import pytest

from lsp_llm.chat.briefing import briefed
from lsp_llm.config.settings import ContextSettings
from lsp_llm.context.files import Files
from lsp_llm.engine.protocol import Message
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace

SHAPES = "class Box:\n    def area(self):\n        return 1\n\n\ndef area():\n    return 2\n"
SHAPES += "\n\nMOST_SIDES = 4\n"


@pytest.fixture
def attach(tmp_path):
    root = tmp_path / "project"
    (root / "src" / "attr").mkdir(parents=True)
    for path in (tmp_path / "outside.txt", root / ".env", root / "src" / "private.txt"):
        path.write_text("SECRET")
    (root / "link.txt").symlink_to(root / ".env")
    (root / "my café.txt").write_text("été", "utf-16")
    (root / "open.py").write_text("saved")
    (root / "long.txt").write_text("123456789\n" * 1000)
    (root / "src" / "attr" / "shapes.py").write_text(SHAPES)
    (root / "a.bin").write_bytes(b"\0\0\1SECRET\0\0")
    workspace = Workspace([root], ContextSettings(exclude=("private.*",)))
    files = Files([root], [Snapshot("", "unsaved", path=root / "open.py")], workspace)

    def attach(question, *, mentions_only=True):
        asked = [Message("user", question)]
        briefing = asyncio.run(briefed(asked, files, 1000, mentions_only=mentions_only))
        return briefing.messages[0].content, briefing.warnings

    yield attach
    workspace.close()


def test_files_come_before_the_question(attach):
    question = 'Is @"my café.txt" like @open.py?'
    files = "From my café.txt, line 1:\n```\nété\n```\n\nFrom open.py, line 1:\n```\nunsaved\n```"
    assert attach(question) == (f"{files}\n\nIs `my café.txt` like `open.py`?", [])


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("shapes.py", [1]),
        ("attr/shapes.py", [1]),
        ("area", [2, 6]),
        ("Box.area", [2]),
        ("shapes.py#Box", [1]),
    ],
)
def test_the_end_of_a_path_or_a_symbol_is_found(attach, name, lines):
    content, warnings = attach(f"@{name}")
    headings = [line for line in content.split("\n") if line.startswith("From")]
    assert (headings, warnings) == ([f"From src/attr/shapes.py, line {n}:" for n in lines], [])


def test_a_question_about_a_place_gets_a_constant_and_is_told_what_is_nowhere(attach):
    question = "Where are MOST_SIDES and parse_header?"
    absence = "A search of the project found no `parse_header`."
    constant = "From src/attr/shapes.py, line 10:\n```\nMOST_SIDES = 4\n```"
    expected = f"{constant}\n\n{absence}\n\n{question}"
    assert attach(question, mentions_only=False) == (expected, [absence])


def test_a_long_file_is_cut_and_leaves_room_for_the_others(attach):
    content, [warning] = attach("@long.txt @shapes.py")
    assert SHAPES in content
    assert warning.endswith(f"so the model saw {content.count('123456789')} lines of it.")
    assert len(content) < 3000


@pytest.mark.parametrize(
    "name",
    [".env", "private.txt", "link.txt", "../outside.txt", "a.bin", "gone.py", "a\0.py", "apes.py"],
)
def test_what_is_left_out_is_named(attach, name):
    content, [warning] = attach(f"@{name}")
    assert content == f"@{name}"
    assert warning.startswith(f"@{name} was left out")


@pytest.mark.parametrize("text", ["What is @cache?", "me@open.py", "```\n@open.py\n```"])
def test_other_at_signs_are_text(attach, text):
    assert attach(text) == (text, [])
