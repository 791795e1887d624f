"""The code around a cursor, cut down so that reading it costs the same in any size of file.

Whole statements far from the cursor are left out, and what encloses the cursor stays. The rest is
a small program that parses as the file does, and it is kept while the user types inside it.
"""

import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain, pairwise

from tree_sitter import Node

from lsp_llm.syntax import lexed, parsed, trees
from lsp_llm.syntax.delimiters import BLOCK_COMMENTS, Delimiter
from lsp_llm.syntax.languages import Language, language_of
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import LINE_END, unix_lines

_WIDE_REACH, _NARROW_REACH = 32_000, 1200
_SMALL_PROGRAM = 2500
_NEAR = 200
_MOST_NEAR = 2500
_LONGEST_SIDE = 8000
_TOP_LEVEL = re.compile(r"(?:\r\n|\r(?!\n)|\n){2}(?=[^\s)\]}])")
_REST_OF_LINE = re.compile(r"[ \t]*(?:\r\n|\r|\n|\Z)")


@dataclass(frozen=True)
class Reading:
    """What a parser makes of an insertion in its place. Offsets count from the cursor."""

    delimiters: list[Delimiter]
    """Those in the inserted text, and at least the unpaired ones around it."""
    is_keyword: Callable[[int], bool]
    """Whether the character there is part of a keyword that needs something after it."""


@dataclass(frozen=True)
class Vicinity:
    """The code on both sides of a cursor, with `\\n` line ends, to try insertions in."""

    language: Language
    before: str
    after: str

    def read(self, inserted: str = "") -> Reading:
        """How the code reads with a text inserted at the cursor."""
        # With nothing between them, the insertion's last quote and the document's first would join.
        gap = " " if inserted and self.after[:1] != "\n" else ""
        if not inserted and self.before[-1:] == self.after[:1] in tuple("\"'`$/"):
            gap = "x"
        cursor, end = len(self.before), len(self.before) + len(inserted)
        text = self.before + inserted + gap + self.after + _end_of_any_comment(self.language)
        if self.language.grammar:
            root = _parse(self.language, text)
            found = parsed.delimiters_of(root, text, Span(cursor, end))
            is_keyword = partial(parsed.is_leading_keyword, root)
        else:
            tokens = list(lexed.tokens_of(self.language, text))
            found = lexed.delimiters_of(self.language, text, tokens)
            is_keyword = partial(lexed.is_keyword, tokens)
        delimiters = [
            each.shifted(-cursor - (len(gap) if each.start > end else 0))
            for each in found
            if each.start <= end + len(gap) + len(self.after)
        ]
        return Reading(delimiters, lambda offset: is_keyword(cursor + offset))

    def errors(self, inserted: str = "") -> int:
        """How many syntax errors there are with the text inserted. Without a grammar, none."""
        if not self.language.grammar:
            return 0
        return trees.count_errors(_parse(self.language, self.before + inserted + self.after))

    def adds_errors(self, inserted: str, closers: str = "") -> bool:
        """Whether the text is wrong however the user ends it. `closers` are still to be typed."""
        known = max(self.errors(), self.errors(closers))
        endings = (
            ending
            for tail in self.language.endings
            for ending in dict.fromkeys((tail, closers + tail, tail + closers))
        )
        return all(self.errors(inserted + ending) > known for ending in endings)


@dataclass(frozen=True)
class _Frame:
    """What stands around the lines near a cursor: as the document has it, and cut down."""

    language: Language
    start: int
    from_end: int
    above: str
    below: str
    lead: str
    trail: str

    def around(self, text: str, offset: int) -> Vicinity | None:
        """None unless the cursor is near, and all that has changed is near too."""
        end = len(text) - self.from_end
        if (
            self.start <= offset <= end <= self.start + _MOST_NEAR
            and text.endswith(self.above, 0, self.start)
            and text.startswith(self.below, end)
        ):
            before, after = self.lead + text[self.start : offset], text[offset:end] + self.trail
            return Vicinity(self.language, unix_lines(before), unix_lines(after))
        return None


_frames: deque[_Frame] = deque(maxlen=4)


