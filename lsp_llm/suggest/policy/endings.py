"""The places at which a model's text may end, each with the probability that it is right so far.

A suggestion ends with an expression, or else with a whole line. It leaves nothing open, since
editors close only what is typed, and it never stops at an operator, a keyword or half of a name.
Where the line is whole without it, it finishes the word at the cursor or joins the line's rest.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import mul

from lsp_llm.engine.protocol import Guess
from lsp_llm.learning.acceptance import Kind
from lsp_llm.suggest.cleanup import Cleaned
from lsp_llm.suggest.cleanup.insertion import Insertion
from lsp_llm.suggest.cleanup.structure import whole_until
from lsp_llm.suggest.cleanup.surroundings import Surroundings
from lsp_llm.text.lines import keys_to_type
from lsp_llm.text.words import WORD

SHORTEST_FRAGMENT = 8
"""Of text that starts inside a word, goes past it, and stops before the line's end."""

_LONE_NAME = re.compile(r"\s[&*!$]?\w+\Z")
_PIECE = re.compile(r"\w+|[^\w\s]")
_WORD = re.compile(r"\w+|[^\w\s]+")
_ENDS_AN_EXPRESSION = ")]}\"'`;"


@dataclass(frozen=True)
class Ending:
    """One way to cut a model's text."""

    text: str
    probability: float
    finishes_line: bool
    kind: Kind

    @property
    def keys(self) -> int:
        return keys_to_type(self.text)

    @property
    def words(self) -> int:
        return len(_WORD.findall(self.text))


def endings(guesses: Sequence[Guess], cleaned: Cleaned, *, finished: bool) -> Iterator[Ending]:
    """The ways to cut a model's text, the shortest first.

    `finished` says that nothing follows the guesses.
    """
    text, written, insertion = cleaned.text, cleaned.written, cleaned.insertion
    place, is_final = insertion.place, finished or cleaned.complete
    starts = list(accumulate((len(guess.text) for guess in guesses), initial=0))
    running = list(accumulate((guess.probability for guess in guesses), mul, initial=1.0))
    kind = _kind(cleaned)
    dropped = starts[-1] - len(written)
    for piece in _PIECE.finditer(text):
        end = piece.end()
        following = written[end:] if end == len(text) else text[end:]
        is_last = is_final and not text[end:].strip()
        finishes_line = is_last or following.lstrip(" \t").startswith("\n")
        opened = insertion.open_at(end) if written.startswith(text[:end]) or not is_last else []
        is_first_line = "\n" not in text[:end].lstrip()
        if opened or not (
            finishes_line or (is_first_line and _ends_a_thought(piece, following, insertion))
        ):
            continue
        cut, judged = text if is_last else text[:end], end
        if not place.is_gap and not _finishes_word(cut, place):
            if not (is_last and _joins(following, place)):
                continue
            judged = len(text) + 1  # That it stops here must be likely too.
        elif not finishes_line and _is_scrap(cut, following, place):
            continue
        probability = running[min(bisect_left(starts, judged + dropped), len(guesses))]
        yield Ending(cut, probability, finishes_line, kind)


def _ends_a_thought(piece: re.Match[str], following: str, insertion: Insertion) -> bool:
    mark, end = piece[0], piece.end()
    if whole_until(end + len(following.partition("\n")[0]), insertion) < end:
        return False
    if mark[0].isalnum() or mark[0] == "_":
        is_prefix = following[:1] in ('"', "'") and not insertion.is_in_text(end)
        return bool(following) and not is_prefix and not insertion.is_keyword(end - 1)
    ends_a_pair = any(pair.end == end for pair in insertion.pairs)
    return (
        ends_a_pair
        or mark in _ENDS_AN_EXPRESSION
        or (insertion.is_in_text(end) and following[:1].isspace())
    )


def _finishes_word(text: str, place: Surroundings) -> bool:
    return bool(
        WORD.fullmatch(place.head[-1:] + text) and place.head and not WORD.match(place.rest)
    )


def _joins(following: str, place: Surroundings) -> bool:
    """Whether the model stopped, or went on as the line does."""
    line, line_end, _ = following.partition("\n")
    written, rest = line.strip(), place.rest.strip()
    return written.startswith(rest) or (rest.startswith(written) and not line_end)


def _is_scrap(text: str, following: str, place: Surroundings) -> bool:
    """The end of one word and a little more, such as `ot self` on the way to `not self.ready`."""
    if not WORD.fullmatch(place.head[-1:] + text[0]) or not place.head or WORD.fullmatch(text):
        return False
    is_receiver = _LONE_NAME.search(text) and following.startswith((".", "->", "::"))
    return len(text) < SHORTEST_FRAGMENT or bool(is_receiver)


def _kind(cleaned: Cleaned) -> Kind:
    """What the suggestion is for, by what it starts in or with."""
    place = cleaned.insertion.place
    if place.language.prose:
        return "prose"
    first = len(cleaned.text) - len(cleaned.text.lstrip())
    leading = (opener for opener, _ in cleaned.insertion.pairs if opener.start <= first)
    opener = place.inside.opener if place.inside else next(leading, None)
    if opener and place.language.is_commentary(opener):
        return "comment"
    return "string" if place.inside else "code"
