"""The log of what the user changed lately, with keys gathered into the edits that they meant."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from lsp_llm.text.delta import Delta
from lsp_llm.text.edit import Edit
from lsp_llm.text.lines import split_lines
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import LINE_END, shared_ends, squeezed, unix_lines

_KEPT = 48
# Beyond these, a change is a paste, a generator's output or another version of the file.
_MAX_CHARACTERS, _MAX_PLACES, _MAX_EDITS = 2400, 24, 128
_LAYOUT = re.compile(r"""[\s,;()'"]+""")


@dataclass(frozen=True)
class RecentEdit:
    """One thing that the user did, as whole lines with `\\n` at their ends."""

    uri: str
    span: Span
    """Where the lines are now. It is empty if they were deleted."""
    before: str
    after: str


@dataclass(frozen=True)
class _Entry:
    """Every line that a run of keys went through, whether or not it ended up different."""

    uri: str
    span: Span
    before: str
    after: str
    step: int
    """The number of the last change that added to it."""

    def meant(self) -> RecentEdit:
        old, new = split_lines(self.before), split_lines(self.after)
        head, tail = shared_ends(old, new)
        before, after = ("".join(lines[head : len(lines) - tail]) for lines in (old, new))
        start = min(self.span.start + sum(map(len, new[:head])), self.span.end)
        span = Span(start, min(start + len(after), self.span.end))
        return RecentEdit(self.uri, span, unix_lines(before), unix_lines(after))


class RecentEdits:
    """The latest edits of all documents. Recording a key takes the same time in any file."""

    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._step = 0

    def record(self, delta: Delta) -> None:
        uri, text = delta.after.uri, delta.before.text
        if not delta.edits:
            return
        if _is_formatting(delta):
            self.follow(delta)
        elif _is_another_version(delta):
            self.forget(uri)
        else:
            self._step += 1
            for edit in delta.edits[:-1]:
                self._add(uri, text, edit)
                text = edit.applied_to(text)
            self._add(uri, text, delta.edits[-1])
            del self._entries[:-_KEPT]

    def follow(self, delta: Delta) -> None:
        """Keeps places right through a change that is not the user's own."""
        for edit in delta.edits:
            self._entries = [_moved(entry, delta.after.uri, edit) for entry in self._entries]
        self._step += 1

    def forget(self, uri: str) -> None:
        self._entries = [entry for entry in self._entries if entry.uri != uri]

    def newest(self, limit: int) -> list[RecentEdit]:
        """The newest first. Edits that change only white space are left out."""
        found: list[RecentEdit] = []
        for entry in reversed(self._entries):
            if len(found) < limit and squeezed(entry.before) != squeezed(entry.after):
                found.append(entry.meant())
        return found

    def _add(self, uri: str, text: str, edit: Edit) -> None:
        lines = _lines_around(text, edit)
        joined = [
            entry
            for entry in self._entries
            if lines
            and entry.uri == uri
            and entry.step >= self._step - 1
            and _meet(entry.span, lines)
            and entry.span.of(text) == entry.after
        ]
        self._entries = [_moved(entry, uri, edit) for entry in self._entries if entry not in joined]
        if lines:
            self._keep(_gathered(uri, text, edit, lines, joined, self._step))

    def _keep(self, new: _Entry) -> None:
        if new.before == new.after or max(len(new.before), len(new.after)) > _MAX_CHARACTERS:
            return
        for old in reversed(self._entries):
            if old.uri == new.uri and _meet(old.span, new.span) and _undoes(new, old):
                self._entries.remove(old)
                return
        self._entries.append(new)


def _gathered(
    uri: str, text: str, edit: Edit, lines: Span, joined: list[_Entry], step: int
) -> _Entry:
    """One entry for an edit and the entries that it goes on with."""
    spans = [lines, *(entry.span for entry in joined)]
    whole = Span(min(span.start for span in spans), max(span.end for span in spans))
    before = whole.of(text)
    after = replace(edit, start=edit.start - whole.start).applied_to(before)
    for entry in sorted(joined, key=lambda entry: entry.span, reverse=True):
        before = Edit(entry.span.start - whole.start, entry.after, entry.before).applied_to(before)
    return _Entry(uri, Span(whole.start, whole.start + len(after)), before, after, step)


def _lines_around(text: str, edit: Edit) -> Span | None:
    """The whole lines that an edit lies in. None if they are too long to be written by hand."""
    reach = max(edit.start - _MAX_CHARACTERS, 0)
    start = max(text.rfind("\n", reach, edit.start), text.rfind("\r", reach, edit.start)) + 1
    found = LINE_END.search(text, edit.old_end, edit.old_end + _MAX_CHARACTERS)
    end = found.end() if found else len(text)
    return Span(start, end) if end - start <= _MAX_CHARACTERS else None


def _moved(entry: _Entry, uri: str, edit: Edit) -> _Entry:
    if entry.uri != uri or entry.span.end <= edit.start:
        return entry
    return replace(entry, span=edit.moved(entry.span))


def _meet(one: Span, other: Span) -> bool:
    return one.start == other.start or (one.start < other.end and other.start < one.end)


def _undoes(new: _Entry, old: _Entry) -> bool:
    undoing, done = new.meant(), old.meant()
    return (undoing.before, undoing.after) == (done.after, done.before)


def _places(delta: Delta) -> list[list[Edit]]:
    """The edits, with those in neighbouring lines together. Eglot sends a run of keys at once."""
    places = [[delta.edits[0]]]
    for last, edit in pairwise(delta.edits):
        start, end = sorted((last.new_end, edit.start))
        between = delta.after.text[start : min(end, start + _MAX_CHARACTERS)]
        if len(LINE_END.findall(between)) > 1:
            places.append([])
        places[-1].append(edit)
    return places


def _replaces_all(delta: Delta) -> bool:
    """Whether the editor sent a whole text, of which the edits are only the differences."""
    return delta.cursor is None or delta.cursor == len(delta.after.text) > delta.edits[-1].new_end


def _is_formatting(delta: Delta) -> bool:
    """Whether several lines changed at once, and only in what formatters add and remove."""
    edits = delta.edits
    if any(_LAYOUT.sub("", edit.old) != _LAYOUT.sub("", edit.new) for edit in edits):
        return False
    if len(edits) > 1 and _replaces_all(delta):
        return True
    if len(_places(delta)) > 1:
        return len({(edit.old, edit.new) for edit in edits}) > 1
    return any(edit.old and edit.new and LINE_END.search(edit.old + edit.new) for edit in edits)


def _is_another_version(delta: Delta) -> bool:
    """Whether the file was pasted over or reloaded. Several cursors all type the same."""
    old, new = "".join(e.old for e in delta.edits), "".join(e.new for e in delta.edits)
    if max(len(old), len(new)) > _MAX_CHARACTERS or len(delta.edits) > _MAX_EDITS:
        return True
    places = _places(delta)
    if len(places) > (1 if _replaces_all(delta) else _MAX_PLACES):
        return True
    if len({"".join(edit.new for edit in place).strip() for place in places}) > 2:
        return True
    is_most = len(old) > len(delta.before.text) / 2 and len(LINE_END.findall(old)) > 2
    return is_most and bool(new)