def vicinity_of(snapshot: Snapshot, offset: int) -> Vicinity:
    language, text = language_of(snapshot), snapshot.text
    for frame in _frames:
        if frame.language == language and (vicinity := frame.around(text, offset)):
            return vicinity
    reach = _WIDE_REACH if language.grammar else _NARROW_REACH
    frame, vicinity = _frame(language, text, offset, reach)
    # Code that does not parse cannot be cut down, and says little about the cursor's place.
    if len(frame.lead) + len(frame.trail) > _SMALL_PROGRAM and (errors := vicinity.errors()):
        narrow_frame, narrow = _frame(language, text, offset, _NARROW_REACH)
        code = vicinity.before + vicinity.after
        wins_ties = len(code) > _LONGEST_SIDE
        if narrow.errors() < errors + wins_ties or not trees.was_read(_parse(language, code), code):
            frame, vicinity = narrow_frame, narrow
    _frames.appendleft(frame)
    return vicinity


def _frame(language: Language, text: str, offset: int, reach: int) -> tuple[_Frame, Vicinity]:
    start, end = _reach(language, text, offset, reach)
    near = Span(max(offset - _NEAR, start), min(offset + _NEAR, end))
    prelude = "<?php\n" if start and language.name == "php" else ""
    code, shift = prelude + text[start:end], start - len(prelude)
    kept = Span(near.start - shift, near.end - shift)
    gaps = sorted(_far_statements(language, code, kept)) if language.grammar else []
    lead = _without(code, Span(0, kept.start), gaps)[-_LONGEST_SIDE:]
    trail = _without(code, Span(kept.end, len(code)), gaps)[:_LONGEST_SIDE]
    above, below = text[start : near.start], text[near.end : end]
    frame = _Frame(language, near.start, len(text) - near.end, above, below, lead, trail)
    vicinity = frame.around(text, offset)
    assert vicinity
    return frame, vicinity


def _reach(language: Language, text: str, offset: int, reach: int) -> Span:
    """The part of a long text that is read. It starts and ends between statements if it can."""
    start, end = max(offset - reach, 0), min(offset + reach, len(text))
    if start:
        start = _boundary(language, text, Span(start, offset)) or offset - _NARROW_REACH
    if end < len(text):
        end = _boundary(language, text, Span(offset + reach // 3, end)) or offset + reach // 3
    return Span(start, end)


def _boundary(language: Language, text: str, within: Span) -> int | None:
    """The start of a line. A definition is the best, since any other line may be in a string."""
    starts = [found.end() for found in _TOP_LEVEL.finditer(text, *within)]
    definitions = (at for at in starts if language.starts_definition(text[at : at + _NEAR]))
    lines = (found.end() for found in LINE_END.finditer(text, *within))
    return next(chain(definitions, starts, lines), None)


def _far_statements(language: Language, code: str, near: Span) -> Iterator[Span]:
    """The lines of statements and of a list's items that can go. The first of each stays."""
    waiting = [trees.parse(language, code)]
    while waiting:
        parent = waiting.pop()
        may_go = trees.is_root(parent)
        children = parent.children
        commas = [node if node.type == "," else None for node in (*children, parent)]
        for index, node in enumerate(children):
            if not node.is_named:
                continue
            if (
                node.type in trees.COMMENTS
                and (many := trees.comments_in(language, node, code))[1:]
            ):
                runs = (Span(first.start, second.start) for first, second in pairwise(many))
                yield from (run for run in runs if run.end <= near.start or near.end <= run.start)
                continue
            is_statement = trees.is_statement(node, parent)
            last = node if is_statement and may_go else commas[index - 1] and commas[index + 1]
            lines = _own_lines(node, last.end_byte, code) if last else None
            if lines and (lines.end <= near.start or near.end <= lines.start):
                yield lines
            elif node.end_byte - node.start_byte > _NEAR:
                waiting.append(node)
            may_go |= is_statement and node.type not in trees.COMMENTS


def _own_lines(node: Node, end: int, code: str) -> Span | None:
    start = node.start_byte - node.start_point.column
    rest = _REST_OF_LINE.match(code, end - (code[end - 1 : end] == "\n"))
    if node.has_error or not rest or code[start : node.start_byte].strip():
        return None
    return Span(start, rest.end())


def _without(code: str, span: Span, gaps: list[Span]) -> str:
    pieces, position = [], span.start
    for gap in gaps:
        if position <= gap.start < span.end:
            between = code[position : gap.start]
            pieces.append(between if between.strip() or position == span.start else "")
            position = gap.end
    return "".join([*pieces, code[position : span.end]])


def _end_of_any_comment(language: Language) -> str:
    """An empty block comment. It ends one that is still open, which parsers would not see."""
    marker = language.comment.partition(" ")[0]
    opener = "/*" if marker.startswith("//") else "--[[" if language.name == "lua" else marker
    return f"\n{opener} {BLOCK_COMMENTS[opener]}" if opener in BLOCK_COMMENTS else ""


_parse = lru_cache(maxsize=16)(trees.parse)
