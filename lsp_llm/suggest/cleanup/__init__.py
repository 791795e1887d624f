"""Turns a model's raw text into an insertion that leaves the document as its author would want."""

from collections.abc import Callable
from dataclasses import dataclass

from lsp_llm.suggest.cleanup import artifacts, repeats, structure
from lsp_llm.suggest.cleanup.place import Cut, Place, place_at
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import unix_lines


@dataclass(frozen=True)
class Cleaned:
    text: str
    """What to insert at the cursor; empty for silence."""
    complete: bool
    """More text from the model could not change `text`, so decoding can stop."""


def clean_up(
    raw: str, snapshot: Snapshot, offset: int, *, max_lines: int, finished: bool = True
) -> Cleaned:
    """`finished` is false for text that was cut short rather than ended by the model."""
    place = place_at(snapshot, offset)
    text = artifacts.without_opening_fence(unix_lines(raw), place)
    text = artifacts.without_echo(artifacts.in_own_indentation(text, place), place)
    rules: tuple[Callable[[str], Cut | None], ...] = (
        lambda text: artifacts.special_token(text, snapshot.text, offset),
        lambda text: artifacts.closing_fence(text, place),
        lambda text: _line_limit(text, 1 if place.mid_line else max_lines),
        repeats.character_loop,
        lambda text: structure.doubled_closer(text, place),
        lambda text: structure.doubled_closer_in_text(text, place),
        lambda text: structure.block_end(text, place),
        lambda text: repeats.rest_of_line(text, place),
        lambda text: repeats.following_lines(text, place, finished=finished),
        lambda text: None if place.mid_line else repeats.line_loop(text, place),
    )
    complete = False
    for rule in rules:
        if cut := rule(text):
            text, complete = text[: cut.at], complete or cut.final
    return Cleaned(_trimmed(text, place).replace("\n", place.line_end), complete)


def _line_limit(text: str, limit: int) -> Cut | None:
    lines = text.split("\n", limit)
    return Cut(len(text) - len(lines[-1]) - 1) if len(lines) > limit else None


def _trimmed(text: str, place: Place) -> str:
    if not text.strip():
        return ""
    # In `f(|b)` the space of `a, ` is needed, and so is the last one in a string.
    if place.rest[:1].isalnum() or place.rest[:1] in ("_", '"', "'", "`", "(", "["):
        return text
    *lines, last = text.rstrip().split("\n")
    return "\n".join([*(line.rstrip(" \t") for line in lines), last])
