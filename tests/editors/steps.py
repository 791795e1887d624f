"""What the tests do in any editor."""

import contextlib
import os
import time
from pathlib import Path

# Any model continues these. The emoji makes the three position encodings disagree.
CALLS = "".join(f'print("😀 $x", {n}, alphabet_soup)\r\n' for n in range(4))
CALLS += 'print("😀 $x", 4, alp\r\n'
TASKS = "".join(
    f"def task_{n}():\n    begin_work()\n    check_work()\n    finish_work()\n\n\n"
    for n in range(4)
)
TASKS += "def task_4():\n    beg\n"
MORE_LINES = " …"


def server_log():
    logs = Path(os.environ["XDG_STATE_HOME"]).glob("lsp-llm/server-*.log")
    return "".join(log.read_text(encoding="utf-8") for log in logs)


def load_model(editor, key):
    """The first edit that the server hears of loads the model."""

    def retype():
        editor.press("BSpace", key)

    editor.press(key)
    editor.until(lambda: "Loaded" in server_log(), retype)


def steady(look):
    """What `look` gives once that has not changed for a second: a suggestion may still grow."""

    def unchanged():
        before = look()
        time.sleep(1 if before else 0)
        return look() == before and before

    return unchanged


def type_until_shown(editor, line, wanted):
    """Types the last key of `line`, and gives the suggestion that follows it."""

    def start_over():
        """A busy model shows less, and that suggestion stays until a key contradicts it."""
        for keys in (["z"], ["BSpace", "BSpace"]):
            editor.press(*keys)
            time.sleep(1)
        editor.press(line[-1])

    editor.press(line[-1])
    look = steady(lambda: editor.shown_after(line))
    return editor.until(lambda: (shown := look()) and wanted(shown) and shown, start_over)


def saved(editor, path, condition):
    """Saves until the file meets the condition, and gives its text."""

    def text():
        with contextlib.suppress(FileNotFoundError):  # Editors move the file aside to save it.
            now = path.read_bytes().decode()
            return now and condition(now) and now

    editor.save()
    return editor.until(text, editor.save)
