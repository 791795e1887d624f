"""Finds the lines that a patch quotes from certain files."""

import re
from collections.abc import Callable, Iterator

from lsp_llm.text.snapshot import Span

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_GIT_HEADER = re.compile(r'diff --git "?\w/(.+?)"? "?\w/(.+?)"?$')
_FILE_HEADER = re.compile(r'(?:---|\+\+\+) "?([^\t"]+)')
_HUNK_HEADER = re.compile(r"@@+ (?:-\d+(?:,(\d+))? )+\+\d+(?:,(\d+))? @@+ ?")


def quoted_lines(text: str, is_excluded: Callable[[str], bool]) -> Iterator[Span]:
    """Each line of an excluded file's hunks, less its sign. The patch may be within other text."""
    if "@@ " not in text:
        return
    names: list[str] = []
    in_hunk = withheld = False
    old_lines_left = 0
    for found in _LINE.finditer(text):
        line, (start, end) = found[1], found.span(1)
        # A removed line that starts with `-- ` looks like a header, until the hunk's count is met.
        may_be_header = not in_hunk or old_lines_left <= 0
        if header := _GIT_HEADER.match(line) or (may_be_header and _FILE_HEADER.match(line)):
            is_next_file = in_hunk or line.startswith("diff")
            names = [*([] if is_next_file else names[-4:]), *header.groups()]
            in_hunk = False
        elif hunk := _HUNK_HEADER.match(line):
            withheld = withheld if in_hunk else any(map(is_excluded, _spellings(names)))
            in_hunk, old_lines_left = True, int(hunk[1] or 1) if len(hunk[1] or "") < 10 else 0
            if withheld and hunk.end() < len(line):  # Git quotes an earlier line here.
                yield Span(start + hunk.end(), end)
        elif in_hunk and line[:1] in ("", " ", "+", "-", "\\"):
            old_lines_left -= line[:1] in ("", " ", "-")
            if withheld and line[1:].strip():
                yield Span(end - len(line[1:].lstrip()), end)
        elif in_hunk:
            names, in_hunk = [], False


def _spellings(names: list[str]) -> set[str]:
    """With and without the first folder, which most patches add as `a/` and `b/`."""
    return {each for name in names for each in (name, name.partition("/")[2]) if each}
