"""Finds in an answer the new version of the code, whatever shape the model gave it.

The answer may quote the old code first, or be a diff, a few changed lines or the whole file.
"""

import re
from collections.abc import Iterator
from itertools import islice, product

from rapidfuzz.fuzz import ratio

from lsp_llm.edit.code import INVISIBLE, candidates, indent_like, margin
from lsp_llm.edit.target import Target
from lsp_llm.syntax.languages import language_of
from lsp_llm.text.lines import indentation, whole_lines
from lsp_llm.text.strings import unix_lines

_ALIKE = 75
"""The percentage that two lines share if one is a version of the other."""
_MOST_TRIES = 8
_DIFF_HEADER = re.compile(r"--- |\+\+\+ |diff |index |\\ No newline")
_ABOUT_BLANKS = re.compile(
    r"\btabs?\b|space|indent|format|invisible|zero.width|unicode|\bU\+|character", re.IGNORECASE
)


def revised(target: Target, answer: str) -> str:
    """The text to put in place of the target's code. Empty if the answer has no code."""
    old = unix_lines(target.code)
    blocks = sorted(candidates(answer, old), key=lambda block: -ratio(_bare(block), _bare(old)))
    versions = (_version(target, block) for block in blocks[:_MOST_TRIES])
    return next((new for new in versions if new != old), old if blocks else "")


def _version(target: Target, block: str) -> str:
    text, span, old = target.snapshot.text, target.span, unix_lines(target.code)
    lines = whole_lines(text, span)
    before, after = text[lines.start : span.start], text[span.end : lines.end]
    if before or after:
        new = indent_like(block, old, margin(lines.of(text))).strip()
        repeats_line = new.startswith(before.lstrip()) and not old.startswith(before.lstrip())
        if repeats_line or (not before.strip() and not old.endswith(after.rstrip())):
            return new.removeprefix(before.lstrip()).removesuffix(after.rstrip())
        return new
    old_lines = old.split("\n")
    if (new_lines := _patched(old_lines, block)) is None:
        block = _within_selection(target, block)
        start, end = _part(target, old_lines, block.split("\n"))
        indented = _indented(target, block, "\n".join(old_lines[start:end]))
        new_lines = [*old_lines[:start], *indented.split("\n"), *old_lines[end:]]
    if _ABOUT_BLANKS.search(target.concern):
        return "\n".join(new_lines)
    return "\n".join(_with_unseen_characters(old_lines, new_lines))


def _indented(target: Target, block: str, replaced: str) -> str:
    if language_of(target.snapshot).tabs_matter and block.startswith("\t"):
        return block
    return indent_like(block, replaced, margin(replaced))


def _patched(old: list[str], block: str) -> list[str] | None:
    """The lines after a diff. None if the block is no diff, or has no sure place in them."""
    known = {line.strip() for line in old}
    marked = [line for line in block.split("\n") if not _DIFF_HEADER.match(line)]
    changes = [line for line in marked if line.startswith(("+", "-"))]
    if not changes or any(line.strip() in known for line in changes if line[1:].strip()):
        return None
    lines = old
    for hunk in re.split(r"(?m)^@@.*$", "\n".join(marked)):
        rows = hunk.strip("\n").split("\n")
        was, now = (
            [row[1:] if row[:1] in "+- " else row for row in rows if not row.startswith(other)]
            for other in "+-"
        )
        if was == now:
            continue
        sought, present = ([line.strip() for line in each] for each in (was, lines))
        places = [at for at in range(len(lines)) if present[at : at + len(was)] == sought]
        if len(places) != 1 or not any(sought):
            return None
        start, end = places[0], places[0] + len(was)
        shown, real = margin("\n".join(was)), margin("\n".join(lines[start:end]))
        moved = [real + line.removeprefix(shown) if line.strip() else "" for line in now]
        lines = [*lines[:start], *moved, *lines[end:]]
    return lines


def _within_selection(target: Target, block: str) -> str:
    """The block without what it repeats of the file before and after the selection."""
    text, old = target.snapshot.text, _bare(target.code)
    before = _bare(text[: target.span.start]).split("\n")
    after = _bare(text[target.span.end :]).split("\n")

    def likeness(lines: list[str]) -> float:
        return ratio(_bare("\n".join(lines)), old)

    whole = block.split("\n")
    lines = max((whole[cut:] for cut in _cuts(whole, before[-1], set(before))), key=likeness)
    ends = (len(lines) - cut for cut in _cuts(lines[::-1], after[0], set(after)))
    # A lone closer after the code is the answer's own, unless its opener has been cut too.
    kept = (
        lines[:end]
        for end in ends
        if end == len(lines) or lines != whole or len("".join(lines[end:]).strip()) > len("done")
    )
    return "\n".join(max(kept, key=likeness)).strip("\n")


def _cuts(lines: list[str], neighbour: str, outside: set[str]) -> Iterator[int]:
    """Each number of leading lines that are mostly from outside, and end with the neighbour."""
    yield 0
    known = 0
    for count, line in enumerate(map(str.strip, lines[:-1]), 1):
        known += not line or line in outside
        if line and line == neighbour and 2 * known > count:
            yield count


def _part(target: Target, old: list[str], new: list[str]) -> tuple[int, int]:
    """Which of the old lines the new ones stand for: all, unless a stretch has their two ends."""
    whole = 0, len(old)
    if target.asks_for_removal and len(new) > 1:
        return whole
    first, last = new[0].strip(), new[-1].strip()
    depth = len(indentation(new[-1])) - len(indentation(new[0]))

    def like(line: str) -> Iterator[int]:
        scores = sorted((-ratio(line, each.strip()), at) for at, each in enumerate(old))
        return islice((at for score, at in scores if -score >= _ALIKE), 4 * _MOST_TRIES)

    def fits(start: int, end: int) -> bool:
        old_depth = len(indentation(old[end])) - len(indentation(old[start]))
        if start > end or (old_depth > 0) != (depth > 0) or (len(new) == 1 and start != end):
            return False
        # An answer that ends differently may have made the rest of the code needless.
        is_spot_fix = bool(target.diagnostics) and (start > 0 or len(new) == 1)
        return end == len(old) - 1 or old[end].strip() == last or is_spot_fix

    def merit(part: tuple[int, int]) -> tuple[float, bool]:
        likeness = ratio(_bare("\n".join(old[slice(*part)])), _bare("\n".join(new)))
        return likeness, any(part[0] <= line < part[1] for line in target.faulty_lines)

    parts = {(a, z + 1) for a, z in product(like(first), like(last)) if fits(a, z)}
    best, *others = sorted({whole, *parts}, key=merit, reverse=True)
    return whole if others and merit(others[0]) == merit(best) else best


def _with_unseen_characters(old: list[str], new: list[str]) -> Iterator[str]:
    """Gives lines back the tabs, trailing blanks and zero-width characters that a model loses."""

    def seen(line: str) -> str:
        return " ".join(INVISIBLE.sub("", line).split())

    unchanged = set(old)
    originals = {seen(line): line.lstrip(" \t") for line in old if seen(line)}
    for line in new:
        was = originals.get(seen(line), "")
        has_unseen = "\t" in was or was.endswith(" ") or INVISIBLE.search(was)
        yield indentation(line) + was if has_unseen and line not in unchanged else line


def _bare(code: str) -> str:
    """Without indentation and blank lines."""
    return "\n".join(filter(None, map(str.strip, unix_lines(code).split("\n"))))
