"""The reader: a simulated typist who retypes a hole, and pays for reading what they take.

They look at the suggestion after every key. At the start of each line they pause, and look again
before they go on. They take only what is right and cheaper than typing it. A line break is one key,
and the editor supplies the indentation.
"""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from lsp_llm.evaluation.tally import Tally
from lsp_llm.text.lines import indentation, keys_to_type

KEY_SECONDS = 0.2
PAUSE_SECONDS = 1.0
KEYS_TO_TAKE = 3
"""For a whole suggestion, or for its first line."""
KEYS_TO_START_ON_WORDS = 2
"""Each word then costs one more."""
TYPO_RATE = 0.04

CLOSERS = {"(": ")", "[": "]", "{": "}", '"': '"', "'": "'", "`": "`"}
QUOTES = ('"', "'", "`")
WORD = re.compile(r"\s*(?:\w+|[^\w\s]+)")


@dataclass(frozen=True)
class Habits:
    """The ways in which one typist differs from the plain reader."""

    line_at_a_time: bool = False
    """The typist takes nothing but the whole rest of a line."""
    auto_close: bool = False
    typos: bool = False


@dataclass(frozen=True)
class Filling:
    """What stands in the hole: the cursor is between `typed` and the editor's own `closers`."""

    typed: str = ""
    closers: str = ""


Look = Callable[[Filling, bool], str]
"""Gives the suggestion that stands at a filling. The flag is true for the look after a pause."""


@dataclass(frozen=True)
class _Move:
    text: str
    keys: int

    @property
    def keys_saved(self) -> int:
        return keys_to_type(self.text) - self.keys


def retype(text: str, habits: Habits, look: Look) -> Tally:
    """Types `text`, and counts what the suggestions were worth.

    `look` is called on arrival, after every key but the last, and again after each pause.
    """
    slips = _plan_slips(text) if habits.typos else {}
    tally = Tally(keys_to_type(text) + sum(2 * len(slip) for slip in slips.values()))
    editor = _Editor(habits.auto_close)
    screen = _Screen(text, look, tally)
    paused_at = None

    while remaining := text[len(editor.typed) :]:
        suggestion = screen.read(editor.filling())
        if editor.is_at_line_start() and paused_at != editor.typed:
            paused_at = editor.typed
            suggestion = screen.read(editor.filling(), after_pause=True)
        if move := _best_move(suggestion, remaining, habits):
            tally.keys += move.keys
            tally.taken += 1
            tally.characters_taken += keys_to_type(move.text)
            editor.insert(move.text, by_key=False)
        elif slip := slips.pop(len(editor.typed), ""):
            for length in (*range(1, len(slip)), *range(len(slip), 0, -1)):
                screen.read(editor.filling(slip[:length]))
            tally.keys += 2 * len(slip)
        else:
            tally.keys += 1
            editor.insert(remaining[0], by_key=True)
        editor.indent_like(text)
    return tally


@dataclass
class _Screen:
    """Shows the typist each suggestion, and counts those that are new."""

    text: str
    look: Look
    tally: Tally
    proposed: str = ""
    """The hole as it would be with the last suggestion taken."""

    def read(self, filling: Filling, *, after_pause: bool = False) -> str:
        suggestion = self.look(filling, after_pause)
        if not suggestion.strip():
            self.proposed = ""
            return ""
        proposed = filling.typed + suggestion
        if proposed.rstrip() == self.text:
            proposed = self.text
        suggestion = proposed[len(filling.typed) :]
        if proposed != self.proposed:
            self.tally.lengths.append(keys_to_type(suggestion))
            self.tally.right += self.text.startswith(proposed)
            self.tally.finishing += _ends_a_line(filling.typed + _first_line(suggestion), self.text)
        self.proposed = proposed
        return suggestion


def _best_move(suggestion: str, remaining: str, habits: Habits) -> _Move | None:
    moves = _right_moves(suggestion, remaining, habits)
    worthwhile = [move for move in moves if move.keys_saved > 0]
    return max(worthwhile, key=lambda move: move.keys_saved, default=None)


def _right_moves(suggestion: str, remaining: str, habits: Habits) -> Iterator[_Move]:
    line = _first_line(suggestion)
    if habits.line_at_a_time:
        if _ends_a_line(line, remaining):
            yield _Move(line, KEYS_TO_TAKE)
        return
    for part in (suggestion, line):
        if remaining.startswith(part):
            yield _Move(part, KEYS_TO_TAKE)
    words = [word for word in WORD.finditer(suggestion) if _is_right(word, remaining)]
    if words:
        yield _Move(suggestion[: words[-1].end()], KEYS_TO_START_ON_WORDS + len(words))


def _is_right(word: re.Match[str], remaining: str) -> bool:
    return remaining.startswith(word.string[: word.end()])


def _first_line(suggestion: str) -> str:
    """Up to the end of the first line that holds text."""
    end = suggestion.find("\n", len(suggestion) - len(suggestion.lstrip()))
    return suggestion if end < 0 else suggestion[:end]


def _ends_a_line(beginning: str, text: str) -> bool:
    return f"{text}\n".startswith(f"{beginning}\n")


def _plan_slips(text: str) -> dict[int, str]:
    """The typos by their offset: a wrong letter and up to two more, typed before it is noticed."""
    chance = random.Random(text)
    slips = {}
    for offset, letter in enumerate(text):
        if letter.isalpha() and chance.random() < TYPO_RATE:
            wrong = chance.choice([other for other in "etaoinsrh" if other != letter])
            following = text[offset + 1 : offset + chance.randint(1, 3)]
            slips[offset] = wrong + (following if following.isalpha() else "")
    return slips


@dataclass
class _Opened:
    closer: str
    inserted: str
    """What the editor put after the cursor for it, if anything."""


@dataclass
class _Editor:
    """Holds the text, indents it and closes brackets. A key or a suggestion types over those."""

    auto_close: bool
    typed: str = ""
    opened: list[_Opened] = field(default_factory=list)

    def filling(self, slip: str = "") -> Filling:
        return Filling(self.typed + slip, "".join(pair.inserted for pair in reversed(self.opened)))

    def is_at_line_start(self) -> bool:
        _, newline, line = self.typed.rpartition("\n")
        return not (line.strip() if newline else line)

    def insert(self, text: str, *, by_key: bool) -> None:
        for character in text:
            innermost = self.opened[-1].closer if self.opened else ""
            if character == "\n":
                self._move_closers_down()
            elif character == innermost and not self.typed.endswith("\\"):
                self.opened.pop()
            elif character in CLOSERS and innermost not in QUOTES:
                closer = CLOSERS[character]
                self.opened.append(_Opened(closer, closer if by_key and self.auto_close else ""))
            self.typed += character

    def indent_like(self, text: str) -> None:
        _, newline, line = self.typed.rpartition("\n")
        if newline and not line.strip():
            self.typed += indentation(text[len(self.typed) :])

    def _move_closers_down(self) -> None:
        margin = indentation(self.typed.rpartition("\n")[2])
        self.opened = [pair for pair in self.opened if pair.closer not in QUOTES]
        for pair in self.opened:
            if pair.inserted == pair.closer:
                pair.inserted = f"\n{margin}{pair.closer}"
