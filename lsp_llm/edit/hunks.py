"""Where two versions of some code differ, blanks aside."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

WORD = re.compile(r"\w+")
TOKEN = re.compile(r"\w+|\S")


class Hunk(NamedTuple):
    """Lines that differ in more than their blanks."""

    lines: range
    """Their numbers in the old code. For an insertion it is empty, at the line that follows."""
    old: list[str]
    new: list[str]

    def lost_words(self) -> set[str]:
        return words_of(*self.old) - words_of(*self.new)


def hunks_between(old: str, new: str) -> list[Hunk]:
    numbered = [(number, line) for number, line in enumerate(old.split("\n")) if line.strip()]
    numbers = [number for number, _ in numbered] + [old.count("\n") + 1]
    was, now = [line for _, line in numbered], list(filter(str.strip, new.split("\n")))
    one, other = ([tuple(TOKEN.findall(line)) for line in each] for each in (was, now))
    return [
        Hunk(range(numbers[a], numbers[z - 1] + 1 if z > a else numbers[a]), was[a:z], now[b:y])
        for kind, a, z, b, y in SequenceMatcher(None, one, other).get_opcodes()
        if kind != "equal"
    ]


def words_of(*texts: str) -> set[str]:
    return {word for text in texts for word in WORD.findall(text)}
