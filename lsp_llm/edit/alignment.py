"""Finds which old lines the lines of an answer stand for, when it may leave stretches out.

A diff cannot: it pairs equal lines only, and would take any `}` for any other.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import Prefix
from rapidfuzz.fuzz import ratio

from lsp_llm.edit.elements import Element
from lsp_llm.text.diff import differences
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import shared_ends

Pair = tuple[int, int]
"""The index of an old element, and of the new one that stands for it."""

SURELY_ALIKE = 0.72
_LEAST_LIKENESS = 0.6
_SURE = 10.0
"""The worth of a pair that names decide. Two equal lines are worth about 1."""
_COST_OF_A_GAP, _COST_OF_A_SKIP = 0.4, 0.04
"""Of skipping old elements at all, and of each. Adding new ones is free, being far commoner."""
_COST_OF_AN_OPEN_GAP, _TINY = 0.02, 1e-10
_MOST_CELLS = 300_000
"""Past this many old elements times new ones, only equal ones are paired."""
_COMPARED = 300
_ANCHORS = _MOST_CANDIDATES = 8
_SHORTEST_SHARED_START = 8
_FIRST_WORD = re.compile(r"\W*\w*")


class _Chain(NamedTuple):
    score: float
    pair: Pair | None = None
    rest: "_Chain | None" = None


def likeness(one: str, other: str) -> float:
    """From 0 to 1. A line that only gained or lost its end is like the other, however long."""
    one, other = one[:_COMPARED], other[:_COMPARED]
    shared = Prefix.similarity(one, other)
    by_start = shared / min(len(one), len(other)) if shared >= _SHORTEST_SHARED_START else 0
    return max(ratio(one, other) / 100, 0.85 * by_start)


def align(
    old: Sequence[Element],
    new: Sequence[Element],
    open_after: Collection[int] = (),
    *,
    by_depth: bool = False,
) -> list[Pair]:
    """The best pairs, in order. Skipping old elements is free at both ends, and `open_after` these.

    With `by_depth`, the indentation counts.
    """
    head, tail = _copied_ends(old, new)
    was, now = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(was) * len(now) > _MOST_CELLS:
        inner = _equal_pairs(was, now)
    else:
        inner = _best(
            _worths(was, now, by_depth=by_depth), len(was), {at - head for at in open_after}
        )
    return [
        *((at, at) for at in range(head)),
        *((head + at, head + index) for at, index in inner),
        *((len(old) - back, len(new) - back) for back in range(tail, 0, -1)),
    ]


def is_ambiguous(
    old: Sequence[Element], new: Sequence[Element], open_after: Collection[int], pairs: list[Pair]
) -> bool:
    """Whether the lines fit another place as well, or could as well add to the old ones nearby."""
    if not pairs or len(old) * len(new) > _MOST_CELLS or any(_copied_ends(old, new)):
        return False
    worths = _worths(old, new, by_depth=True)
    last = _best(worths, len(old), open_after, lean=_TINY)
    if pairs[0] != last[0] and pairs[-1] != last[-1]:
        return True
    equal = [
        {at: w[at] for at in w if old[at].key == element.key}
        for w, element in zip(worths, new, strict=True)
    ]
    added = _best(equal, len(old), open_after)
    only_adds = all(
        y == a + 1 or b in open_after or b + 1 in open_after for (a, b), (y, _) in pairwise(added)
    )
    same_ends = added and (added[0][1], added[-1][1]) == (pairs[0][1], pairs[-1][1])
    return bool(only_adds and same_ends and not {*added} <= {*pairs})


def _copied_ends(old: Sequence[Element], new: Sequence[Element]) -> tuple[int, int]:
    """How many elements at each end are surely copies, and need no search."""
    head, tail = shared_ends(*([each.key for each in side] for side in (old, new)))
    return max(head - _ANCHORS, 0), max(tail - _ANCHORS, 0)


def _best(
    worths: list[dict[int, float]], count: int, open_after: Collection[int], lean: float = -_TINY
) -> list[Pair]:
    """`count` is that of the old elements. Of equally good places, `lean` picks one."""
    # row[k] is the best for the new elements so far against the first k old ones.
    row: list[_Chain] = [_Chain(0)] * (count + 1)
    for index, worth in enumerate(worths):
        above, row = row, list(row)
        for at, value in worth.items():
            if (score := above[at].score + value + lean * at) > row[at + 1].score:
                row[at + 1] = _Chain(score, (at, index), above[at])
        is_open = index in open_after or index == len(worths) - 1
        first = _COST_OF_AN_OPEN_GAP * (index < len(worths) - 1) if is_open else _COST_OF_A_GAP
        each = 0 if is_open else _COST_OF_A_SKIP
        best, score = row[0], -math.inf
        for at, chain in enumerate(row if worth or is_open else ()):
            if (score := score - each) > chain.score:
                row[at] = _Chain(score, best.pair, best.rest)
            elif chain.score - first > score:
                best, score = chain, chain.score - first
    pairs, link = [], row[-1]
    while link.pair and link.rest:
        pairs.append(link.pair)
        link = link.rest
    return pairs[::-1]


def _worths(
    old: Sequence[Element], new: Sequence[Element], *, by_depth: bool
) -> list[dict[int, float]]:
    """For each new element, the old ones that it may stand for, and what each pair is worth."""
    keys = [None if each.name else each.key[:_COMPARED] for each in old]
    named, by_start = defaultdict(list), defaultdict(list)
    for at, each in enumerate(old):
        by_start["" if each.name else each.key[:_SHORTEST_SHARED_START]].append(at)
        named[each.name or each.is_heading].append(at)
    worths: list[dict[int, float]] = []
    for element in new:
        if element.name or (element.is_heading and named[True]):
            alike = {at: likeness(old[at].key, element.key) for at in named[element.name or True]}
            worths.append({at: _SURE + alike[at] + old[at].is_selected for at in alike})
            continue
        key = element.key[:_COMPARED]
        found = process.extract(key, keys, scorer=ratio, limit=_MOST_CANDIDATES)
        starting = by_start[key[:_SHORTEST_SHARED_START]]
        near = {*(at for _, _, at in found), *starting[:_MOST_CANDIDATES]}
        near |= {at for at in starting if keys[at] == key}
        scored = ((at, _worth(old[at], element, by_depth=by_depth)) for at in map(int, near))
        worths.append({at: value for at, value in scored if value > 0})
    if by_depth and old and new and _end_alike(old[-1], new[-1]):
        worths[-1][len(old) - 1] = worths[-1].get(len(old) - 1, 0) + 0.5
    return worths


def _worth(old: Element, new: Element, *, by_depth: bool) -> float:
    is_level = not by_depth or old.indent == new.indent or old.role == "string"
    if new.is_slight and not (is_level and old.key[0] == new.key[0]):
        return 0
    if old.key == new.key:
        return min(0.5 + len(new.key) / 16, 1.3) * (1 if is_level else 0.4) + 0.01 * old.is_faulty
    if (alike := likeness(old.key, new.key)) < _LEAST_LIKENESS:
        return 0
    return (alike - 0.45) * (1.6 if is_level else 0.8) + 0.05 * old.is_faulty


def _end_alike(old: Element, new: Element) -> bool:
    """Two last lines that start alike, as two `return`s do, suggest that the answer is whole."""
    starts = {found[0] for each in (old, new) if (found := _FIRST_WORD.match(each.key))}
    return len(starts) == 1 and old.indent == new.indent and not (old.name or new.name)


def _equal_pairs(old: Sequence[Element], new: Sequence[Element]) -> list[Pair]:
    one, other = ([each.name or each.key for each in side] for side in (old, new))
    ends = Span(len(old), len(old)), Span(len(new), len(new))
    stretches = [(Span(0, 0), Span(0, 0)), *differences(one, other), ends]
    return [
        (at, now.end + at - was.end)
        for (was, now), (following, _) in pairwise(stretches)
        for at in range(was.end, following.start)
    ]
