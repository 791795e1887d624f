"""A change that an action proposes, with what speaks against it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from lsp_llm.text.change import Change, FileChange, Hunk
from lsp_llm.text.delta import Delta
from lsp_llm.text.lines import split_lines
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import unix_lines

_CONTEXT_LINES = 3


@dataclass(frozen=True)
class Proposal:
    """A change to one file. With an objection, it is made only if the user says so."""

    change: Change
    span: Span
    """The stretch that it rewrites, which holds all of its edits."""
    objection: str = ""

    @classmethod
    def replacing(cls, base: Snapshot, span: Span, text: str, depends_on: Span | None) -> Self:
        """`text` has `\\n` line ends."""
        is_same = text == unix_lines(span.of(base.text))
        edits = () if is_same else FileChange.replacing(base, span, text).edits
        return cls(Change((FileChange(base, edits, depends_on),)), span)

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

    def without_edits(self, objection: str = "") -> Self:
        """With an objection, a refusal that nobody can overrule."""
        return replace(self.with_file(replace(self.file, edits=())), objection=objection)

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


def hull(*spans: Span) -> Span:
    """The shortest span that holds them all."""
    return Span(min(each.start for each in spans), max(each.end for each in spans))


def _near_each_other(hunks: Iterator[Hunk]) -> list[list[Hunk]]:
    groups: list[list[Hunk]] = []
    reach = -1
    for hunk in hunks:
        if hunk.line > reach:
            groups.append([])
        groups[-1].append(hunk)
        reach = hunk.line + len(hunk.old) + 2 * _CONTEXT_LINES
    return groups
