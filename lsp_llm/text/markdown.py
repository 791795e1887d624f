"""Fenced code blocks in Markdown."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lsp_llm.text.lines import split_lines
from lsp_llm.text.strings import unix_lines

_OPENING = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")


class Line(NamedTuple):
    """A line of Markdown, and whether it opens, closes or lies in a code block."""

    start: int
    text: str
    """With its line end."""
    fence: str
    """The fence that is open after this line, if any."""
    in_code: bool
    """True for the fences too."""


def scan(text: str) -> Iterator[Line]:
    start, fence, depth = 0, "", 0
    for line in split_lines(text):
        before, indent = fence, len(line) - len(line.lstrip())
        if not fence and (opening := _OPENING.match(line)):
            fence, depth = opening[1], indent
        # A fence that is indented further belongs to the code, as in a docstring.
        elif fence and indent < depth + 4 and _closes(line.strip(), fence):
            fence = ""
        yield Line(start, line, fence, in_code=bool(before or fence))
        start += len(line)


def closing_fence(text: str) -> str:
    """What to append so that no code block stays open."""
    lines = list(scan(text))
    return f"\n{lines[-1].fence}" if lines and lines[-1].fence else ""


def fence_for(code: str) -> str:
    """A fence for the code, longer than any run of backticks in it."""
    return "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])


def fenced(code: str, language: str = "") -> str:
    fence, body = fence_for(code), unix_lines(code).strip("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def code_blocks(text: str) -> list[str]:
    blocks: list[str] = []
    inside = False
    for line in scan(text):
        if line.fence and inside:
            blocks[-1] += line.text
        elif line.fence:
            blocks.append("")
        inside = bool(line.fence)
    return blocks


def _closes(line: str, fence: str) -> bool:
    return line.startswith(fence) and not line.strip(fence[0])
