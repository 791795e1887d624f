"""The keys of Neovim, Emacs and Helix that are timed, and what each must bring to the screen."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self

from benchmarks.plugins.tmux import Stopwatch
from harness.editors.drivers import Emacs, Helix, Neovim
from harness.editors.terminal import CURSOR, Terminal
from harness.editors.workbench import environment


class TimedTerminal(Terminal):
    missing: tuple[str, ...] = ()
    seconds_until: Callable[..., float]

    @classmethod
    @contextmanager
    def started(cls, home: Path, file: Path, plugin: bool) -> Iterator[Self]:
        options = cls.options(plugin)
        with (
            closing(cls(file.parent, file.name, environment(home), **options)) as editor,
            closing(Stopwatch(editor)) as stopwatch,
        ):
            editor.seconds_until = stopwatch.seconds_until
            yield editor

    @staticmethod
    def options(plugin: bool) -> dict[str, Any]:
        return {"set_up": plugin}

    def echo(self, key: str, line: str) -> float:
        return self.seconds_until(f"'{key}'", re.escape(line))

    suggestion = echo

    def take(self, text: str) -> float:
        """The text is on the screen already, so this waits for the cursor to pass it."""
        column, row = map(int, self.cursor().split(","))
        return self.seconds_until("Tab", f"^{column + len(text)},{row}$", CURSOR)

    def next_edit(self, key: str, name: str) -> float:
        return self.seconds_until(key, rf"{name}\(\[1")

    def open_chat(self) -> None:
        super().open_chat()
        self.see("## User")

    def enter(self, text: str, result: str) -> float:
        """Types at a prompt, and times Enter."""
        self.type(text)
        self.see(rf"{re.escape(text)}\s*\Z")
        return self.seconds_until("Enter", result)

    def dismiss(self, pattern: str, *keys: str) -> None:
        self.press(*keys)
        self.until(lambda: not re.search(pattern, self.screen()))


class TimedNeovim(TimedTerminal, Neovim):
    title = "Neovim"
    TO_NORMAL_MODE = ("C-\\", "C-n")

    @staticmethod
    def options(plugin: bool) -> dict[str, Any]:
        return {"config": None if plugin else "-- No plugin.", "beside_pylsp": False}

    def add_line(self) -> None:
        self.press(*self.TO_NORMAL_MODE, "G", "o")

    def go_to(self, line: int, column: int) -> None:
        self.press(*self.TO_NORMAL_MODE)
        self.type(f"{line}G{column + 1}|i")

    def menu(self) -> float:
        self.press(*self.TO_NORMAL_MODE)
        taken = self.seconds_until("g r a", item := r"\d: lsp-llm: ")
        self.dismiss(item, "Escape")
        return taken

    def preview(self, instruction: str, code: str) -> float:
        self.press("M-e")
        taken = self.enter(instruction, re.escape(code))
        self.see("Tab: keep")
        self.dismiss(re.escape(code), "Escape")
        return taken

    def search(self, question: str, hit: str) -> float:
        taken = self.enter(f":LspLlm search {question}", hit)
        self.dismiss(hit, ":cclose", "Enter")
        return taken

    def write_question(self, question: str) -> None:
        self.type(f"GA{question}")
        self.press(*self.TO_NORMAL_MODE)

    def send(self, word: str) -> float:
        return self.enter(":LspLlm chat", word)


class TimedEmacs(TimedTerminal, Emacs):
    title = "Emacs"

    def add_line(self) -> None:
        self.press("M->", "C-j")

    def go_to(self, line: int, column: int) -> None:
        self.press("M-g", "g", f"{line}", "Enter", "M-g", "Tab", f"{column}", "Enter")

    def menu(self) -> float:
        self.press("M-x")
        taken = self.enter("eglot-code-actions", prompt := "Pick an action")
        self.dismiss(prompt, "C-g")
        return taken

    def preview(self, instruction: str, code: str) -> float:
        self.press("C-c", "e")
        taken = self.enter(instruction, re.escape(code))
        self.see("C-c C-c keeps")
        self.dismiss(re.escape(code), "C-c", "C-k")
        return taken

    def search(self, question: str, hit: str) -> float:
        self.command("lsp-llm-search")
        taken = self.enter(question, hit)
        self.dismiss(hit, "q")
        return taken

    def write_question(self, question: str) -> None:
        self.press("M->")
        self.type(question)

    def send(self, word: str) -> float:
        return self.seconds_until("C-c C-c", word)


class TimedHelix(TimedTerminal, Helix):
    title = "Helix"
    missing = ("preview", "search")

    def add_line(self) -> None:
        self.normal_mode()
        self.type("geo")

    def go_to(self, line: int, column: int) -> None:
        self.normal_mode()
        self.type(f"{line}G{column}li")

    def take(self, text: str) -> float:
        return self.seconds_until("C-n Enter", f"= {re.escape(text)}")

    def menu(self) -> float:
        self.normal_mode()
        taken = self.seconds_until("Space a", item := "lsp-llm: Explain")
        self.dismiss(item, "Escape")
        return taken

    def next_edit(self, key: str, name: str) -> float:
        return self.seconds_until(key, f"→ {name}")

    def send(self, word: str) -> float:
        return self.seconds_until("Enter", word)
