"""Finds the edits that turn one text into another, at a cost in proportion to their length.

Lines are compared first, and then the words of the lines that differ.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

from lsp_llm.text.edit import Edit
from lsp_llm.text.lines import LINE, split_lines
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import line_start, shared_ends

_WORD = re.compile(r"\w+|[ \t]+|.", re.DOTALL)
_MOST_PAIRS = 1 << 24
"""An exact comparison takes time and a bit of memory for each pair of lines or words."""
_MOST_LINE_ENDS = 1 << 20
_MOST_CHARACTERS_FOR_WORDS = 1 << 21
"""Both texts together. Each line or word takes some hundred bytes while it is compared."""
_SHORTEST_KEPT = 12
"""Fewer characters in common between two changed words are taken for chance."""


class _Match(NamedTuple):
    """Parts, lines or words, that both texts have: where they begin in each, and how many."""

    old: int
    new: int
    size: int


def edits_between(old: str, new: str) -> list[Edit]:
    """Narrowed edits in ascending order, each for the text that the one before it left.

    What would cost too much to compare stays one edit: a long stretch with many differences and
    no landmark, or over a million lines.
    """
    if old == new:
        return []
    head, tail = shared_ends(old, new)
    head = line_start(old, head)
    # Whole lines, or one that merely starts or ends like its neighbour would be cut in two.
    old_end = found.end() if (found := LINE.match(old, len(old) - tail)) else len(old)
    whole = Edit(head, old[head:old_end], new[head : old_end + len(new) - len(old)])
    if sum(text.count(end) for text in (whole.old, whole.new) for end in "\r\n") > _MOST_LINE_ENDS:
        return [whole.narrowed()]
    by_words = len(whole.old) + len(whole.new) <= _MOST_CHARACTERS_FOR_WORDS
    edits: list[Edit] = []
    for lines in _split(whole, LINE, shortest_kept=0):
        for edit in map(Edit.narrowed, _line_by_line(lines)):
            if by_words and min(len(edit.old), len(edit.new)) > _SHORTEST_KEPT:
                edits += map(Edit.narrowed, _split(edit, _WORD, _SHORTEST_KEPT))
            else:
                edits.append(edit)
    return [edit for edit in edits if edit.old or edit.new]


def differences(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[Span, Span]]:
    """For lines, words or tokens: each stretch of the old ones that gave way to some of the new."""
    head, tail = shared_ends(old, new)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    old_start = new_start = 0
    for match in (*_matches(old, new), _Match(len(old), len(new), 0)):
        if (old_start, new_start) != (match.old, match.new):
            yield Span(head + old_start, head + match.old), Span(head + new_start, head + match.new)
        old_start, new_start = match.old + match.size, match.new + match.size


def _line_by_line(edit: Edit) -> Iterable[Edit]:
    """Pairs the lines up if only their blanks changed, as with new indentation or line ends."""
    old, new = split_lines(edit.old), split_lines(edit.new)
    if [line.split() for line in old] != [line.split() for line in new]:
        return [edit]
    return map(Edit, accumulate(map(len, new), initial=edit.start), old, new)


def _split(edit: Edit, part: re.Pattern[str], shortest_kept: int) -> Iterator[Edit]:
    """The edit without the parts that it leaves as they were."""
    old, new = part.findall(edit.old), part.findall(edit.new)
    old_at, new_at = ([0, *accumulate(map(len, parts))] for parts in (old, new))
    old_start = new_start = 0
    for match in _joined(_matches(old, new)):
        old_end, new_end = old_at[match.old], new_at[match.new]
        kept = old_at[match.old + match.size] - old_end
        if kept >= shortest_kept:
            yield Edit(
                edit.start + new_start, edit.old[old_start:old_end], edit.new[new_start:new_end]
            )
            old_start, new_start = old_end + kept, new_end + kept
    yield Edit(edit.start + new_start, edit.old[old_start:], edit.new[new_start:])


def _matches(old: Sequence[str], new: Sequence[str]) -> Iterator[_Match]:
    """The landmarks, and between them whatever an exact comparison can afford to find."""
    old_start = new_start = 0
    for old_end, new_end in (*_landmarks(old, new), (len(old), len(new))):
        if old_start < old_end and new_start < new_end:
            for match in _exact_matches(old[old_start:old_end], new[new_start:new_end]):
                yield _Match(old_start + match.old, new_start + match.new, match.size)
        if old_end < len(old):
            yield _Match(old_end, new_end, 1)
        old_start, new_start = old_end + 1, new_end + 1


def _exact_matches(old: Sequence[str], new: Sequence[str]) -> list[_Match]:
    if old == new:
        return [_Match(0, 0, len(old))]
    # Given strings, rapidfuzz would take those with equal hashes for equal.
    numbers = {part: number for number, part in enumerate({*old, *new})}
    one, other = [numbers[part] for part in old], [numbers[part] for part in new]
    # With few differences, only the pairs near the diagonal are compared.
    band = _MOST_PAIRS // max(len(old), len(new))
    if min(len(old), len(new)) <= band:
        steps = Indel.editops(one, other)
    elif (distance := Levenshtein.distance(one, other, score_cutoff=band)) <= band:
        steps = Levenshtein.editops(one, other, score_hint=distance)
    else:
        return []
    return [_Match(each.a, each.b, each.size) for each in steps.as_matching_blocks() if each.size]


def _landmarks(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest chain, in order, of the parts that each side has exactly once: their places."""
    in_old, in_new = Counter(old), Counter(new)
    places = {part: at for at, part in enumerate(new) if in_new[part] == 1 == in_old.get(part)}
    pairs = [(at, places[part]) for at, part in enumerate(old) if part in places]
    chain_ends: list[int] = []  # For each length, the lowest place in `new` where a chain ends.
    lengths = []
    for _, place in pairs:
        length = bisect_left(chain_ends, place)
        chain_ends[length : length + 1] = [place]
        lengths.append(length + 1)
    chain: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(chain_ends) - len(chain):
            chain.append(pair)
    return chain[::-1]


def _joined(matches: Iterable[_Match]) -> Iterator[_Match]:
    """Makes one match of those that follow each other directly."""
    old = new = size = 0
    for match in matches:
        if (match.old, match.new) == (old + size, new + size):
            size += match.size
        else:
            yield _Match(old, new, size)
            old, new, size = match
    yield _Match(old, new, size)
