"""What an edit model is shown, and what each family's prompt format must be able to do."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol

from lsp_llm.engine.protocol import Control, Part, Prompt
from lsp_llm.text.snapshot import Span

BREAK = "\u200b"
"""Put into a marker's spelling where that is the user's own text."""

Lines = tuple[str, ...]
"""Each ends with `\\n`."""


@dataclass(frozen=True)
class PastEdit:
    """Lines that the user changed, with a few of those that stood around them then."""

    path: str
    line: int
    """The number of the first changed one at the time, from 0."""
    above: Lines
    before: Lines
    after: Lines
    below: Lines


@dataclass(frozen=True)
class EditPlace:
    """A place in a file, and the edits that led there."""

    path: str
    lines: Lines
    line: int
    column: int
    original: Lines
    """Some lines around the place, as they were before the edits."""
    edits: tuple[PastEdit, ...]
    """The oldest first."""
    first_line: int = 0
    """The number of `lines[0]` in its file, if they are only a part of it."""

    def text(self, start: int, end: int) -> str:
        return "".join(self.lines[start:end])

    def with_cursor(self, start: int, end: int, cursor: Control) -> list[str | Control]:
        """Some lines, with a marker at the place if it is in them."""
        text = self.text(start, end)
        if not start <= self.line < end:
            return [text]
        at = len(self.text(start, self.line)) + self.column
        return [text[:at], cursor, text[at:]]


class EditLayout(Protocol):
    """The prompt format that a family of edit models was trained on."""

    @property
    def stops(self) -> tuple[str, ...]: ...

    def window(self, place: EditPlace) -> Span:
        """The lines that the model rewrites."""

    def arrange(self, place: EditPlace, window: Span) -> Sequence[str | Control]:
        """The prompt. Each marker is a `Control`, whether or not the model has a token for it."""

    def read(self, answer: str, old: Lines, *, is_whole: bool) -> str | None:
        """The window's new text as far as the answer goes. None if that is not in the format."""


def without_last_line_end(parts: Sequence[str | Control]) -> list[str | Control]:
    *head, last = parts
    return [*head, last.removesuffix("\n") if isinstance(last, str) else last]


def spelled_out(parts: Sequence[str | Control], tokens: Collection[str]) -> Prompt:
    """With each marker that is not among a model's `tokens` as text.

    Such a marker is tokenized together with its neighbours, as it was in training.
    """
    plain = {each.spelling for each in parts if isinstance(each, Control)}.difference(tokens)

    def is_token(part: str | Control) -> bool:
        return isinstance(part, Control) and part.spelling in tokens

    def text_of(part: str | Control) -> str:
        return part.spelling if isinstance(part, Control) else _broken_up(part, plain)

    prompt: list[Part] = []
    for are_tokens, run in groupby(parts, is_token):
        members = list(run)
        prompt += members if are_tokens else ["".join(map(text_of, members))]
    return tuple(prompt)


def _broken_up(text: str, markers: Iterable[str]) -> str:
    for marker in markers:
        text = text.replace(marker, f"{marker[0]}{BREAK}{marker[1:]}")
    return text
