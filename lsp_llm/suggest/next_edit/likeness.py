"""How alike the code is on one side of two places, and which names stand for each other."""

from collections.abc import Sequence
from typing import NamedTuple

from lsp_llm.suggest.next_edit.tokens import CLOSERS, OPENERS, QUOTES, group_end, is_word

_REACH = 14
_FADING = 0.8
_MIRROR = dict(zip(OPENERS + CLOSERS, CLOSERS + OPENERS, strict=True))


class Likeness(NamedTuple):
    """How far the tokens beside two places agree."""

    same: int
    """How many tokens are the same, from the nearest on."""
    same_words: int
    shape: float
    """From 0 to 1: how far the two go on alike if names and what brackets hold may differ."""
    counterparts: tuple[tuple[str, str], ...]


def likeness(known: Sequence[str], other: Sequence[str], *, backwards: bool = False) -> Likeness:
    """Both run outwards from their places."""
    same = 0
    while same < min(len(known), len(other), _REACH) and known[same] == other[same]:
        same += 1
    if backwards:
        known, other = ([_MIRROR.get(t, t) for t in side[: 4 * _REACH]] for side in (known, other))
    shape, weight, counterparts = 0.0, 1 - _FADING, []
    here = there = 0
    while here < len(known) and there < len(other) and weight > 0.01:
        one, two = known[here], other[there]
        if one == two:
            shape += weight
            if one in OPENERS or one in QUOTES:
                end, other_end = group_end(known, here), group_end(other, there)
                if end - here != other_end - there and min(end - here, other_end - there) > 1:
                    here, there = end - 2, other_end - 2
        elif is_word(one) and is_word(two):
            shape += weight / 3
            counterparts.append((one, two))
        else:
            break
        here, there, weight = here + 1, there + 1, weight * _FADING
    return Likeness(same, sum(map(is_word, other[:same])), shape, tuple(counterparts))
