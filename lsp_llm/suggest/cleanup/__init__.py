"""Turns a model's raw text into an insertion that leaves the document as its author would want."""

from collections.abc import Callable
from dataclasses import dataclass

from lsp_llm.suggest.cleanup import artifacts, repeats, structure
from lsp_llm.suggest.cleanup.insertion import Cut, Insertion
from lsp_llm.suggest.cleanup.surroundings import Surroundings
from lsp_llm.text.strings import unix_lines


@dataclass(frozen=True)
class Cleaned:
    """What is left of a model's text, with `\\n` line ends."""

    text: str
    """What to insert at the cursor; empty for silence."""
    complete: bool
    """More text from the model could not change `text`, so decoding can stop."""
    written: str
    """All that the model wrote, in the document's style. It shows what would follow `text`."""
    insertion: Insertion


def clean_up(raw: str, place: Surroundings, *, max_lines: int, finished: bool = True) -> Cleaned:
    """What may be inserted of a model's text.

    `finished` is false for text that was cut short rather than ended by the model.
    """
    text = artifacts.without_thinking(unix_lines(raw), place)
    text = artifacts.without_opening_fence(text, place)
    written = text = artifacts.without_echo(artifacts.in_own_indentation(text, place), place)
    insertion = Insertion(text, place)
    # Whether each may stop the text inside a pair that the model would have closed.
    rules: tuple[tuple[Callable[[str], Cut | None], bool], ...] = (
        (lambda text: artifacts.special_token(text, place), False),
        (lambda text: artifacts.closing_fence(text, insertion), False),
        (lambda text: structure.line_limit(text, insertion, max_lines), True),
        (repeats.character_loop, True),
        (lambda text: structure.doubled_closer(text, insertion), False),
        (lambda text: structure.doubled_closer_in_text(text, place), False),
        (lambda text: structure.block_end(text, insertion), False),
        (lambda text: repeats.rest_of_line(text, insertion), False),
        (lambda text: repeats.following_lines(text, insertion, finished=finished), False),
        (lambda text: None if place.mid_line else repeats.line_loop(text, place), True),
    )
    complete = broken_off = False
    for rule, breaks_off in rules:
        if cut := rule(text):
            text, complete, broken_off = text[: cut.at], complete or cut.final, breaks_off
    if broken_off and insertion.open_at(len(text)):
        text = structure.with_closers(text, insertion, max_lines)
    return Cleaned(_trimmed(text, place), complete, written, insertion)


def _trimmed(text: str, place: Surroundings) -> str:
    if not text.strip():
        return ""
    # In `f(|b)` the space of `a, ` is needed, and so is the last one in a string.
    if place.rest[:1].isalnum() or place.rest[:1] in ("_", '"', "'", "`", "(", "["):
        return text
    *lines, last = text.rstrip().split("\n")
    return "\n".join([*(line.rstrip(" \t") for line in lines), last])
