"""Keeps a suggestion within its brackets, its string and its block."""

import re
from dataclasses import replace

from lsp_llm.suggest.cleanup.insertion import Cut, Insertion
from lsp_llm.suggest.cleanup.surroundings import Surroundings
from lsp_llm.syntax.delimiters import CLOSER_OF, CLOSING_BRACKETS
from lsp_llm.text.lines import indentation, line_before
from lsp_llm.text.words import words_of

_OPENER_OF = {closer: opener for opener, closer in CLOSER_OF.items()}
_ONLY_CLOSERS = re.compile(r"[)\]}\s]+[;,]?\s*")
_SPACED_WORD = re.compile(r"[^\W\u0e00-\U0010ffff]+")
"""A word in a script that puts spaces between its words."""


def line_limit(text: str, insertion: Insertion, most_lines: int) -> Cut | None:
    """In mid-line there is room for one line, or for a callback before the closers of its call."""
    place = insertion.place
    may_wrap = _ONLY_CLOSERS.fullmatch(place.rest) is not None
    for count, found in enumerate(re.finditer("\n", text), 1):
        wraps = may_wrap and insertion.open_at(found.start())
        if count == most_lines or (place.mid_line and not wraps):
            return Cut(found.start())
    return None


def doubled_closer(text: str, insertion: Insertion) -> Cut | None:
    """The first closing bracket, quote or tag that the document already has."""
    place = insertion.place
    outer = list(place.enclosures)
    following = place.rest.lstrip() or "".join(place.below[:1]).lstrip()
    for closer in insertion.outer_closers:
        if closer.start >= len(text):
            break
        known = [n for n, each in enumerate(outer) if each.opener.closer == closer.closer]
        closed = outer[known[-1]].closed if known else following.startswith(closer.closer)
        del outer[known[-1] if known else len(outer) :]
        if not closed or closer.start == closer.end:
            continue
        line, line_end, _ = text[closer.start :].partition("\n")
        if place.mid_line or closer.closer != "}" or line.startswith(("})", "};")):
            # In SQL and its like, one more quote would make this one part of the string.
            may_double = closer.kind == "string" and not place.language.grammar
            return Cut(max(closer.start, 0), final=not may_double or closer.end < len(text))
        # `} else {` hands the document's brace on to a new block.
        if not line.rstrip().endswith("{"):
            return Cut(closer.start, final=bool(line_end))
        if handed_on := insertion.open_at(closer.start + len(line)):
            end = next(pair.end for pair in insertion.pairs if pair.opener == handed_on[-1])
            return _doubled_brace(text, insertion, end)
    return None


def _doubled_brace(text: str, insertion: Insertion, end: int | None) -> Cut | None:
    """The end of a block that took over the document's brace, unless it hands that on again."""
    while end is not None and end <= len(text):
        line, line_end, _ = text[end - 1 :].partition("\n")
        opened = insertion.open_at(end - 1 + len(line))
        if not (line.rstrip().endswith("{") and opened):
            return Cut(end - 1, final=bool(line_end))
        end = next(pair.end for pair in insertion.pairs if pair.opener == opened[-1])
    return None


def doubled_closer_in_text(text: str, place: Surroundings) -> Cut | None:
    """The same for pairs that no parser sees: `# (|)`, `<div|>`, or quotes in prose."""
    closer = place.rest[:1]
    if closer == '"' and not place.inside and place.head.count('"') % 2:
        return Cut(text.index('"')) if '"' in text and place.language.prose else None
    opener = _OPENER_OF.get(closer)
    if not opener or not (place.inside or closer == ">") or opener not in place.head:
        return None
    depth = 0
    for match in re.finditer(rf"{re.escape(opener)}|(?<![=-])>|[])}}]", text):
        depth += (match[0] == opener) - (match[0] == closer)
        if depth < 0:
            return Cut(match.start())
    return None


