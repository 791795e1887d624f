"""The part of a document that is searched, with plain line ends and a bounded size."""

import re
from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property

from lsp_llm.files.paths import path_of
from lsp_llm.semantics.checker import Location
from lsp_llm.semantics.names import SourceFile
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.languages import language_of
from lsp_llm.text.change import Change
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import LINE_END, unix_lines

REACH = 60_000
_LINE_REACH = 400
_TOP_LEVEL = re.compile(r"[\r\n](?=[^\W\d])")


class Page:
    """The text within `REACH` of a place. Its offsets are its own, and not the document's."""

    def __init__(
        self,
        snapshot: Snapshot,
        around: int,
        earlier: "Page | None" = None,
        pause: Callable[[], None] | None = None,
    ) -> None:
        self.snapshot = snapshot
        self.window = _window(snapshot.text, around)
        raw = self.window.of(snapshot.text)
        self.text = unix_lines(raw)
        known = earlier.code if earlier else None
        self.code: Code = Code(language_of(snapshot), self.text, known, pause)
        self._pairs = [found.start() for found in re.finditer("\r\n", raw)]
        self._pairs_here = [at - count for count, at in enumerate(self._pairs)]
        self._line_end = found[0] if (found := LINE_END.search(raw)) else "\n"

    def holds(self, offset: int) -> bool:
        """Whether a place of the document lies on the page."""
        return self.window.start <= offset <= self.window.end

    def offset_of(self, offset: int) -> int:
        """Where a place of the document is on the page."""
        offset -= self.window.start
        return offset - bisect_left(self._pairs, offset)

    @cached_property
    def file(self) -> SourceFile:
        return SourceFile(self.code, path_of(self.snapshot))

    def location(self, span: Span) -> Location:
        """Where a stretch of the page is in the document."""
        start, end = (self.window.start + at + bisect_left(self._pairs_here, at) for at in span)
        return Location(self.snapshot, Span(start, end))

    def word_at(self, offset: int) -> Location:
        return self.location(Span(offset, offset + len(self.code.word_at(offset))))

    def change(self, edit: Edit) -> Change:
        """An edit of the page, in the document's offsets and line ends."""
        span, new = self.location(edit.span).span, edit.new.replace("\n", self._line_end)
        return Change.of(self.snapshot, Edit(span.start, span.of(self.snapshot.text), new))

    def line_start(self, offset: int, up: int = 0) -> int:
        """The start of the line at `offset`, or of one further up. Very long lines are cut."""
        for _ in range(up + 1):
            reach = max(offset - _LINE_REACH, 0)
            start = self.text.rfind("\n", reach, max(offset, 0)) + 1 or reach
            offset = start - 1
        return start

    def line_end(self, offset: int, down: int = 0) -> int:
        """The place after the end of the line at `offset`, or of one further down."""
        for _ in range(down + 1):
            reach = min(offset + _LINE_REACH, len(self.text))
            offset = self.text.find("\n", offset, reach) + 1 or reach
        return offset

    def line_at(self, offset: int) -> str:
        return self.text[self.line_start(offset) : self.line_end(offset)]


def _window(text: str, around: int) -> Span:
    """Begins at the top level where it can, so that the text parses."""
    if len(text) <= 2 * REACH:
        return Span(0, len(text))
    start, end = max(around - REACH, 0), min(around + REACH, len(text))
    if start and (found := _TOP_LEVEL.search(text, start, around - REACH // 2)):
        start = found.end()
    if found := LINE_END.search(text, end, end + _LINE_REACH):
        end = found.end()
    return Span(start, end)
