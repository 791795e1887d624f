"""What the user does, which is the same in every editor."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Protocol

from benchmarks import product
from benchmarks.features import FUNCTION, QUESTION, REPEATS
from benchmarks.first_answers import Timing
from benchmarks.machine import ProcessTree
from harness.editors.workbench import eventually
from harness.service import Service
from lsp_llm.evaluation.keyboard import PATIENCE_SECONDS
from lsp_llm.suggest.inline.suggester import PAUSE_SECONDS

TYPED = "the_quick_brown"
KEY_SECONDS = 0.12
"""A typist's pace, so that what one key has started can hold up the next."""
LONGEST_TIMER_SECONDS = PAUSE_SECONDS + 0.05
OLD_NAME, OLD_CODE, NEW_CODE = "total_of", "sum(rows)", "round(sum(rows))"
HIT = r"package_\d+/\d+\.py"


class TimedEditor(Protocol):
    """A method that gives seconds has timed its last key, and closes any list that it opened."""

    missing: tuple[str, ...]
    """The steps of a `Session` that the editor has no feature for."""

    def type(self, text: str) -> None: ...
    def add_line(self) -> None:
        """Gets ready to type on a new last line."""

    def go_to(self, line: int, column: int) -> None:
        """Gets ready to type there. Lines count from 1, and columns from 0."""

    def echo(self, key: str, line: str) -> float: ...
    def suggestion(self, key: str, text: str) -> float: ...
    def take(self, text: str) -> float: ...
    def menu(self) -> float: ...
    def preview(self, instruction: str, code: str) -> float: ...
    def search(self, question: str, hit: str) -> float: ...
    def next_edit(self, key: str, name: str) -> float: ...
    def open_chat(self) -> None: ...
    def write_question(self, question: str) -> None: ...
    def send(self, word: str) -> float: ...


def echo(editor: TimedEditor) -> float:
    editor.add_line()
    editor.type("x = ")
    times = []
    for count, key in enumerate(TYPED, 1):
        time.sleep(KEY_SECONDS)
        times.append(editor.echo(key, f"x = {TYPED[:count]}"))
    return median(times)


class Session:
    """Each feature in turn, a few times, in a file that ends with `FUNCTION`."""

    def __init__(self, editor: TimedEditor, model: Service, home: Path, file: Path) -> None:
        self._editor, self._model = editor, model
        self._line = file.read_text("utf-8").count("\n") - FUNCTION.count("\n") + 1
        log = eventually(lambda: next(home.rglob(product.LOGS), None))
        self._server = int(log.stem.rpartition("-")[2])

    def timings(self) -> Iterator[Timing]:
        editor = self._editor
        self._model.pieces = ["1000"]
        self._settle()
        editor.add_line()
        eventually(lambda: editor.type("x = ") or self._model.requests)  # The server is up.
        editor.type("0")
        self._settle()
        yield "a key's echo", echo(editor)

        shown, taken = zip(*map(self._suggest, range(REPEATS)), strict=True)
        yield "a suggestion", median(shown)
        yield "taking it", median(taken)

        editor.go_to(self._line + 1, len("    return "))
        yield "the menu of code actions", self._median(lambda _: editor.menu())
        if "preview" not in editor.missing:
            self._model.pieces = [FUNCTION.partition("\n\n")[0].replace(OLD_CODE, NEW_CODE)]
            yield "an edit's preview", self._median(lambda _: editor.preview("Round it", NEW_CODE))
        if "search" not in editor.missing:
            yield "search", self._median(lambda _: editor.search(QUESTION, HIT))

        self._model.pieces = []
        editor.go_to(self._line, len(f"def {OLD_NAME}"))
        yield "the next edit after a rename", self._median(self._rename)

        editor.open_chat()
        yield "chat's first word", median(map(self._chat, range(REPEATS)))

    def _suggest(self, turn: int) -> tuple[float, float]:
        self._model.pieces = []
        self._editor.add_line()
        self._editor.type(f"size_{turn} =")
        self._settle()
        self._model.pieces = [text := f"len(str({turn}))"]
        shown = self._editor.suggestion(" ", text)
        self._model.pieces = []
        self._settle()
        return shown, self._editor.take(text)

    def _rename(self, turn: int) -> float:
        return self._editor.next_edit("x", OLD_NAME + "x" * (turn + 1))

    def _chat(self, turn: int) -> float:
        self._model.pieces = []
        self._editor.write_question(f"{QUESTION} {turn}")
        self._settle()
        self._model.pieces = [word := f"Answer{turn}"]
        return self._editor.send(word)

    def _median(self, step: Callable[[int], float]) -> float:
        times = []
        for turn in range(REPEATS):
            self._settle()
            times.append(step(turn))
        return median(times)

    def _settle(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        ProcessTree(self._server).wait_until_idle(deadline, LONGEST_TIMER_SECONDS)
