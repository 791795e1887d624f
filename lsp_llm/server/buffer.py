"""A text that is cheap to edit anywhere, and to address by line and column."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from lsp_llm.text.strings import LONE_CR, line_start

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_PIECE_CHARACTERS = 1024
"""Longer pieces slow each edit, and shorter ones a jump. `benchmarks.sizes` times both."""
_LINE_END = re.compile(r"[\r\n]")


class Point(NamedTuple):
    """A place as an editor names it. The column counts units of the position encoding."""

    line: int
    column: int


class Buffer:
    """Holds the text in short pieces, so that no edit or look-up reads more than one of them.

    Where each piece starts is known up to the last edit, and worked out from there on demand. So
    edits in ascending or in descending order pass over the text once, however long its lines are.
    No piece ends between a carriage return and its line feed.
    """

    def __init__(self, text: str, encoding: str, *, cr_ends_line: bool = True) -> None:
        self._codec, self._unit = _CODECS[encoding]
        self._cr_ends_line = cr_ends_line
        self._pieces = list(_cut(text))
        self._extents: list[Point | None] = [None] * len(self._pieces)
        self._offsets = [0]
        self._points = [Point(0, 0)]

    def text(self) -> str:
        return "".join(self._pieces)

    def replace(self, start: int, end: int, new: str) -> str:
        """Puts `new` between two offsets, and returns what was there."""
        # With a character to spare on both sides, which the edit may join into a CRLF.
        first, last = self._piece_at(max(start - 1, 0)), self._piece_at(end)
        base = self._offsets[first]
        text = "".join(self._pieces[first : last + 1])
        pieces = list(_cut(text[: start - base] + new + text[end - base :]))
        self._pieces[first : last + 1] = pieces
        self._extents[first : last + 1] = [None] * len(pieces)
        del self._offsets[first + 1 :], self._points[first + 1 :]
        return text[start - base : end - base]

    def offset(self, point: Point) -> int:
        """A point past the end of a line or of the text means that end."""
        while self._points[-1] <= point and self._locate_next_piece():
            pass
        index = bisect_right(self._points, point) - 1
        piece, (line, column) = self._counted(index), self._points[index]
        start, units = 0, point.column - column
        if point.line > line:
            start, units = _after_lines(piece, point.line - line), point.column
        line_end = _LINE_END.search(piece, start, start + units)
        head = piece[start : line_end.start() if line_end else start + units]
        if not head.isascii():
            head = head.encode(self._codec)[: units * self._unit].decode(self._codec, "ignore")
        return self._offsets[index] + start + len(head)

    def point(self, offset: int) -> Point:
        index = self._piece_at(offset)
        head = self._counted(index)[: offset - self._offsets[index]]
        return _advanced(self._points[index], self._extent(head))

    def _counted(self, index: int) -> str:
        """A piece in which each carriage return is part of a line end."""
        piece = self._pieces[index]
        return piece if self._cr_ends_line else LONE_CR.sub(" ", piece)

    def _piece_at(self, offset: int) -> int:
        while self._offsets[-1] <= offset and self._locate_next_piece():
            pass
        return bisect_right(self._offsets, offset) - 1

    def _locate_next_piece(self) -> bool:
        """Works out where one more piece starts. False if there is none."""
        index = len(self._offsets) - 1
        if index + 1 == len(self._pieces):
            return False
        piece = self._counted(index)
        extent = self._extents[index] = self._extents[index] or self._extent(piece)
        self._offsets.append(self._offsets[index] + len(piece))
        self._points.append(_advanced(self._points[index], extent))
        return True

    def _extent(self, text: str) -> Point:
        """The point at which `text` ends."""
        lines = text.count("\n")
        if "\r" in text:
            lines += text.count("\r") - text.count("\r\n")
        last_line = text[line_start(text, len(text)) :]
        return Point(lines, len(last_line.encode(self._codec)) // self._unit)


def _advanced(point: Point, extent: Point) -> Point:
    if extent.line:
        return Point(point.line + extent.line, extent.column)
    return Point(point.line, point.column + extent.column)


def _after_lines(text: str, count: int) -> int:
    """Where a line begins, or the end of a text that has too few."""
    parts = text.replace("\r\n", " \n").replace("\r", "\n").split("\n", count)
    return len(text) - len(parts[-1]) if len(parts) > count else len(text)


def _cut(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > 2 * _PIECE_CHARACTERS:
        end = start + _PIECE_CHARACTERS
        end += text.startswith("\r\n", end - 1)
        yield text[start:end]
        start = end
    yield text[start:]
