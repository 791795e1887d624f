"""Operations on text and token sequences that every layer needs."""

import re
from collections.abc import Sequence

LINE_END = re.compile(r"\r\n?|\n")
LONE_CR = re.compile(r"\r(?!\n)")


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def squeezed(text: str) -> str:
    """The text without its white space."""
    return "".join(text.split())


def line_start(text: str, offset: int) -> int:
    """Where the line that holds `offset` begins."""
    after_feed = text.rfind("\n", 0, offset) + 1
    return max(after_feed, text.rfind("\r", after_feed, offset) + 1)


def shared_length(one: Sequence[object], other: Sequence[object]) -> int:
    """The length of the common start. Comparing slices is far quicker than a loop in Python."""
    same, most = 0, min(len(one), len(other))
    while same < most:
        middle = (same + most + 1) // 2
        if one[same:middle] == other[same:middle]:
            same = middle
        else:
            most = middle - 1
    return same


def shared_ends(old: Sequence[object], new: Sequence[object]) -> tuple[int, int]:
    """How much of the start, and then of the end, a replacement leaves as it was."""
    head = shared_length(old, new)
    return head, shared_length(old[head:][::-1], new[head:][::-1])


def with_line_ends(text: str, document_text: str) -> str:
    """Gives a text with line feeds the document's line ends."""
    line_end = LINE_END.search(document_text) if "\n" in text else None
    return text.replace("\n", line_end[0]) if line_end else text
