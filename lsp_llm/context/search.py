"""Finding the code that a question in plain words is about."""

import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby

from lsp_llm.context.files import Files, Reference
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.outline import Outline, outline_of
from lsp_llm.syntax.sections import Section, sections
from lsp_llm.text.chat_header import is_chat
from lsp_llm.text.lines import indentation, line_before, whole_lines
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import unix_lines
from lsp_llm.text.terms import STOP_WORDS, parts_of
from lsp_llm.workspace.questions import Search

MOST_HITS = 20
NOTHING_FOUND = "A search of the project found no code for this question."
LEAST_COVERAGE = 0.3
"""Of the question's weight. A word that the project lacks weighs most, so it is hard to reach."""
_MOST_FILES, _MOST_CHARACTERS = 12, 300_000
# BM25's two constants, and what a term counts for in each field. `benchmarks.search` weighs them.
_SATURATION, _LENGTH_SHARE, _USUAL_LENGTH = 1.0, 0.3, 600
_IN_NAME, _IN_PATH = 4.0, 0.6
_EXACT_NAME, _NO_FUNCTION = 2.0, 0.7
_LENDERS, _LENT, _NAMESAKE = 3, 0.3, 0.7
_SHARE_OF_A_HIT, _LEAST_FOR_A_HIT, _FRAME = 0.35, 600, 90
_KEPT_COMMENT_LINES = 1
_CALL = re.compile(r"\b[^\W\d]\w+(?=\()")


@dataclass(frozen=True)
class _File:
    """A file that is searched, with `\\n` line ends."""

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
    section: Section
    _file: _File
    _search: Search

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
        return self._search.coverage(name)

    def heading(self) -> Reference:
        """The line that names a definition; of a paragraph, the one that matches best."""
        text, (span, definition) = self.snapshot.text, self.section
        lines = span.of(text).split("\n")
        if definition:
            number = text.count("\n", span.start, self._name_span.start)
        else:
            number = max(range(len(lines)), key=lambda n: self._search.coverage(lines[n]))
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
        worth = [self._search.coverage(line) ** 2 for line in lines.values()]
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


def find(question: str, files: Files, subject: str = "") -> list[Hit]:
    """The best first. It reads files, so call it off the event loop."""
    search = files.workspace.search.about(question, subject)
    hits = [hit for file in _likeliest(search, files) for hit in _hits_in(file, search)]
    hits.sort(key=lambda hit: -hit.score)
    least = LEAST_COVERAGE * sum(term.weight for term in search.terms)
    if not any(hit.coverage >= least for hit in hits[:MOST_HITS]):
        return []
    return _without_namesakes(_with_callees(hits))[:MOST_HITS]


def spoken_of(text: str, files: Files) -> Iterator[str]:
    """The names that a text spells out in words, as "the retry delay" does `retry_delay`."""
    for hit in find(text, files)[:_LENDERS]:
        parts = [part for part in parts_of(hit.name) if part not in STOP_WORDS]
        if parts and all(map(hit.bearing_of, parts)):
            yield hit.name


def passages(hits: Sequence[Hit], room: int) -> list[Reference]:
    """As many as fit. Each may take a share of what is left, so the best are the longest."""
    given: list[Reference] = []
    for hit in hits:
        most = min(max(int(room * _SHARE_OF_A_HIT), _LEAST_FOR_A_HIT), room - _FRAME)
        if most > _FRAME and (passage := hit.passage(most)).text and len(passage.quoted()) <= room:
            given.append(passage)
            room -= len(passage.quoted())
    return given


def _with_callees(hits: list[Hit]) -> list[Hit]:
    """What the best hits call gains some of their score, since that is where the work is done."""
    lent: dict[str, float] = {}
    for hit in reversed(hits[:_LENDERS]):
        lent |= dict.fromkeys(hit.calls(), _LENT * hit.score)
    raised = (replace(hit, score=hit.score + lent.get(hit.name, 0)) for hit in hits[1:])
    return [hits[0], *sorted(raised, key=lambda hit: -hit.score)]


def _without_namesakes(hits: list[Hit]) -> list[Hit]:
    """A second definition of a name, such as an overload or an async twin, mostly says the same."""
    seen: Counter[str] = Counter()

    def score(hit: Hit) -> float:
        seen[hit.name] += bool(hit.name)
        return hit.score * _NAMESAKE ** max(seen[hit.name] - 1, 0)

    scores = list(map(score, hits))
    return [hits[0], *(hits[n] for n in sorted(range(1, len(hits)), key=lambda n: -scores[n]))]


def _likeliest(search: Search, files: Files) -> Iterator[_File]:
    room = _MOST_CHARACTERS
    untitled = (each for each in files.open_documents if each.uri.startswith("untitled:"))
    unsaved = {each.uri: each for each in untitled if files.may_quote(each)}
    for source in search.files(_MOST_FILES):
        found = (unsaved.get(source.key) or files.readable(source.key)) if room > 0 else None
        if found and not is_chat(found.uri, found.text):
            room -= len(found.text)
            yield _File(replace(found, text=unix_lines(found.text)), source.path)


def _hits_in(file: _File, search: Search) -> Iterator[Hit]:
    text, terms = file.snapshot.text, search.terms
    in_path, worth = search.counts(file.path), search.worth_of(file.path)
    for section in sections(file.structure, text):
        if not (counts := search.counts(body := section.span.of(text))):
            continue
        length = 1 - _LENGTH_SHARE + _LENGTH_SHARE * max(len(body), 200) / _USUAL_LENGTH
        definition = section.definition
        in_name = search.counts(definition.name) if definition else {}
        in_owner = search.counts(definition.owner) if definition else {}
        score = coverage = 0.0
        for number in {*counts, *in_path, *in_owner}:
            around = min(in_path.get(number, 0) + in_owner.get(number, 0), 1)
            count = counts.get(number, 0) / length + _IN_PATH * around
            count += _IN_NAME * min(in_name.get(number, 0), 1)
            share = min(max(counts.get(number, 0), around), 1)
            coverage += math.inf if terms[number].is_name else terms[number].weight * share
            score += terms[number].weight * math.sqrt(share) * count / (count + _SATURATION)
        yield Hit(score * worth * _worth_of(section, search), coverage, section, file, search)


def _worth_of(section: Section, search: Search) -> float:
    """More for a definition that the question names, and less for what only declares."""
    if not (definition := section.definition):
        return _NO_FUNCTION
    if any(term.is_name and term.text == definition.name for term in search.terms):
        return _EXACT_NAME
    return 1 if definition.kind == "function" and definition.body else _NO_FUNCTION


def _size(lines: dict[int, str]) -> int:
    return sum(len(line) + 1 for line in lines.values())