def is_glued_to_word(text: str, insertion: Insertion) -> bool:
    """Whether it runs into the word after the cursor and makes no known word with it."""
    place = insertion.place
    if not (text and (following := _SPACED_WORD.match(place.rest))):
        return False
    if _SPACED_WORD.match(text[-1]):
        word = re.split(r"\W", place.head + text)[-1] + following[0]
        known = words_of(
            *place.above, place.head, place.rest, *place.below, *place.language.builtins
        )
        if word in known:
            return False
        # A reading keeps an insertion apart from what follows it, so the word goes in whole.
        beyond = replace(place.vicinity, after=place.vicinity.after[following.end() :])
        return not beyond.read(text + following[0]).is_keyword(len(text))
    ends = [end for opener, end in insertion.pairs if opener.kind == "string"]
    is_closed = len(text) in ends or text.endswith(CLOSING_BRACKETS)
    return is_closed and not (place.language.prose or insertion.is_in_text(len(text)))


def block_end(text: str, insertion: Insertion) -> Cut | None:
    """The first line that leaves the cursor's block, or starts the next definition."""
    place = insertion.place
    if place.language.prose:
        return None
    first = place.head + text.partition("\n")[0]
    # The stars of a block comment stand one column in.
    floor = len(indentation(first)) - first.lstrip().startswith(("* ", "*/"))
    for found in re.finditer(r"\n(?=[ \t]*\S)(.*)", text):
        offset, line = found.start(), found[1]
        if insertion.open_at(offset) or insertion.is_in_text(offset + 1):
            continue
        indent, written = len(indentation(line)), text[:offset]
        if indent >= floor:
            if indent == floor and _starts_next_definition(written, line, place):
                return Cut(offset)
            continue
        has_closed = any(
            not each.is_text and each.end <= offset for each in insertion.outer_closers
        )
        ends_wrapped_line = has_closed and not written.rstrip(" ;,\n").endswith("}")
        opens_further_out = not written.strip() and _may_dedent(line, place)
        closes = line.lstrip().startswith((*CLOSING_BRACKETS, "</"))
        if not (ends_wrapped_line or opens_further_out or closes):
            return Cut(offset)
        floor = indent
    return None


def whole_until(end: int, insertion: Insertion) -> int:
    """The last offset up to `end` at which the text has left nothing open that it opened."""
    opened = insertion.open_at(end)
    if not opened:
        return end
    # After `} else {` the document's brace is only right again with both in place.
    handed_on = [each for each in insertion.outer_closers if each.start < opened[0].start]
    if handed_on and any(each.closed for each in insertion.place.enclosures[-len(handed_on) :][:1]):
        return handed_on[-1].start
    return max(opened[0].start, 0)


def with_closers(text: str, insertion: Insertion, most_lines: int) -> str:
    """Text that was cut inside blocks of its own: with their ends, or else without the blocks."""
    lines = text.rstrip().split("\n")
    for count in range(len(lines), 1, -1):
        kept = "\n".join(lines[:count])
        opened = insertion.open_at(len(kept))
        heads = [
            line_before(insertion.place.head + text, len(insertion.place.head) + o.end)
            for o in opened
        ]
        are_blocks = all(each.kind == "bracket" and text[each.end] == "\n" for each in opened)
        if are_blocks and count + len(opened) <= most_lines and _opens_all(insertion, len(kept)):
            ends = [f"\n{indentation(h)}{o.closer}" for h, o in zip(heads, opened, strict=True)]
            return kept + "".join(reversed(ends))
    return text[: whole_until(len(text), insertion)]


def _opens_all(insertion: Insertion, end: int) -> bool:
    """Whether closing what is open at `end` doubles nothing of the document's."""
    return all(whole_until(end, insertion) == each.start for each in insertion.open_at(end)[:1])


def _starts_next_definition(written: str, line: str, place: Surroundings) -> bool:
    if not written.endswith("\n") or not place.language.starts_definition(line):
        return False
    return re.search(rf"\n{indentation(line)}[ \t]+\S", written) is not None


def _may_dedent(line: str, place: Surroundings) -> bool:
    """A suggestion may begin further out, unless it would capture the lines below."""
    below = indentation("".join(place.below[:1]))
    deep_enough = len(indentation(line)) >= max(len(below), 1)
    return deep_enough and not place.language.starts_definition(line)
