"""Our copy of an open document, and the translation between LSP positions and offsets."""

import re
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from weakref import WeakSet

from lsprotocol import types as lsp
from pygls.uris import to_fs_path

from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import shared_ends

_LINE_END = re.compile(r"\r\n|\r|\n")
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_NEARBY_LINES = 1000


def path_of(uri: str) -> Path | None:
    """The file's path, or None for a URI such as `untitled:`."""
    try:
        path = to_fs_path(uri.replace(";", "%3B"))  # It would cut the name there.
    except ValueError:
        return None
    return Path(path) if path and "\0" not in path else None


@dataclass(eq=False)
class Tracked:
    """A span that moves with the text. An empty one stays before what is inserted at it."""

    start: int
    end: int
    touched: bool = False

    def follow(self, start: int, end: int, length: int) -> None:
        """The text from `start` to `end` gave way to `length` characters."""
        if start >= self.end:
            return
        if end <= self.start:
            growth = length - (end - start)
            self.start, self.end = self.start + growth, self.end + growth
        else:
            self.touched = True


class Document:
    """Lines are found from the last one used, so a key costs the same in any size of file."""

    def __init__(self, snapshot: Snapshot, encoding: str) -> None:
        self.snapshot = snapshot
        self._codec, self._unit = _CODECS[encoding]
        self._line = 0
        self._line_start = 0
        self._tracked: WeakSet[Tracked] = WeakSet()

    def track(self, start: int, end: int) -> Tracked:
        """The span follows every change for as long as the caller keeps it."""
        self._tracked.add(span := Tracked(start, end))
        return span

    def change(self, span: lsp.Range | None, new: str, version: int) -> int:
        """Replaces `span`, or else everything. Returns the offset after the new text."""
        old = self.snapshot.text
        if span is None:
            start, end = 0, len(old)
            self._line = self._line_start = 0
        else:
            first, last = sorted((span.start, span.end))
            end, start = self.offset(last), self.offset(first)
        text = "".join((old[:start], new, old[end:]))
        if self._line_start and text.startswith("\r\n", self._line_start - 1):
            self._line_start += 1  # The edit joined two line ends into one.
        if self._tracked:
            self._follow(start, old[start:end], new)
        self.snapshot = replace(self.snapshot, text=text, version=version)
        return start + len(new)

    def offset(self, position: lsp.Position) -> int:
        """A position past the end of a line or of the document means that end."""
        self._go_to(position.line)
        if self._line < position.line:
            return len(self.snapshot.text)
        head = self.snapshot.text[self._line_start : self._line_start + position.character]
        head = head.partition("\n")[0].partition("\r")[0]
        if not head.isascii():
            units = head.encode(self._codec)[: position.character * self._unit]
            head = units.decode(self._codec, errors="ignore")
        return self._line_start + len(head)

    def position(self, offset: int) -> lsp.Position:
        line, start = (self._line, self._line_start) if offset >= self._line_start else (0, 0)
        text = self.snapshot.text
        between = text[start:offset]
        line += between.count("\n") + between.count("\r") - between.count("\r\n")
        head = text[line_start(text, offset) : offset]
        return lsp.Position(line, len(head.encode(self._codec)) // self._unit)

    def _follow(self, start: int, old: str, new: str) -> None:
        """Editors may report a whole line or document for a change to one character of it."""
        head, tail = shared_ends(old, new)
        for span in self._tracked:
            span.follow(start + head, start + len(old) - tail, len(new) - head - tail)

    def _go_to(self, line: int) -> None:
        text = self.snapshot.text
        if line < self._line - _NEARBY_LINES:
            self._line = self._line_start = 0
        while self._line > line:
            line_end = 2 if text.endswith("\r\n", 0, self._line_start) else 1
            self._line_start = line_start(text, self._line_start - line_end)
            self._line -= 1
        for found in islice(_LINE_END.finditer(text, self._line_start), line - self._line):
            self._line_start = found.end()
            self._line += 1


def line_start(text: str, offset: int) -> int:
    after_feed = text.rfind("\n", 0, offset) + 1
    return max(after_feed, text.rfind("\r", after_feed, offset) + 1)
