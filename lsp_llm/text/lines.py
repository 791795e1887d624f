"""Lines and their indentation."""

import re

LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_BREAK_AND_INDENTATION = re.compile(r"(?:\r\n?|\n)[ \t]*")


def split_lines(text: str) -> list[str]:
    """The lines of a text, with their ends.

    Unlike `str.splitlines`, it leaves a form feed or U+2028 inside its line.
    """
    return LINE.findall(text)


def keys_to_type(text: str) -> int:
    """The keys that a text takes. A line break is one, and the editor supplies the indentation."""
    return len(_BREAK_AND_INDENTATION.sub("\n", text))


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def line_before(text: str, offset: int) -> str:
    """The part of a line that precedes an offset, in text with `\\n` line ends."""
    return text[text.rfind("\n", 0, offset) + 1 : offset]
