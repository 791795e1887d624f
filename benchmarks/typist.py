"""A simulated typist who retypes a hole, and the count of what suggestions save them."""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field

CLOSERS = {"(": ")", "[": "]", "{": "}", '"': '"', "'": "'", "`": "`"}
QUOTES = ('"', "'", "`")
NEXT_WORD = re.compile(r"\s*(\w+|[^\w\s]+)")
SHORTEST_TAKEN = 2
TYPO_RATE = 0.04


@dataclass(frozen=True)
class Habits:
    word_by_word: bool = False
    auto_close: bool = False
    typos: bool = False


@dataclass(frozen=True)
class Draft:
    """What stands in the hole: the cursor is between `typed` and the editor's own `closers`."""

    typed: str = ""
    closers: str = ""


@dataclass
class Tally:
    characters: int
    """The keys that the hole takes with no suggestions."""
    keys: int = 0
    shown: int = 0
    taken: int = 0


def retype(text: str, habits: Habits, suggestion_for: Callable[[Draft], str]) -> Tally:
    """Types `text`. `suggestion_for` is called on arrival and after every key but the last."""
    slips = _plan_slips(text) if habits.typos else {}
    unaided = len(re.sub(r"\n[ \t]*", "\n", text)) + sum(2 * len(s) for s in slips.values())
    tally = Tally(unaided)
    editor = _Editor(habits.auto_close)

    def look(draft: Draft) -> str:
        suggestion = suggestion_for(draft)
        tally.shown += bool(suggestion.strip())
        return suggestion

    while remaining := text[len(editor.typed) :]:
        taken = _part_taken(look(editor.draft()), remaining, habits)
        if not taken and (slip := slips.pop(len(editor.typed), "")):
            for length in (*range(1, len(slip)), *range(len(slip), 0, -1)):
                look(editor.draft(slip[:length]))
            tally.keys += 2 * len(slip)
            continue
        tally.keys += 1
        tally.taken += bool(taken)
        editor.insert(taken or remaining[0], by_key=not taken)
        editor.indent_like(text)
    return tally


def _part_taken(suggestion: str, remaining: str, habits: Habits) -> str:
    choices = [suggestion]
    if habits.word_by_word and (word := NEXT_WORD.match(suggestion)):
        choices.append(word[0])
    for choice in choices:
        if len(choice) >= SHORTEST_TAKEN and choice.strip() and remaining.startswith(choice):
            return choice
    return ""


def _plan_slips(text: str) -> dict[int, str]:
    """By offset: a wrong letter and up to two more, typed before the mistake is noticed."""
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
    """A closer that the editor inserted is typed over, by a key or by any system's suggestion."""

    auto_close: bool
    typed: str = ""
    opened: list[_Opened] = field(default_factory=list)

    def draft(self, slip: str = "") -> Draft:
        return Draft(self.typed + slip, "".join(pair.inserted for pair in reversed(self.opened)))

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
            self.typed += _indentation(text[len(self.typed) :])

    def _move_closers_down(self) -> None:
        indentation = _indentation(self.typed.rpartition("\n")[2])
        self.opened = [pair for pair in self.opened if pair.closer not in QUOTES]
        for pair in self.opened:
            if pair.inserted == pair.closer:
                pair.inserted = f"\n{indentation}{pair.closer}"


def _indentation(text: str) -> str:
    return text[: len(text) - len(text.lstrip(" \t"))]
