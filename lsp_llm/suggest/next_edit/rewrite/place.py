"""Gathers what an edit model is shown of a page and of the user's latest edits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from lsp_llm.secrets.gate import Gate, masked
from lsp_llm.suggest.next_edit.examples import Step
from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.suggest.next_edit.rewrite.layout import EditPlace, Lines, PastEdit
from lsp_llm.text.lines import line_before, split_lines

MOST_EDITS = 6
_CONTEXT_LINES = 3
_BOM = "\ufeff"


def lines_of(text: str) -> Lines:
    """Without a byte-order mark, and with a line end after the last one too."""
    lines = split_lines(text.removeprefix(_BOM))
    return (*lines[:-1], *(last.removesuffix("\n") + "\n" for last in lines[-1:]))


@dataclass(frozen=True)
class PlaceReader:
    """Reads pages as one model may see them."""

    path_of: Callable[[Page], str]
    gate: Gate | None
    """For a remote model. Secrets are left empty here, before a marker can split one."""

    def read(self, page: Page, at: int, steps: Sequence[Step], reach: int) -> EditPlace | None:
        """None if the place's line holds a secret. `reach` is in lines. Newest step first."""
        shown = {each: self._lines(each) for each in {page, *(step.page for step in steps)}}
        lines, line = shown[page], page.text.count("\n", 0, at)
        if lines[line : line + 1] != lines_of(page.text)[line : line + 1]:
            return None
        earlier = {each: list(lines) for each, lines in shown.items()}
        edits = self._undo(steps, earlier)
        # In steps, so that this part of the prompt stays cached while the user moves nearby.
        start = max(line // reach - 1, 0) * reach
        return EditPlace(
            self.path_of(page),
            lines if line < len(lines) else (*lines, "\n"),
            line,
            len(line_before(page.text, at).removeprefix(_BOM)),
            tuple(earlier[page][start : start + 3 * reach]),
            edits,
            _first_line(page),
        )

    def _lines(self, page: Page) -> Lines:
        if not self.gate:
            return lines_of(page.text)
        [secrets] = self.gate.secrets([(page.text, self.path_of(page))])
        return lines_of(masked(page.text, secrets, lambda value: "\n" * value.count("\n")))

    def _undo(self, steps: Sequence[Step], pages: dict[Page, list[str]]) -> tuple[PastEdit, ...]:
        """Takes the edits back in `pages`, and returns each as it was made, the oldest first."""
        edits: list[PastEdit] = []
        undone: list[tuple[Page, int, int]] = []
        for step in steps:
            page, before, after = step.page, lines_of(step.before), lines_of(step.after)
            start = page.text.count("\n", 0, step.span.start)
            for other, later_end, growth in undone:
                start -= growth if other is page and later_end <= start else 0
            lines, end = pages[page], start + len(after)
            if tuple(lines[start:end]) != after:
                continue
            above = tuple(lines[max(start - _CONTEXT_LINES, 0) : start])
            below = tuple(lines[end : end + _CONTEXT_LINES])
            line = _first_line(page) + start
            edits.append(PastEdit(self.path_of(page), line, above, before, after, below))
            lines[start:end] = before
            undone.append((page, end, len(after) - len(before)))
        return tuple(reversed(edits))


def _first_line(page: Page) -> int:
    return page.snapshot.text.count("\n", 0, page.window.start)
