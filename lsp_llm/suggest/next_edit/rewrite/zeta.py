"""The prompts of Zed's Zeta 2 and 2.1, which Zed calls V0211SeedCoder and V0318SeedMultiRegions."""

import re
from collections.abc import Sequence
from itertools import pairwise

from lsp_llm.engine.protocol import Control
from lsp_llm.suggest.next_edit.rewrite.layout import (
    EditPlace,
    Lines,
    PastEdit,
    without_last_line_end,
)
from lsp_llm.text.snapshot import Span

_SUFFIX, _PREFIX, _MIDDLE = map(Control, ("<[fim-suffix]>", "<[fim-prefix]>", "<[fim-middle]>"))
_FILE, _CURSOR = Control("<filename>"), Control("<|user_cursor|>")
_END = "<[end▁of▁sentence]>"
_REGION_TOKENS, _CONTEXT_TOKENS, _BYTES_PER_TOKEN = 350, 150, 3

_MARKER = re.compile(r"<\|marker_(\d{1,4})\|>")
_SHORTEST_BLOCK, _LONGEST_BLOCK, _LOOK_AHEAD = 6, 16, 5
_ENDS_SOMETHING = re.compile(r"\s*(?:[)\]}].*|(?:break|continue|return|throw|end);*)?\s*")


class Zeta2:
    """The region is set out as a merge conflict, and the answer is its other side."""

    stops = (">>>>>>> UPDATED", _END)

    def window(self, place: EditPlace) -> Span:
        return _region(place)

    def arrange(self, place: EditPlace, window: Span) -> list[str | Control]:
        text = place.with_cursor(*window, _CURSOR)
        return _prompt(place, window, [Control("<<<<<<< CURRENT"), "\n", *text, "=======\n"])

    def read(self, answer: str, old: Lines, *, is_whole: bool) -> str | None:
        is_declined = answer.lstrip().startswith("NO_EDITS")
        return "".join(old) if is_declined else answer.replace(_CURSOR.spelling, "")


class Zeta21:
    """The region is cut into numbered blocks, and the answer replaces some of them."""

    stops = (_END,)

    def window(self, place: EditPlace) -> Span:
        return _region(place)

    def arrange(self, place: EditPlace, window: Span) -> list[str | Control]:
        bounds = [window.start + at for at in block_bounds(place.lines[slice(*window)])]
        region: list[str | Control] = []
        for number, block in enumerate(pairwise(bounds), 1):
            region += _marker(number), *place.with_cursor(*block, _CURSOR)
        if window.end < len(place.lines):
            region = without_last_line_end(region)
        return _prompt(place, window, [*region, _marker(len(bounds)), "\n"])

    def read(self, answer: str, old: Lines, *, is_whole: bool) -> str | None:
        _, *pieces = _MARKER.split(answer.replace(_CURSOR.spelling, ""))
        numbers, texts = list(map(int, pieces[::2])), pieces[1::2]
        bounds = dict(enumerate(block_bounds(old), 1))
        if not numbers or numbers != sorted(numbers) or not set(numbers) <= set(bounds):
            return None
        head, tail = "".join(old[: bounds[numbers[0]]]), "".join(old[bounds[numbers[-1]] :])
        if not is_whole:
            return head + "".join(texts)
        if len(numbers) < 2:
            return None
        return head + tail if numbers[0] == numbers[-1] else head + "".join(texts[:-1]) + tail


def block_bounds(lines: Lines) -> list[int]:
    """Where each block starts, and where the last ends. One starts after a blank line if it can."""
    bounds = [0]
    for at in range(1, len(lines)):
        if (size := at - bounds[-1]) < _SHORTEST_BLOCK:
            continue
        ahead = range(at, min(at + _LOOK_AHEAD, len(lines)))
        start = next((n for n in ahead if not _ENDS_SOMETHING.fullmatch(lines[n])), at)
        follows_blank = lines[at - 1].isspace() and not lines[at].isspace()
        if size >= _LONGEST_BLOCK or (follows_blank and len(lines) - start >= _SHORTEST_BLOCK):
            bounds.append(start)
    return [*bounds, len(lines)]


def _marker(number: int) -> Control:
    return Control(f"<|marker_{number}|>")


def _prompt(place: EditPlace, window: Span, region: Sequence[str | Control]) -> list[str | Control]:
    """Zed's region ends before its last line end, so that is where the suffix starts."""
    start, end = _widened(place.lines, window, _CONTEXT_TOKENS)
    diffs = "".join(map(_diff, place.edits))
    history: list[str | Control] = [_FILE, f"edit_history\n{diffs}\n"] if diffs else []
    return [
        *(_SUFFIX, f"\n{place.text(window.end, end)}", _PREFIX),
        *history,
        *(_FILE, f"{place.path}\n{place.text(start, window.start)}"),
        *region,
        _MIDDLE,
    ]


def _diff(edit: PastEdit) -> str:
    first, around = edit.line - len(edit.above) + 1, len(edit.above) + len(edit.below)
    sides = (" ", edit.above), ("-", edit.before), ("+", edit.after), (" ", edit.below)
    return (
        f"--- a/{edit.path}\n+++ b/{edit.path}\n"
        f"@@ -{first},{around + len(edit.before)} +{first},{around + len(edit.after)} @@\n"
    ) + "".join(sign + line for sign, lines in sides for line in lines)


def _region(place: EditPlace) -> Span:
    own = Span(place.line, place.line + 1)
    start, end = _widened(place.lines, own, _REGION_TOKENS - _tokens_in(place.lines[place.line]))
    # An answer would not show whether it has kept a blank line at its end.
    while own.end < end < len(place.lines) and place.lines[end - 1].isspace():
        end -= 1
    return Span(start, end)


def _widened(lines: Lines, span: Span, tokens: int) -> Span:
    """By a line below and a line above in turn, for as long as the tokens last."""
    (start, end), was = span, None
    while was != (start, end):
        was = start, end
        if end < len(lines) and (cost := _tokens_in(lines[end])) <= tokens:
            end, tokens = end + 1, tokens - cost
        if start and (cost := _tokens_in(lines[start - 1])) <= tokens:
            start, tokens = start - 1, tokens - cost
    return Span(start, end)


def _tokens_in(line: str) -> int:
    return max((len(line.encode(errors="replace")) - 1) // _BYTES_PER_TOKEN, 1)
