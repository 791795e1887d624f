"""What the user has just deleted in the line that they are changing, so that it is not offered."""

from typing import NamedTuple

from lsp_llm.text.delta import Delta
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import LINE_END, unix_lines
from lsp_llm.text.words import WORD

_KEPT = 8
_LONGEST = 1000
_MOST_EDITS = 200
"""More at once are a formatter's work."""


class _Deletion(NamedTuple):
    start: int
    old: str


class Deletions:
    """Follows one document. A run of backspaces or deletes is one deletion."""

    def __init__(self) -> None:
        self._uri = ""
        self._deletions: list[_Deletion] = []
        self._is_running = False
        """The last edit only deleted."""

    def follow(self, delta: Delta) -> None:
        if not delta.edits:
            return
        if delta.after.uri != self._uri or len(delta.edits) > _MOST_EDITS:
            self._uri, self._deletions = delta.after.uri, []
        for edit in delta.edits[-_MOST_EDITS:]:
            self._add(edit)
        text, last = delta.after.text, delta.edits[-1].start
        self._deletions = [
            each
            for each in self._deletions
            if abs(each.start - last) <= _LONGEST
            and not LINE_END.search(text, *sorted((each.start, last)))
        ]

    def forget(self, uri: str) -> None:
        if uri == self._uri:
            self._deletions = []

    def at(self, snapshot: Snapshot, offset: int) -> tuple[str, ...]:
        """Each text that would bring back a deletion's first line, if it were inserted here."""
        found = []
        for each in self._deletions if snapshot.uri == self._uri else ():
            line = unix_lines(each.old).strip().partition("\n")[0].rstrip()
            if 0 <= offset - each.start <= _LONGEST and len(line) > 1 and WORD.search(line):
                retyped = snapshot.text[each.start : offset].lstrip()
                if line.startswith(retyped) and line != retyped:
                    found.append(line.removeprefix(retyped).lstrip())
        return tuple(found)

    def _add(self, edit: Edit) -> None:
        old = edit.old[:_LONGEST]
        if old and self._is_running and self._deletions:
            last = self._deletions[-1]
            if last.start in (edit.start, edit.old_end):
                old = last.old + old if last.start == edit.start else old + last.old
                self._deletions.pop()
        self._deletions = [
            _Deletion(edit.moved(Span(start, start)).start, text)
            for start, text in self._deletions[-_KEPT:]
        ]
        if old:
            self._deletions.append(_Deletion(edit.start, old[:_LONGEST]))
        self._is_running = not edit.new
