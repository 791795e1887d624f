"""Finds the lines that a patch quotes from certain files.

The patch may be within other text, coloured, or behind a margin such as that of `git log --graph`.
Where it is unclear how far a hunk goes, more is taken rather than less.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from lsp_llm.text.snapshot import Span

_SIGNS_OF_A_PATCH = ("@@", "diff -", "*" * 15)
_COLOUR = re.compile(r"\x1b\[[\d;:]*[mK]")
_WIDEST_MARGIN = 80
_MOST_NAMES = 6
_FILE_HEADER = re.compile(r"diff (?P<command>-.+)|(?:---|\+\+\+|\*\*\*|(?:rename|copy) from) (.+)")
_UNIFIED = re.compile(r"@@{1,16} (?P<ranges>(?:-\d+(?:,\d{1,9})? ){1,16}\+\d+(?:,\d{1,9})?) @@+ ?")
# A binary patch, and the hunks of `diff -c` and of plain `diff`.
_OTHER_HUNK = re.compile(r"GIT binary patch$|^\*{15}(?!\*)|^\d+(?:,\d+)?[acd]\d+(?:,\d+)?$")
_OTHER_LINE = re.compile(r"(?:literal|delta) \d+$|[A-Za-z]\S{5,}$|[ !+<>\\-] |(?:\*{3}|---) \d|-*$")
_NEXT_PART = re.compile(r"diff -|commit [0-9a-f]{7}|Index: ")
_OPERAND = re.compile(r'"(?:\\.|[^"\\])*+"(?!\S)|\S+')
_DATE = re.compile(r"\t.*| \d{4}-\d\d-\d\d \d.*")
_ESCAPE = re.compile(rb"\\(?:([0-3][0-7]{2})|(.))")
_ESCAPED = {b"t": b"\t", b"n": b"\n", b"r": b"\r"}


class PatchSection(NamedTuple):
    """One stretch of a file's changes."""

    name: str
    """The file's path as the patch gives it, which may start with a prefix such as `a/`."""
    span: Span
    """Its whole lines, from its header on."""
    quoted: list[Span]
    """The file's own text in each of them."""


def may_be_patch(text: str) -> bool:
    return any(sign in text for sign in _SIGNS_OF_A_PATCH)


def hunks_of(text: str, is_wanted: Callable[[str], bool]) -> Iterator[PatchSection]:
    """The hunks of the files whose old or new name is wanted, in order."""
    if not may_be_patch(text):
        return
    # To Git, a carriage return within a line is part of it.
    raw = text.split("\n" if "\n" in text else "\r")
    starts = [0, *accumulate(len(line) + 1 for line in raw)]
    lines = [_COLOUR.sub("", line).rstrip("\r") for line in raw]
    names: list[str] = []
    at, has_hunks = 0, False
    while at < len(lines):
        first, at = at, at + 1
        if not (header := _hunk_header(lines[first])):
            if found := _FILE_HEADER.search(lines[first]):
                earlier = [] if has_hunks or found["command"] else names[-_MOST_NAMES:]
                names, has_hunks = [*earlier, *_names_in(found)], False
            continue
        has_hunks = True
        if (name := next(filter(is_wanted, names), None)) is None:
            continue
        at, column = _hunk_end(header, lines, at, is_coloured="\x1b" in raw[first])
        quoted = []
        for number in range(first, at):
            # Git quotes an earlier line of the file after the header.
            skipped = header.end() if number == first else column
            line = raw[number].rstrip()
            if lines[number][skipped:].strip():
                own = line if "\x1b" in line else line[skipped:].lstrip()
                quoted.append(Span((end := starts[number] + len(line)) - len(own), end))
        yield PatchSection(name, Span(starts[first], min(starts[at], len(text))), quoted)


def _hunk_header(line: str) -> re.Match[str] | None:
    found = _UNIFIED.search(line) or _OTHER_HUNK.search(line)
    return found if found and found.start() <= _WIDEST_MARGIN else None


