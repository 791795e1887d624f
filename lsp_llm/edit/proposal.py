"""A change that an action proposes, with what speaks against it."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from lsp_llm.text.change import Change, FileChange, Hunk
from lsp_llm.text.delta import Delta
from lsp_llm.text.diff import edits_between
from lsp_llm.text.edit import Edit
from lsp_llm.text.lines import split_lines
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import shared_ends, unix_lines, with_line_ends

_CONTEXT_LINES = 3


@dataclass(frozen=True)
class Proposal:
    """A change to one file. With an objection, it is made only if the user says so."""

    change: Change
    span: Span
    """The stretch that it rewrites, which holds all of its edits."""
    objection: str = ""
    imports: tuple[str, ...] = ()
    """Those that it adds, away from the code that it rewrites."""
    answer: str = ""
    """What the model said."""

    @classmethod
    def replacing(cls, base: Snapshot, span: Span, text: str, depends_on: Span | None) -> Self:
        """`text` has `\\n` line ends."""
        is_same = text == unix_lines(span.of(base.text))
        edits = () if is_same else FileChange.replacing(base, span, text).edits
        return cls(Change((FileChange(base, edits, depends_on),)), span)

    @classmethod
    def of(cls, base: Snapshot, text: str, depends_on: Span | None, objection: str = "") -> Self:
        """What gives `base` this text. The text and `depends_on` are as in `plain(base.text)`."""
        old, at, edits, growth = plain(base.text), offsets_in(base.text), [], 0
        for edit in edits_between(old, text):
            span = Span(at(edit.start - growth), at(edit.old_end - growth))
            edits.append(Edit(span.start, span.of(base.text), with_line_ends(edit.new, base.text)))
            growth += len(edit.new) - len(edit.old)
        depends_on = depends_on and Span(*map(at, depends_on))
        span = hull(depends_on or Span(at(0), len(base.text)), *(each.span for each in edits))
        return cls(Change((FileChange(base, tuple(edits), depends_on),)), span, objection)

    @property
    def file(self) -> FileChange:
        return self.change.files[0]

    @property
    def text(self) -> str:
        """What replaces `span`, with `\\n` line ends."""
        result = self.file.result
        growth = len(result) - len(self.file.base.text)
        return unix_lines(result[self.span.start : self.span.end + growth])

    def with_file(self, file: FileChange) -> Self:
        return replace(self, change=replace(self.change, files=(file,)))

    def after(self, delta: Delta) -> Self | None:
        """The same in the next version of its file. None if that makes it stale."""
        if not (change := self.change.after(delta)):
            return None
        span = hull(delta.moved(self.span), *(edit.span for edit in change.files[0].edits))
        return replace(self, change=change, span=span)

    def diff(self, path: str) -> str:
        """As a unified diff."""
        old = [line.rstrip("\r\n") for line in split_lines(self.file.base.text)]
        rows, growth = [f"--- {path}", f"+++ {path}"], 0
        for hunks in _near_each_other(self.file.hunks()):
            start = done = max(hunks[0].line - _CONTEXT_LINES, 0)
            body: list[str] = []
            for hunk in hunks:
                body += (f" {line}" for line in old[done : hunk.line])
                body += [f"-{line}" for line in hunk.old] + [f"+{line}" for line in hunk.new]
                done = hunk.line + len(hunk.old)
            body += (f" {line}" for line in old[done : done + _CONTEXT_LINES])
            was, now = (sum(row[0] != mark for row in body) for mark in "+-")
            rows += [f"@@ -{start + 1},{was} +{start + 1 + growth},{now} @@", *body]
            growth += now - was
        return "\n".join(rows)


def plain(text: str) -> str:
    """With `\\n` line ends and no byte order mark, as all the work on an answer takes it."""
    return unix_lines(text).removeprefix("\ufeff")


def offsets_in(text: str) -> Callable[[int], int]:
    """What gives the offset in a text for one in its plain form."""
    mark = int(text.startswith("\ufeff"))
    ends = [found.start() - mark - count for count, found in enumerate(re.finditer("\r\n", text))]
    return lambda offset: offset + mark + bisect_left(ends, offset)


def hull(*spans: Span) -> Span:
    """The shortest span that holds them all."""
    return Span(min(each.start for each in spans), max(each.end for each in spans))


def changed_lines(old: str, new: str) -> tuple[Span, Span]:
    """In each of two texts with `\\n` line ends, the lines from the first change to the last."""
    head, tail = shared_ends(old, new)
    start, rest = old.rfind("\n", 0, head) + 1, old[len(old) - tail :].partition("\n")
    are_whole = all(each[len(each) - tail - 1 : len(each) - tail] in "\n" for each in (old, new))
    kept = tail if are_whole else len(rest[1]) + len(rest[2])
    return Span(start, len(old) - kept), Span(start, len(new) - kept)


def _near_each_other(hunks: Iterator[Hunk]) -> list[list[Hunk]]:
    groups: list[list[Hunk]] = []
    reach = -1
    for hunk in hunks:
        if hunk.line > reach:
            groups.append([])
        groups[-1].append(hunk)
        reach = hunk.line + len(hunk.old) + 2 * _CONTEXT_LINES
    return groups
