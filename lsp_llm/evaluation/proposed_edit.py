"""A next edit as an editor receives it, and whether it is what a commit did."""

from functools import lru_cache
from itertools import chain
from typing import NamedTuple, Self

from rapidfuzz.distance import Levenshtein

from lsp_llm.evaluation.connection import Json
from lsp_llm.evaluation.places import TOKEN, changes
from lsp_llm.server.buffer import Buffer, Point
from lsp_llm.text.edit import Edit
from lsp_llm.text.lines import split_lines
from lsp_llm.text.snapshot import Span

_REMEMBERED_LINES = 50_000


class ProposedEdit(NamedTuple):
    """An edit in a file. One that changes nothing is a jump."""

    path: str
    edit: Edit
    placeholder: Span | None = None
    """Within the new text."""

    @classmethod
    def parse(cls, item: Json, path: str, text: str, encoding: str) -> Self:
        """From an item of `textDocument/copilotInlineEdit`, and the text of its file."""
        span = _span(item["range"], text, encoding)
        edit = Edit(span.start, span.of(text), item["text"])
        if "selection" not in item:
            return cls(path, edit)
        start, end = _span(item["selection"], edit.applied_to(text), encoding)
        return cls(path, edit, Span(start - edit.start, end - edit.start))

    @property
    def is_jump(self) -> bool:
        return not (self.edit.old or self.edit.new)

    def typed_over(self) -> Edit:
        """The edit without its placeholder."""
        edit, (start, end) = self.edit, self.placeholder or (0, 0)
        return Edit(edit.start, edit.old, edit.new[:start] + edit.new[end:])


def is_right(text: str, edit: Edit, goal: str) -> bool:
    """Whether an edit lies on a shortest way to the goal, counted in tokens."""
    start, step, end = (
        list(chain.from_iterable(map(_tokens_of, split_lines(each))))
        for each in (text, edit.applied_to(text), goal)
    )
    whole, first, rest = (
        Levenshtein.distance(one, other, score_hint=32)
        for one, other in ((start, end), (start, step), (step, end))
    )
    return first > 0 and first + rest == whole


def leads_the_way(text: str, proposed: ProposedEdit, goal: str) -> bool:
    """Whether a jump is to a line that is yet to change, or all but a placeholder is right."""
    if proposed.is_jump:
        return any(each.start <= proposed.edit.start < each.old_end for each in changes(text, goal))
    return bool(proposed.placeholder) and is_right(text, proposed.typed_over(), goal)


@lru_cache(_REMEMBERED_LINES)
def _tokens_of(line: str) -> tuple[str, ...]:
    return tuple(TOKEN.findall(line))


def _span(lsp_range: Json, text: str, encoding: str) -> Span:
    buffer, ends = Buffer(text, encoding), (lsp_range["start"], lsp_range["end"])
    return Span(*(buffer.offset(Point(end["line"], end["character"])) for end in ends))