def _names_in(header: re.Match[str]) -> list[str]:
    if not (command := header["command"]):
        return [_unquoted(_DATE.sub("", header[2]).strip())]
    words = [each for each in _OPERAND.findall(command) if not each.startswith("-")]
    # Git does not quote a name for its spaces, but gives the same one twice.
    half = len(words) // 2 if command.startswith("--git") else 1
    return [_unquoted(" ".join(each)) for each in (words[-2 * half : -half], words[-half:])]


def _unquoted(name: str) -> str:
    """Git writes a name with unusual characters as a C string of its bytes."""
    if not (name.startswith('"') and name.endswith('"')):
        return name

    def byte(escape: re.Match[bytes]) -> bytes:
        return bytes([int(escape[1], 8)]) if escape[1] else _ESCAPED.get(escape[2], escape[2])

    data = _ESCAPE.sub(byte, name[1:-1].encode(errors="replace"))
    return data.decode(errors="replace") if os.name == "nt" else os.fsdecode(data)


def _hunk_end(
    header: re.Match[str], lines: Sequence[str], first: int, *, is_coloured: bool
) -> tuple[int, int]:
    """The line after the hunk's last, and the column at which the file's own text starts."""
    margin = header.start()
    if header.re is _OTHER_HUNK:
        rest = (at for at in range(first, len(lines)) if not _OTHER_LINE.match(lines[at][margin:]))
        return next(rest, len(lines)), margin
    counts = [int(each.partition(",")[2] or 1) for each in header["ranges"].split()]
    counted = _counted_end(lines, first, margin, counts)
    end = counted or _estimated_end(lines, first, margin, sum(counts), is_coloured=is_coloured)
    # Counts are wrong in a patch that was edited by hand, and in `--word-diff=porcelain`.
    while (
        end < len(lines)
        and lines[end].startswith((" ", "+", "-", "\\", "~"), margin)
        and not _is_next_part(lines, end, margin)
    ):
        end += 1
    return end, margin + len(counts) - 1 if counted else 0


def _counted_end(lines: Sequence[str], first: int, margin: int, counts: list[int]) -> int | None:
    """None unless each line has a sign for each parent, and they add up as the header says."""
    left, parents, has_change = list(counts), len(counts) - 1, False
    for at in range(first, len(lines)):
        signs = lines[at][margin : margin + parents].ljust(parents)
        if signs[0] == "\\":  # No newline at end of file.
            continue
        if signs.strip(" +-"):
            return None
        is_removed, has_change = "-" in signs, has_change or not signs.isspace()
        sides = [*(sign == ("-" if is_removed else " ") for sign in signs), not is_removed]
        left = [count - is_there for count, is_there in zip(left, sides, strict=True)]
        if min(left) < 0:
            return None
        if not any(left):
            return at + 1 if has_change else None
    return None


def _estimated_end(
    lines: Sequence[str], first: int, margin: int, most_lines: int, *, is_coloured: bool
) -> int:
    """For a diff of words, whose lines have no signs, and for a hunk that was cut short."""
    later = (at for at in range(first, len(lines)) if _is_next_part(lines, at, margin))
    limit = next(later, len(lines))
    if is_coloured or any(map(_marks_words, lines[first:limit])):
        return min(first + most_lines, limit)
    for at in range(first, limit):
        line, follows_a_gap = lines[at][margin:], not lines[at - 1][margin:]
        if line.startswith("```") or (follows_a_gap and line[:1] not in " +-\\"):
            return at
    return limit


def _marks_words(line: str) -> bool:
    return ("[-" in line and "-]" in line) or ("{+" in line and "+}" in line)


def _is_next_part(lines: Sequence[str], at: int, margin: int) -> bool:
    following = lines[at + 1] if at + 1 < len(lines) else ""
    return bool(
        (lines[at].startswith("--- ", margin) and following.startswith("+++ ", margin))
        or _NEXT_PART.match(lines[at], margin)
        or ((hunk := _hunk_header(lines[at])) and hunk.re is _UNIFIED)
    )
