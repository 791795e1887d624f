"""Lines and their indentation."""

import re

from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import LINE_END, line_start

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


def whole_lines(text: str, span: Span) -> Span:
    """From the first line's start to the last one's end, without blank lines around them."""
    chosen = span.of(text)
    start, end = span
    if chosen.strip():
        start, end = end - len(chosen.lstrip()), start + len(chosen.rstrip())
    start = line_start(text, start)
    start += start == 0 and text.startswith("\ufeff")
    line_end = LINE_END.search(text, end)
    return Span(start, line_end.start() if line_end else len(text))
