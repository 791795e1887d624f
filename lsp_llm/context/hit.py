"""What a search found, and how much of it to show."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby

from lsp_llm.context.files import Reference
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.outline import Outline, outline_of
from lsp_llm.syntax.sections import FileSection
from lsp_llm.text.lines import indentation, line_before, whole_lines
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.workspace.questions import SearchQuery

_KEPT_COMMENT_LINES = 1
_CALL = re.compile(r"\b[^\W\d]\w+(?=\()")


@dataclass(frozen=True)
class SearchedFile:
    """A file that is searched, with `\\n` line ends and without its secrets."""

    snapshot: Snapshot
    path: str

    @cached_property
    def structure(self) -> Outline:
        return outline_of(language_of(self.snapshot), self.snapshot.text)

    @cached_property
    def prose(self) -> list[Span]:
        """Comments, and strings on lines of their own."""
        text, structure = self.snapshot.text, self.structure
        docstrings = (each for each in structure.strings if "\n" in each.of(text))
        spans = (*structure.comments, *docstrings)
        return sorted(each for each in spans if not line_before(text, each.start).strip())


@dataclass(frozen=True)
class Hit:
    """A definition or a paragraph that may answer a question."""

    score: float
    coverage: float
    """The weight of the terms that it holds. An exact name is enough by itself."""
    section: FileSection
    _file: SearchedFile
    _query: SearchQuery

    @property
    def snapshot(self) -> Snapshot:
        return self._file.snapshot

    @property
    def name(self) -> str:
        return self.section.definition.name if self.section.definition else ""

    @property
    def _name_span(self) -> Span:
        span = self.section.definition.span if self.section.definition else self.section.span
        named = re.compile(rf"(?m)^(?![ \t]*(?:@|#\[)).*?\b({re.escape(self.name)})\b")
        found = named.search(
            self.snapshot.text, whole_lines(self.snapshot.text, span).start, span.end
        )
        return Span(*found.span(1)) if found else Span(span.start, span.start)

    def calls(self) -> dict[str, Span]:
        """The other names that it calls, each with its place."""
        found = _CALL.finditer(self.snapshot.text, *self.section.span)
        return {each[0]: Span(*each.span()) for each in found if each[0] != self.name}

    def bearing_of(self, name: str) -> float:
        """How much of the question a name holds."""
        return self._query.coverage(name)

    def heading(self) -> Reference:
        """The line that names a definition; of a paragraph, the one that matches best."""
        text, (span, definition) = self.snapshot.text, self.section
        lines = span.of(text).split("\n")
        if definition:
            number = text.count("\n", span.start, self._name_span.start)
        else:
            number = max(range(len(lines)), key=lambda n: self._query.coverage(lines[n]))
        return self._reference(number, lines[number])

    def passage(self, room: int) -> Reference:
        """All of it if that fits; else less of its comments, and then the lines that match best."""
        lines = dict(enumerate(self.section.span.of(self.snapshot.text).split("\n")))
        if _size(lines) > room // 3:
            lines = self._without_long_comments(lines)
        if _size(lines) > room:
            lines = self._best_lines(lines, room)
        shown: list[str] = []
        for number, line in lines.items():
            is_after_gap = shown and number - 1 not in lines
            shown += [f"{indentation(line)}..."] * bool(is_after_gap) + [line]
        return self._reference(min(lines, default=0), "\n".join(shown))

    def _without_long_comments(self, lines: dict[int, str]) -> dict[int, str]:
        text, span = self.snapshot.text, self.section.span
        prose = {
            first + more
            for each in self._file.prose
            if span.start <= each.start < span.end
            for first in [text.count("\n", span.start, each.start)]
            for more in range(each.of(text).rstrip().count("\n") + 1)
        }
        runs = (list(run) for is_prose, run in groupby(lines, prose.__contains__) if is_prose)
        # The last line closes a docstring or a block of comment.
        dropped = {number for run in runs for number in run[_KEPT_COMMENT_LINES:-1]}
        return {number: line for number, line in lines.items() if number not in dropped}

    def _best_lines(self, lines: dict[int, str], room: int) -> dict[int, str]:
        """The heading, and the run of lines whose middle holds the most of the question."""
        heading = self.heading().line - self._reference(0, "").line
        kept = {heading: lines[heading]} if len(lines.get(heading, " " * room)) < room // 2 else {}
        numbers, room = list(lines), room - _size(kept)
        ends = [0, *accumulate(len(line) + 1 for line in lines.values())]
        worth = [self._query.coverage(line) ** 2 for line in lines.values()]
        runs = []
        for first in range(len(numbers)):
            last = bisect_right(ends, ends[first] + room) - 1
            middle, half = (first + last - 1) / 2, last - first + 1
            score = sum(worth[n] * (1 - abs(n - middle) / half) for n in range(first, last))
            runs.append((score, -first, last))
        _, first, last = max(runs)
        return dict(sorted((kept | {n: lines[n] for n in numbers[-first:last]}).items()))

    def _reference(self, line: int, text: str) -> Reference:
        first = self.snapshot.text.count("\n", 0, self.section.span.start) + 1
        return Reference(self.snapshot.uri, self._file.path, first + line, text)


def _size(lines: dict[int, str]) -> int:
    return sum(len(line) + 1 for line in lines.values())
