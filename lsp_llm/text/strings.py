"""Operations on text and token sequences that every layer needs."""

from bisect import bisect_left
from collections.abc import Sequence


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def shared_length(one: Sequence[object], other: Sequence[object]) -> int:
    """The length of the common start. Comparing slices is far quicker than a loop in Python."""
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect_left(lengths, True, key=lambda length: one[:length] != other[:length])


def shared_ends(old: str, new: str) -> tuple[int, int]:
    """How much of the start, and then of the end, a replacement leaves as it was."""
    head = shared_length(old, new)
    return head, shared_length(old[head:][::-1], new[head:][::-1])
