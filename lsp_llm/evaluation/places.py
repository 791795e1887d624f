"""Where a person would change a file to make it another, and what that costs in keys.

Every edit here is at its place in the old text, and they are listed from top to bottom.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, product

from rapidfuzz.distance import Indel

from lsp_llm.text.diff import differences
from lsp_llm.text.edit import Edit
from lsp_llm.text.lines import indentation, keys_to_type, line_before, split_lines
from lsp_llm.text.snapshot import Span

KEYS_TO_REACH = 4
"""What it costs to put the cursor at a place, or to select the old text there."""
TOKEN = re.compile(r"\w+|[^\S\n]+|.", re.DOTALL)
_LEAST_LIKENESS = 0.5
"""A line that is less like its successor is written anew."""


def changes(old: str, new: str) -> list[Edit]:
    """The runs of lines that differ."""
    return list(_differing(split_lines(old), split_lines(new)))


def places(old: str, new: str) -> list[Edit]:
    """The words that differ within each line, and the lines that are new or gone."""
    found: list[Edit] = []
    for run in changes(old, new):
        for each in _in_lines(run.start, split_lines(run.old), split_lines(run.new)):
            place = _after_enter(each, old)
            if found and _are_one(found[-1], place, old):
                last = found.pop()
                kept = old[last.old_end : place.start]
                place = Edit(last.start, last.old + kept + place.old, last.new + kept + place.new)
            found.append(place)
    return found


def keys_by_hand(text: str, remaining: Iterable[Edit], cursor: int | None = None) -> int:
    """The keys that places take with no help."""
    keys = 0
    for place in remaining:
        if only_indents(text, place):
            keys += 1
        else:
            keys += keys_to_clear(place, cursor) + keys_to_type(place.new)
        cursor = place.old_end
    return keys


def keys_to_clear(place: Edit, cursor: int | None) -> int:
    """To get to a place, and to delete what stands there."""
    return KEYS_TO_REACH * (place.start != cursor) + bool(place.old)


def only_indents(text: str, place: Edit) -> bool:
    """Editors shift a block at once, so its lines are not visited one by one."""
    return not (line_before(text, place.start) + place.old + place.new).strip(" \t")


def _differing(old: Sequence[str], new: Sequence[str], start: int = 0) -> Iterator[Edit]:
    starts = list(accumulate(map(len, old), initial=start))
    for gone, come in differences(old, new):
        yield Edit(starts[gone.start], _joined(old, gone), _joined(new, come))


def _joined(parts: Sequence[str], span: Span) -> str:
    return "".join(parts[span.start : span.end])


def _in_lines(start: int, old: list[str], new: list[str]) -> Iterator[Edit]:
    """Pairs the two lines that are most alike, and then those above and below them."""
    pairs = product(range(len(old)), range(len(new)))
    likeness = {(one, other): _likeness(old[one], new[other]) for one, other in pairs}
    if max(likeness.values(), default=0) < _LEAST_LIKENESS:
        yield from _anew(Edit(start, "".join(old), "".join(new)))
        return
    one, other = max(likeness, key=likeness.__getitem__)
    line_start = start + sum(map(len, old[:one]))
    yield from _in_lines(start, old[:one], new[:other])
    yield from _differing(TOKEN.findall(old[one]), TOKEN.findall(new[other]), line_start)
    yield from _in_lines(line_start + len(old[one]), old[one + 1 :], new[other + 1 :])


def _likeness(old: str, new: str) -> float:
    """A line that only grew or shrank is alike enough, however much that was."""
    shorter, longer = sorted((old.strip(), new.strip()), key=len)
    is_kept = len(shorter) >= KEYS_TO_REACH and shorter in longer
    return max(Indel.normalized_similarity(shorter, longer), _LEAST_LIKENESS * is_kept)


def _anew(lines: Edit) -> Iterator[Edit]:
    """Where lines replace others, the last line end stays, and so does a shared indentation."""
    if lines.old and lines.new:
        margin = len(indentation(lines.old)) * (indentation(lines.old) == indentation(lines.new))
        end = -1 if lines.old[-1] == lines.new[-1] == "\n" else None
        lines = Edit(lines.start + margin, lines.old[margin:end], lines.new[margin:end])
    if lines.old or lines.new:
        yield lines


def _are_one(first: Edit, second: Edit, text: str) -> bool:
    """Whether typing what stands between two places in a line is cheaper than moving past it."""
    between = text[first.old_end : second.start]
    is_in_one_line = "\n" not in first.old[-1:] + first.new[-1:] + between
    return is_in_one_line and len(between) < KEYS_TO_REACH and not only_indents(text, first)


def _after_enter(place: Edit, text: str) -> Edit:
    """New lines begin with Enter at the end of the line above."""
    is_new_lines = not place.old and place.new.endswith("\n")
    if is_new_lines and text[: place.start].endswith("\n"):
        return Edit(place.start - 1, "", f"\n{place.new[:-1]}")
    return place
