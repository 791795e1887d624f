"""Turns the lines that an edit model wrote into an edit, if they pass the checks."""

import re
from collections.abc import Sequence

from lsp_llm.suggest.next_edit.examples import Step
from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.suggest.next_edit.rewrite.layout import EditPlace, Lines
from lsp_llm.suggest.next_edit.rewrite.place import lines_of
from lsp_llm.suggest.next_edit.tokens import depth_change, is_name, smallest, tokens_of
from lsp_llm.syntax import imports
from lsp_llm.syntax.code import Code
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import shared_ends, shared_length, squeezed

_REJOINING_LINES = 2
_MOST_LINES = 16
_MARKER = re.compile(
    r"<\|[a-z_]{3}|<\[(?:fim|end)|<filename>|</s>|[<>]{7}|^(?:={7}|NO_EDITS)$|[\u200b\ufffd]",
    re.MULTILINE,
)
"""Also a garbled one. The last two characters stand for a broken-up marker and a broken byte."""


def rejoined(old: Lines, written: Lines, line: int) -> Lines | None:
    """The whole new window, once what is written has left the old text and come back to it.

    It is back after two lines with words that follow each other only once in the old text, if
    those reach `line` and leave no bracket open that the old text had closed.
    """
    same = shared_length(old, written)
    theirs = [at for at in range(same, len(old)) if _has_words(old[at])]
    ours = [at for at in range(same, len(written)) if _has_words(written[at])]
    for first, last in zip(ours, ours[_REJOINING_LINES - 1 :], strict=False):
        run = written[first : last + 1]
        ends = [at + len(run) for at in theirs if old[at : at + len(run)] == run]
        if (
            len(ends) == 1
            and ends[0] > line
            and _depth(old[: ends[0]]) == _depth(written[: last + 1])
        ):
            return written[: last + 1] + old[ends[0] :]
    return None


def edit_of(page: Page, place: EditPlace, window: Span, new: Lines) -> Edit | None:
    """The one edit of the page that gives the window these lines. None if they are no rewrite."""
    old = place.lines[slice(*window)]
    head, tail = shared_ends(old, new)
    gone, come = old[head : len(old) - tail], new[head : len(new) - tail]
    was, now = "".join(gone), "".join(come)
    is_cut_short = not tail and len(come) < len(gone)
    is_unrelated = len(old) > 2 and not set(map(squeezed, old)) & set(map(squeezed, new)) - {""}
    if is_cut_short or is_unrelated or max(len(gone), len(come)) > _MOST_LINES:
        return None
    if squeezed(was) == squeezed(now) or _MARKER.search(was + now):
        return None
    text = page.text.removeprefix("\ufeff")
    start = len("".join(lines_of(text)[: window.start + head]))
    if start > len(text):  # Below a last line that has no line end.
        start, was, now = len(text), f"\n{was}", f"\n{now}"
    if start + len(was) > len(text):
        was, now = was.removesuffix("\n"), now.removesuffix("\n")
    # Lines that were shown without their secrets differ from the page's.
    if not text.startswith(was, start):
        return None
    return smallest(Edit(start + len(page.text) - len(text), was, now))


def is_sound(page: Page, edit: Edit, steps: Sequence[Step]) -> bool:
    """Whether it takes back none of the user's edits, breaks no syntax and makes up no name."""
    mended = Code(page.code.language, edit.applied_to(page.text), page.code)
    own = [step for step in steps if step.page is page and step.is_intact]
    now = page.code.errors
    # Where the user's own edit has broken the syntax, one that leaves it so is not the next.
    allowed = now - 1 if own and now > own[0].earlier.errors else now
    return (
        mended.errors <= allowed
        and not _undoes(page, edit, steps)
        and not _makes_up_a_name(page, mended, edit, steps)
    )


def _undoes(page: Page, edit: Edit, steps: Sequence[Step]) -> bool:
    lines = Span(page.line_start(edit.start), page.line_end(edit.old_end))
    was = lines.of(page.text)
    now = Edit(edit.start - lines.start, edit.old, edit.new).applied_to(was)
    reverse = Step(page, lines, now, was, age=0)
    made = {(each.old, each.new) for step in steps for each in step.examples}
    return any((each.old, each.new) in made for each in reverse.examples)


def _makes_up_a_name(page: Page, mended: Code, edit: Edit, steps: Sequence[Step]) -> bool:
    """One that the page and the edits do not have, and that no declaration or library supplies."""
    typed = {token for step in steps for token in step.new.texts}
    return any(
        is_name(name)
        and name not in typed
        and not page.code.find(name)
        and imports.is_missing(mended, name, at)
        and not imports.standard_import(mended, name, at)
        for name, at in zip(*tokens_of(mended.text, edit.start, edit.new_end), strict=True)
    )


def _has_words(line: str) -> bool:
    return any(map(str.isalnum, line))


def _depth(lines: Lines) -> int:
    return depth_change(tokens_of("".join(lines)).texts)
