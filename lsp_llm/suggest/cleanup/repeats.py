"""Finds where a suggestion repeats what follows it, what precedes it or was deleted, or itself."""

import re
from itertools import accumulate

from lsp_llm.suggest.cleanup.insertion import Cut, Insertion
from lsp_llm.suggest.cleanup.surroundings import Surroundings
from lsp_llm.syntax.delimiters import CLOSING_BRACKETS

_LETTERS = re.compile(r"[^\W\d]{2}|[^\W\d].*[=(]")
_LOOP_CHARACTERS = 128
_LOOP_LINES = 8


def rest_of_line(text: str, insertion: Insertion) -> Cut | None:
    """Where a one-line suggestion runs into the text after the cursor."""
    place = insertion.place
    rest, line = place.rest.strip(), text.rstrip()
    has_words = _LETTERS.search(rest) is not None
    if not rest or (_starts_with_closer(place) and not has_words):
        return None
    for match in re.finditer(re.escape(rest[0]), line):
        start, overlap = match.start(), line[match.start() :]
        passed = has_words and overlap.startswith(rest) and not _splits_word(overlap, len(rest))
        reached = rest.startswith(overlap) and not _splits_word(rest, len(overlap))
        by_chance = overlap.isalnum() and overlap != rest and _splits_word(line, start)
        if (passed or reached) and not by_chance and not insertion.open_at(start):
            return Cut(start, final=passed and not reached)
    return None


def deleted_text(text: str, place: Surroundings, *, finished: bool) -> Cut | None:
    """At its start, if it brings back what the user has just deleted, or the start of that."""
    line = text.strip().partition("\n")[0].rstrip()
    for deleted in place.deleted if line else ():
        if line.startswith(deleted) and not _splits_word(line, len(deleted)):
            return Cut(0, final=text.strip() != deleted or not deleted[-1].isalnum())
        if deleted.startswith(line) and not (finished and _splits_word(deleted, len(line))):
            return Cut(0, final=False)
    return None


def following_lines(text: str, insertion: Insertion, *, finished: bool) -> Cut | None:
    """Where the suggestion starts to write the lines below it again."""
    if not (place := insertion.place).below:
        return None
    lines = [(start, line, whole) for start, line, whole in _lines(text, place) if line]
    for index, (start, line, _) in enumerate(lines):
        if line != place.below[0] or line.lstrip().startswith(CLOSING_BRACKETS):
            continue
        if insertion.open_at(start) or (start == 0 and text.startswith("\n")):
            continue
        for (_, written, whole), existing in zip(lines[index:], place.below, strict=False):
            if written != existing and (whole or finished or not existing.startswith(written)):
                break
            if whole and _is_statement(written):
                return Cut(start)
        else:
            return Cut(start, final=False)
    return None


def line_loop(text: str, place: Surroundings) -> Cut | None:
    """Where a line or a run of lines comes round again."""
    above = [line.rstrip() for line in place.above[-2 * _LOOP_LINES :] if line.strip()]
    written = [entry for entry in _lines(text, place) if entry[1]]
    lines = above + [line for _, line, _ in written]
    for end in range(len(above) + 1, len(lines) + 1):
        for period in range(1, min(_LOOP_LINES, end - len(above)) + 1):
            if end <= period or lines[end - 1] != lines[end - 1 - period]:
                continue
            run = lines[end - period : end]
            # Rows of numbers do repeat in real files, so they get more rope.
            copies = 2 if any(_LETTERS.search(line) for line in run) else 8
            start = written[end - period - len(above)][0]
            if lines[:end][-period * copies :] == run * copies and text[start:][:1] != "\n":
                return Cut(start, final=written[end - 1 - len(above)][2])
    return None


def character_loop(text: str) -> Cut | None:
    """Where a short piece starts to repeat without end within a line."""
    for start in range(0, len(text) - _LOOP_CHARACTERS + 1, 8):
        window = text[start : start + _LOOP_CHARACTERS]
        period = window.find(window[: _LOOP_CHARACTERS // 3], 1)
        if 0 < period <= _LOOP_CHARACTERS // 3 and window[period:] == window[:-period]:
            if "\n" in window:
                continue
            while start and text[start - 1] == text[start - 1 + period]:
                start -= 1
            return Cut(start + period)
    return None


def _lines(text: str, place: Surroundings) -> list[tuple[int, str, bool]]:
    """Each line's start in `text`, its text as it would stand, and whether it has ended."""
    pieces = text.split("\n")
    starts = [0, *accumulate(len(piece) + 1 for piece in pieces[:-1])]
    pieces[0] = place.head + pieces[0]
    return [
        (start, piece.rstrip(), start != starts[-1])
        for start, piece in zip(starts, pieces, strict=True)
    ]


def _starts_with_closer(place: Surroundings) -> bool:
    """Closers are judged by what they pair with, and not by their looks."""
    if place.inside and place.inside.closed:
        return place.rest.lstrip().startswith(place.inside.opener.closer)
    return place.rest.lstrip().startswith(CLOSING_BRACKETS) or (
        place.rest[0] == ">" and "<" in place.head
    )


def _is_statement(line: str) -> bool:
    """Headers, decorators and punctuation begin many siblings, so alone they prove no repeat."""
    line = line.strip()
    if line in ("```", "end", "fi", "done"):
        return True
    return bool(_LETTERS.search(line)) and line[0] != "@" and line[-1] not in ":{(["


def _splits_word(text: str, index: int) -> bool:
    return 0 < index < len(text) and text[index - 1 : index + 1].replace("_", "a").isalnum()
