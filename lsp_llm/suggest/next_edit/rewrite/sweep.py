"""The prompt of Sweep's next-edit models, as Sweep's own server (`sweep-autocomplete`) sends it."""

from lsp_llm.engine.protocol import Control
from lsp_llm.suggest.next_edit.rewrite.layout import (
    EditPlace,
    Lines,
    PastEdit,
    without_last_line_end,
)
from lsp_llm.text.snapshot import Span

_SEPARATOR, _CURSOR = Control("<|file_sep|>"), Control("<|cursor|>")
_ABOVE, _BELOW = 2, 5


class Sweep:
    """The answer is the window again. A copy means that there is no edit."""

    stops = (_SEPARATOR.spelling, "<|endoftext|>")

    def window(self, place: EditPlace) -> Span:
        """It moves down past blank lines at its start, and leaves out those at its end."""
        lines = place.lines
        start, end = max(place.line - _ABOVE, 0), min(place.line + _BELOW + 1, len(lines))
        while start < place.line and lines[start].isspace():
            start, end = start + 1, min(end + 1, len(lines))
        while end > place.line + 1 and lines[end - 1].isspace():
            end -= 1
        return Span(start, end)

    def arrange(self, place: EditPlace, window: Span) -> list[str | Control]:
        # The numbers are not lines of the file: they count from the cursor's line in the window.
        first = place.line - window.start + 1
        heading = f"{place.path}:{first}:{first + window.end - window.start}\n"
        history = [part for edit in place.edits for part in (_SEPARATOR, _described(edit))]
        return [
            *(_SEPARATOR, f"{place.path}\n{''.join(place.original)}\n"),
            *(history or ["\n"]),
            *(_SEPARATOR, f"original/{heading}{_before_the_edits(place, window)}"),
            *(_SEPARATOR, f"current/{heading}"),
            *without_last_line_end(place.with_cursor(*window, _CURSOR)),
            *("\n", _SEPARATOR, f"updated/{heading}"),
        ]

    def read(self, answer: str, old: Lines, *, is_whole: bool) -> str | None:
        text = answer.replace(_CURSOR.spelling, "")
        return text.rstrip("\n") if is_whole and not old[-1].isspace() else text


def _described(edit: PastEdit) -> str:
    above, below = edit.above[-1:], edit.below[:1]
    old, new = ("".join(above + side + below).strip("\n") for side in (edit.before, edit.after))
    first, last = edit.line - len(above) + 1, edit.line + len(edit.after) + len(below)
    last -= bool(above or not edit.before)  # Sweep does not count the first line of a hunk.
    return f"{edit.path}:{first}:{last}\noriginal:\n{old}\nupdated:\n{new}\n"


def _before_the_edits(place: EditPlace, window: Span) -> str:
    """The window without the latest edits, back to the first that was made elsewhere."""
    lines = list(place.lines[slice(*window)])
    for edit in reversed(place.edits):
        start = edit.line - place.first_line - window.start
        end = start + len(edit.after)
        if edit.path != place.path or start < 0 or end > len(lines):
            break
        lines[start:end] = edit.before
    return "".join(lines) or "\n"
