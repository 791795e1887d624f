"""A first session in each terminal editor, with the real model and beside pylsp."""

import json
import os
import re
from pathlib import Path

import pytest

from harness.editors.drivers import Emacs, Helix, Neovim, OldNeovim, lsp_llm
from tests.editors.steps import CALLS, MORE_LINES, TASKS, load_model, saved, type_until_shown


@pytest.mark.parametrize("kind", [Neovim, OldNeovim, Helix, Emacs])
def test_a_first_session(kind, start, project):
    (project / "calls.py").write_bytes(CALLS.encode())
    (project / "tasks.py").write_bytes(TASKS.encode())
    editor = start(kind, "calls.py")

    accept_in_a_crlf_file(editor, project / "calls.py")
    editor.open("tasks.py")
    editor.see_diagnostic("undefined name")
    accept_several_lines(editor, project / "tasks.py")
    editor.until(lambda: json.loads(lsp_llm("stats", "--json"))["accepted"] == 2)

    editor.retrain()
    editor.see("(?i)trained on 2 examples")
    editor.until(lambda: list(Path(os.environ["XDG_DATA_HOME"]).rglob("active_logit_bias.json")))

    editor.open_chat()
    chat = new_chat(editor, project, number=1)
    editor.ask("What is the capital of France?")
    assert "capital of France?" in answered(editor, chat, "Paris")

    editor.open("tasks.py")
    editor.act("lsp-llm: Explain")
    chat = new_chat(editor, project, number=2)
    assert "def task_0():" in answered(editor, chat, r"\w")


def accept_in_a_crlf_file(editor, path):
    editor.insert_at_end()
    load_model(editor, "h")
    shown = type_until_shown(editor, "4, alpha", lambda text: text.startswith("bet_soup"))
    inserted = accepted(editor, path, CALLS[:-2] + "ha", "\r\n")
    assert "\n" not in inserted.replace("\r\n", "")
    assert_is_what_was_shown(inserted.replace("\r\n", "\n"), shown)


def accept_several_lines(editor, path):
    editor.insert_at_end()
    shown = type_until_shown(editor, "begi", lambda text: "\n" in text or MORE_LINES in text)
    inserted = accepted(editor, path, TASKS[:-1] + "i", "\n")
    assert inserted.startswith("n_work()\n")
    assert_is_what_was_shown(inserted, shown)


def accepted(editor, path, before, after):
    """Accepts the suggestion on show, and gives what that put between `before` and `after`."""
    editor.accept()
    text = saved(editor, path, lambda text: len(text) > len(before + after))
    assert text.startswith(before)
    assert text.endswith(after)
    return text[len(before) : -len(after)]


def assert_is_what_was_shown(inserted, shown):
    """A popup has room for the first line only."""
    if shown.endswith(MORE_LINES):
        assert inserted.startswith(shown.removesuffix(MORE_LINES) + "\n")
    else:
        assert inserted.rstrip() == shown.rstrip()


def new_chat(editor, project, number):
    def on_screen():
        chats = sorted(project.glob(".lsp-llm/chats/[0-9]*.chat.md"))[number - 1 :]
        return chats and chats[0].name in editor.screen() and chats[0]

    return editor.until(on_screen)


def answered(editor, chat, answer):
    return saved(editor, chat, re.compile(f"(?s)## Assistant.*{answer}.*## User").search)
