"""What keeps an anchor, and so spares the model a second read."""

import pytest

from lsp_llm.config.settings import ContextSettings
from lsp_llm.context.budget import full_window
from lsp_llm.engine.protocol import ModelInfo
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.workspace import Workspace

ABOVE = "".join(f"let above{n} = {n};\n" for n in range(400))
BELOW = "".join(f"\nlet below{n} = {n};" for n in range(400))
LEAD = "".join(ABOVE.splitlines(keepends=True)[-3:])
FIM = ModelInfo("m", "", 4096, "qwen", "CPU", 1)


def place(marked):
    return Snapshot("untitled:a", marked.replace("$0", "")), marked.index("$0")


def window_at(marked):
    return full_window(*place(marked), Workspace([], ContextSettings()), FIM, 1200)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("edited", "typed"),
    [
        ("  call$0", "  call"),
        (" $0", " "),
        ('  call(["$0"])', '  call(["'),
        ("  if (a) {\n    $0\n  }", "  if (a) {\n    "),
    ],
)
def test_typing_deleting_and_inserted_closers_only_change_the_typed_text(edited, typed, line_end):
    window = window_at(f"{ABOVE}  ca$0{BELOW}".replace("\n", line_end))
    followed = window.follow(*place(f"{ABOVE}{edited}{BELOW}".replace("\n", line_end)))
    assert (followed.anchor, followed.typed) == (window.anchor, LEAD + typed)


def test_a_move_to_a_nearby_line_keeps_the_start_and_renews_the_suffix():
    window = window_at(f"{ABOVE}$0{BELOW}")
    followed = window.follow(*place(ABOVE + BELOW.replace("below1 =", "below1$0 =")))
    assert followed.anchor.prefix == window.anchor.prefix + "".join(LEAD.splitlines(True)[:2])
    assert followed.typed == "let above399 = 399;\n\nlet below0 = 0;\nlet below1"
    assert followed.anchor.suffix.startswith(" = 1;\n")


def test_a_jump_or_an_edit_far_above_is_not_followed():
    window = window_at(f"{ABOVE}$0{BELOW}")
    assert window.follow(*place(f"{ABOVE}{BELOW}$0")) is None
    assert window.follow(*place(f"$0{ABOVE}{BELOW}")) is None
    assert window.follow(*place(f"{ABOVE.replace('above350', 'other350')}$0{BELOW}")) is None


def test_a_megabyte_line_gives_a_prompt_of_the_usual_size():
    assert window_at("a+" * 250_000 + "$0" + "b+" * 250_000).size < 4500
