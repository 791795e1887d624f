"""Records docs/images/neovim.svg: a session in the real Neovim with Granite, at its real speed.

Run `python -m tests.editors.record`. The typist aims at a fixed text, and takes a suggestion or its
first line only if that is right. What it took and passed over is printed.
"""

import contextlib
import os
import re
import sys
import tempfile
import time
from pathlib import Path

from harness.editors.drivers import Neovim, lsp_llm, write_config
from tests.editors.animation import Frame, animation

OUTPUT = Path(__file__).parents[2] / "docs/images/neovim.svg"
MODEL = "granite-4.0-350m"
COLUMNS, ROWS = 76, 26
GHOST_COLOR = "#7d818a"
KEY_SECONDS, READING_SECONDS, PAUSE_SECONDS = 0.08, 0.9, 3.0

START = """\
from dataclasses import dataclass


@dataclass
class Item:
    name: str
    price: float
    quantity: int


def total(items: list[Item]) -> float:
    return sum(item.price * item.quantity for item in items)


def report(items: list[Item]) -> None:
    print(f"{len(items)} items cost {total(items):.2f}")
    print("Free delivery" if total(items) > 50 else "Delivery: 4.90")
"""
# The typist pauses at each bar, and waits there for a suggestion.
FUNCTION = """\
def find_item(items: list[Item], name: str) -> Item | None:
    |for item in items:
        |if item.name == name:
            |return item
    |return None"""
PAUSE = re.compile(r"(?<= )\|(?=\w)")
LOOKS = f"""
    vim.o.termguicolors, vim.o.background, vim.o.laststatus = true, 'dark', 0
    vim.o.shortmess, vim.o.showcmd = vim.o.shortmess .. 'F', false
    vim.api.nvim_set_hl(0, 'ComplHint', {{ fg = '{GHOST_COLOR}' }})
    -- The typist types the indentation, so that it can tell what is in the buffer.
    vim.bo.indentexpr, vim.bo.autoindent = '', false
"""


class Recording:
    """Types into an editor while it keeps what the screen shows."""

    def __init__(self, editor):
        self.editor = editor
        self.frames = []
        self.caption = ""

    def watch(self, seconds, until=lambda: False):
        """Captures the screen for a while, and says whether `until` came true."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            cursor = tuple(map(int, self.editor.cursor().split(",")))
            self.frames.append(Frame(time.monotonic(), self.editor.runs(), cursor, self.caption))
            if until():
                return True
            time.sleep(0.03)
        return False

    def type(self, text):
        for character in text:
            self.editor.type(character.replace("\n", "\r"))
            self.watch(0 if character == " " else KEY_SECONDS)

    def press(self, key, caption):
        self.caption = caption
        self.editor.press(key)
        self.watch(READING_SECONDS / 2)
        self.caption = ""

    def ghost_text(self):
        lines = [
            "".join(run.text for run in row if run.color == GHOST_COLOR) for row in self.rows()
        ]
        shown = [number for number, line in enumerate(lines) if line.strip()]
        if not shown:
            return ""
        first = int(self.editor.cursor().split(",")[1])
        return "\n".join(line.rstrip() for line in lines[first : shown[-1] + 1])

    def rows(self):
        return self.frames[-1].rows

    def settled_ghost_text(self):
        """Waits for a suggestion, and then for as long as it grows."""
        shown, patience = "", PAUSE_SECONDS
        while self.watch(patience, lambda shown=shown: self.ghost_text() != shown):
            shown, patience = self.ghost_text(), 1.5 * READING_SECONDS
        return shown


def write_function(recording):
    pieces = PAUSE.split(FUNCTION)
    text = "".join(pieces)
    pauses = [len("".join(pieces[: count + 1])) for count in range(len(pieces))]
    done = 0
    while done < len(text):
        pause = min(each for each in pauses if each > done)
        recording.type(text[done:pause])
        done = pause
        while done < len(text) and (taken := take_what_is_right(recording, text[done:])):
            done += len(taken)


def take_what_is_right(recording, wanted):
    shown = recording.settled_ghost_text()
    line = re.match(r"\s*.*", shown)[0]
    for text, key, caption in ((shown, "Tab", "Tab"), (line, "M-Down", "Alt+Down: one line")):
        if text and wanted.startswith(text):
            print(f"took {text!r} of {shown!r}")
            recording.press(key, caption)
            return text
    print(f"passed over {shown!r}")
    return ""


def rename(recording):
    recording.press("Escape", "")
    recording.editor.type("11G0wea")
    recording.watch(READING_SECONDS)
    recording.type("_price")
    recording.press("Escape", "")
    for _ in range(2):
        if not recording.watch(10, lambda: "[Tab]" in recording.editor.screen()):
            sys.exit(f"No next edit came:\n{recording.editor.screen()}")
        recording.watch(1.5 * READING_SECONDS)
        recording.press("Tab", "Tab: the next edit")
    recording.watch(PAUSE_SECONDS)


def main(home):
    for kind in ("CONFIG", "DATA", "STATE"):
        os.environ[f"XDG_{kind}_HOME"] = str(home / kind.lower())
    lsp_llm("pull", MODEL)
    write_config("lsp-llm/config.toml", f'[completion]\nmodel = "{MODEL}"\n')
    (home / "shop/.git").mkdir(parents=True)
    (home / "shop/shop.py").write_text(START)
    environment = {**os.environ, "LANG": "C.UTF-8"}
    size = {"columns": COLUMNS, "rows": ROWS}
    editor = Neovim(home / "shop", "shop.py", environment, beside_pylsp=False, **size)
    with contextlib.closing(editor):
        editor.wait_for_server()
        editor.command(f"source {write_config('looks.lua', LOOKS)}")
        editor.type("Go\r\r")
        editor.see("ready,", lambda: editor.command("LspLlm status"))
        editor.type("A")
        recording = Recording(editor)
        recording.watch(READING_SECONDS)
        write_function(recording)
        rename(recording)
        print(editor.screen())
    frames = recording.frames
    seconds = frames[-1].seconds - frames[0].seconds
    OUTPUT.parent.mkdir(exist_ok=True)
    OUTPUT.write_text(animation(frames, COLUMNS, seconds, f"lsp-llm in Neovim, with {MODEL}"))
    print(f"Wrote {OUTPUT}: {seconds:.0f} s, {OUTPUT.stat().st_size // 1000} kB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
