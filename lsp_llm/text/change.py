"""The one type for whatever is proposed: ghost text, a next edit, or an edit by instruction."""

import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

from lsp_llm.text.delta import Delta
from lsp_llm.text.diff import differences, edits_between
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import with_line_ends

_LINE = re.compile(r"(?!\Z)([^\r\n]*)(?:\r\n?|\n|\Z)")
_LINE_TO_A_FEED = re.compile(r"(?!\Z)(.*?)(?:\r?\n|\Z)")


class Hunk(NamedTuple):
    """Whole lines that give way to others, without their line ends."""

    line: int
    """Where the old ones start, from 0. New ones that replace nothing go above this line."""
    old: tuple[str, ...]
    new: tuple[str, ...]


@dataclass(frozen=True)
class FileChange:
    """Edits to one file, against one version of it."""

    base: Snapshot
    edits: tuple[Edit, ...]
    """In order and apart, with the offsets and the line ends of `base`."""
    depends_on: Span | None = None
    """Text that it was worked out from, and that must stay as it is."""
    creates: bool = False
    """The file does not exist yet."""

    @classmethod
    def replacing(cls, base: Snapshot, span: Span, text: str) -> Self:
        """The smallest edits that put `text` over `span`, so that marks and folds stay."""
        old, new = span.of(base.text), with_line_ends(text, base.text)
        edits, shift = [], span.start
        for edit in edits_between(old, new):
            edits.append(replace(edit, start=edit.start + shift))
            shift -= len(edit.new) - len(edit.old)
        # LSP has no position between the two characters of a line end.
        ends = (at for edit in edits for at in edit.span)
        if any(at and base.text.startswith("\r\n", at - 1) for at in ends):
            edits = [Edit(span.start, old, new)]
        return cls(base, tuple(edits), span)

    @cached_property
    def result(self) -> str:
        """The file's text with the edits made."""
        pieces: list[str] = []
        text, done = self.base.text, 0
        for edit in self.edits:
            pieces += text[done : edit.start], edit.new
            done = edit.old_end
        return "".join([*pieces, text[done:]])

    def hunks(self, *, cr_ends_line: bool = True) -> Iterator[Hunk]:
        """Only the lines around the edits are compared, since each key may ask again."""
        if not self.edits:
            return
        text = self.base.text
        start = text.rfind("\n", 0, self.edits[0].start) + 1
        end = text.find("\n", self.edits[-1].old_end) + 1 or len(text)
        first = text.count("\n", 0, start)
        if cr_ends_line:
            first += text.count("\r", 0, start) - text.count("\r\n", 0, start)
        moved = tuple(replace(edit, start=edit.start - start) for edit in self.edits)
        near = FileChange(replace(self.base, text=text[start:end]), moved)
        line = _LINE if cr_ends_line else _LINE_TO_A_FEED
        old, new = line.findall(near.base.text), line.findall(near.result)
        for was, now in differences(old, new):
            yield Hunk(first + was.start, tuple(old[slice(*was)]), tuple(new[slice(*now)]))

    def after(self, delta: Delta) -> Self | None:
        """What is left to propose once the user has made `delta`. None if that makes it stale.

        It is stale once they change what it replaces or depends on, or a character next to that.
        They may type the start of an insertion.
        """
        depends_on = self.depends_on and _undisturbed(self.depends_on, delta)
        edits = [_carried(edit, delta) for edit in self.edits]
        if (self.depends_on and not depends_on) or not all(edits):
            return None
        kept = tuple(filter(None, edits))
        return replace(self, base=delta.after, edits=kept, depends_on=depends_on)


@dataclass(frozen=True)
class Change:
    """Edits in one or more files. It keeps its id while it follows the user's typing."""

    files: tuple[FileChange, ...]
    """The first is where the user is led."""
    id: str = field(default_factory=lambda: uuid.uuid4().hex, compare=False)

    @classmethod
    def of(cls, base: Snapshot, *edits: Edit) -> Self:
        return cls((FileChange(base, edits),))

    @property
    def is_empty(self) -> bool:
        return not any(edit.old != edit.new for file in self.files for edit in file.edits)

    def after(self, delta: Delta) -> Self | None:
        """See `FileChange.after`. It is stale as a whole if it is in any file."""
        files = [each.after(delta) if each.base == delta.before else each for each in self.files]
        return replace(self, files=tuple(filter(None, files))) if all(files) else None

    def rebased(self, now: Snapshot) -> Self | None:
        """The same for a later version of a file, when the edits that led to it are not known."""
        for file in self.files:
            if file.base.uri == now.uri and file.base != now:
                return self.after(Delta.between(file.base, now))
        return self


def _carried(edit: Edit, delta: Delta) -> Edit | None:
    if edit.old:
        span = _undisturbed(edit.span, delta)
        return span and replace(edit, start=span.start)
    for made in delta.edits:
        if made.start == edit.start and not made.old and edit.new.startswith(made.new):
            edit = Edit(made.new_end, "", edit.new.removeprefix(made.new))
        elif made.start <= edit.start <= made.old_end:
            return None
        else:
            edit = replace(edit, start=made.moved(edit.span).start)
    return edit


def _undisturbed(span: Span, delta: Delta) -> Span | None:
    moved, touched = delta.followed(span)
    is_same = _neighbours(span, delta.before.text) == _neighbours(moved, delta.after.text)
    return moved if is_same and not touched else None


def _neighbours(span: Span, text: str) -> list[str]:
    """The character on each side. A line's end and the text's count as the same."""
    sides = text[max(span.start - 1, 0) : span.start], text[span.end : span.end + 1]
    return [side.strip("\r\n") for side in sides]
