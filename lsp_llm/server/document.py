"""Our copy of an open document, and the translation between LSP positions and offsets."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from weakref import WeakSet

from lsprotocol import types as lsp
from pygls.uris import to_fs_path

from lsp_llm.server.buffer import Buffer, Point
from lsp_llm.text.delta import Delta
from lsp_llm.text.diff import edits_between
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.tracked import Tracked

_LOCALHOST = re.compile(r"^file://localhost/", re.IGNORECASE)
_LONGEST_SINGLE_EDIT = 200
"""A replacement of more characters, or of several lines, is searched for what it leaves alone."""


def path_of(uri: str) -> Path | None:
    """The file's path, or None for a URI such as `untitled:`."""
    try:
        # It would cut the name at a semicolon, and take this machine for a network share.
        path = to_fs_path(_LOCALHOST.sub("file:///", uri).replace(";", "%3B"))
    except ValueError:
        return None
    return Path(path) if path and "\0" not in path else None


class Document:
    """An open document: its current snapshot, and the spans that follow its changes."""

    def __init__(self, snapshot: Snapshot, encoding: str, *, cr_ends_line: bool = True) -> None:
        self.snapshot = snapshot
        self.being_answered = False
        """Whether a chat's answer is being written into it."""
        self._buffer = Buffer(snapshot.text, encoding, cr_ends_line=cr_ends_line)
        self._tracked: WeakSet[Tracked] = WeakSet()

    def track(self, span: Span) -> Tracked:
        """Makes a span follow every change, for as long as the caller keeps the result."""
        self._tracked.add(tracked := Tracked(span))
        return tracked

    def change(self, events: Sequence[lsp.TextDocumentContentChangeEvent], version: int) -> Delta:
        """Applies the changes of one `didChange`, each to the text that the one before it left."""
        before = self.snapshot
        length, cursor = len(before.text), None
        edits: list[Edit] = []
        for event in events:
            selected = getattr(event, "range", None)
            start, end = self.span(selected) if selected else (0, length)
            edit = Edit(start, self._buffer.replace(start, end, event.text), event.text)
            edits += _reduced(edit) if selected else edits_between(edit.old, edit.new)
            length += len(edit.new) - len(edit.old)
            cursor = edit.new_end if selected else None
        self.snapshot = replace(before, text=self._buffer.text(), version=version)
        change = Delta(before, self.snapshot, tuple(edits), cursor)
        for tracked in self._tracked:
            tracked.follow(change)
        return change

    def offset(self, position: lsp.Position) -> int:
        """The offset of a position. One past the end of a line or of the text means that end."""
        return self._buffer.offset(Point(position.line, position.character))

    def span(self, selected: lsp.Range) -> Span:
        """The offsets of a range, whichever way round its ends are."""
        start = self.offset(selected.start)
        end = start if selected.end == selected.start else self.offset(selected.end)
        return Span(min(start, end), max(start, end))

    def position(self, offset: int) -> lsp.Position:
        return lsp.Position(*self._buffer.point(offset))

    def range(self, span: Span) -> lsp.Range:
        return lsp.Range(self.position(span.start), self.position(span.end))


def _reduced(edit: Edit) -> list[Edit]:
    """What a replacement really changes."""
    narrow = edit.narrowed()
    if len(narrow.old) > _LONGEST_SINGLE_EDIT or "\n" in narrow.old or "\r" in narrow.old:
        parts = edits_between(edit.old, edit.new)
        return [Edit(edit.start + part.start, part.old, part.new) for part in parts]
    return [narrow] if narrow.old or narrow.new else []
