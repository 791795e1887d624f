"""The code that an action works on. Blocks are found by indentation, so any language will do."""

import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from lsp_llm.chat.markdown import split_lines

_CLOSER = re.compile(
    r"\s*(?:[)\]}]|\{\s*$|(?:end|fi|done|esac)\b(?!\s*=)|</|(?:else|elif|elseif|except|finally)\b)"
)
_DEFINITION = re.compile(
    r"\b(?:def|class|fn|func|fun|function|impl|struct|enum|interface|trait|sub|defun)\b|=>\s*\{"
    r"|^\s*(?!\W|(?:if|else|for|while|switch|catch|do|try|with|return)\b)[^=(]+\(.*\)[^;]*\{\s*$"
)
_PROSE = re.compile(r"\s*(?:#|//|--|/\*|\*)")
_MAX_LINE = 400
_CHARACTERS_IN_VIEW = 200_000


class Span(NamedTuple):
    start: int
    end: int


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def whole_lines(text: str, span: Span) -> Span:
    """From the first line's start to the last one's end, without blank lines around them."""
    chosen = text[span.start : span.end]
    start, end = span
    if chosen.strip():
        start, end = end - len(chosen.lstrip()), start + len(chosen.rstrip())
    start = max(text.rfind("\n", 0, start), text.rfind("\r", 0, start)) + 1
    line_end = re.compile(r"[\r\n]").search(text, end)
    return Span(start, line_end.start() if line_end else len(text))


def enclosing_block(text: str, offset: int, *, outermost: bool = False) -> Span:
    """The innermost definition around `offset`, or else the top-level statement there."""
    base = whole_lines(text, Span(*[max(offset - _CHARACTERS_IN_VIEW, 0)] * 2)).start
    lines = [*split_lines(text[base : offset + _CHARACTERS_IN_VIEW]), ""]
    starts = list(accumulate(map(len, lines), initial=base))
    here = min(bisect_right(starts, offset), len(lines)) - 1
    if not lines[here].strip():
        here = next((n for n in range(here, len(lines)) if lines[n].strip()), here)
    while _leads_in(lines[here]) and lines[here + 1].strip():
        here += 1
    first = _header(lines, here, outermost)
    last = _last_line(lines, first)
    while first and lines[first - 1].lstrip().startswith(("@", "#[")):
        first -= 1
    block = whole_lines(text, Span(starts[first], starts[last + 1]))
    # Blank lines between two blocks belong to neither.
    on_blank = not text[slice(*whole_lines(text, Span(offset, offset)))].strip()
    return Span(offset, offset) if on_blank and not block.start < offset < block.end else block


def _leads_in(line: str) -> bool:
    """A comment or a decorator belongs to what follows it."""
    return bool(_PROSE.match(line)) or line.lstrip().startswith("@")


def _header(lines: list[str], here: int, outermost: bool) -> int:
    depth = len(indentation(lines[here]))
    header = here
    for number in range(here, -1, -1):
        line = lines[number]
        indent = len(indentation(line))
        if not line.strip() or _PROSE.match(line) or indent > depth:
            continue
        if _CLOSER.match(line):
            depth = indent
            continue
        header, depth = number, indent - 1
        if not indent or (not outermost and _DEFINITION.search(line[:_MAX_LINE])):
            break
    return header


def _last_line(lines: list[str], first: int) -> int:
    depth, last = len(indentation(lines[first])), first
    in_string = False
    for number, line in enumerate(lines[first:], first):
        indent = len(indentation(line))
        if in_string or (line.strip() and indent > depth):
            last = number
        elif number > first and line.strip() and not _PROSE.match(line):
            if indent < depth or not _CLOSER.match(line):
                break
            last = number
        in_string ^= line.count('"""') % 2 == 1
    return last
