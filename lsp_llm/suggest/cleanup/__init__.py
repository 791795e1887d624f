"""Turns a model's raw text into an insertion that leaves the document as its author would want."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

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
    reason: str
    """What is wrong with the text after `text`, as the end of a sentence about it."""


class _Rule(NamedTuple):
    reason: str
    cut: Callable[[str], Cut | None]
    breaks_off: bool = False
    """It may stop the text inside a pair that the model would have closed."""


def clean_up(raw: str, place: Surroundings, *, max_lines: int, finished: bool = True) -> Cleaned:
    """What may be inserted of a model's text.

    `finished` is false for text that was cut short rather than ended by the model.
    """
    text = artifacts.without_thinking(unix_lines(raw), place)
    text = artifacts.without_opening_fence(artifacts.without_wrapper(text, place), place)
    text = artifacts.without_echo(artifacts.in_own_indentation(text, place), place)
    written = text = artifacts.without_stray_space(text, place)
    insertion = Insertion(text, place)
    complete, last = False, None
    for rule in _rules(insertion, max_lines, finished=finished):
        if cut := rule.cut(text):
            text, complete, last = text[: cut.at], complete or cut.final, rule
    if last and last.breaks_off and insertion.open_at(len(text)):
        text = structure.with_closers(text, insertion, max_lines)
    text, reason = _trimmed(text, place), last.reason if last else ""
    if cut := repeats.deleted_text(text, place, finished=finished or complete):
        text, complete, reason = "", complete or cut.final, "is what you have just deleted there"
    elif structure.is_glued_to_word(text, insertion):
        text, reason = "", "runs into the word after the cursor"
    return Cleaned(text, complete, written, insertion, reason)


def _rules(insertion: Insertion, max_lines: int, *, finished: bool) -> tuple[_Rule, ...]:
    place = insertion.place
    room = "the cursor's line" if place.mid_line else "completion.max_lines"
    doubled = "closes a bracket, quote or tag that the document closes already"
    return (
        _Rule("is a model's own mark", lambda text: artifacts.special_token(text, place)),
        _Rule("is a model's own mark", lambda text: artifacts.closing_mark(text, insertion)),
        _Rule("is a code fence", lambda text: artifacts.closing_fence(text, insertion)),
        _Rule(
            f"does not fit in {room}",
            lambda text: structure.line_limit(text, insertion, max_lines),
            breaks_off=True,
        ),
        _Rule("repeats itself", repeats.character_loop, breaks_off=True),
        _Rule(doubled, lambda text: structure.doubled_closer(text, insertion)),
        _Rule(doubled, lambda text: structure.doubled_closer_in_text(text, place)),
        _Rule("leaves the cursor's block", lambda text: structure.block_end(text, insertion)),
        _Rule("is in the line already", lambda text: repeats.rest_of_line(text, insertion)),
        _Rule(
            "repeats the lines below",
            lambda text: repeats.following_lines(text, insertion, finished=finished),
        ),
        _Rule(
            "repeats the lines before it",
            lambda text: None if place.mid_line else repeats.line_loop(text, place),
            breaks_off=True,
        ),
    )


def _trimmed(text: str, place: Surroundings) -> str:
    if not text.strip():
        return ""
    # In `f(|b)` the space of `a, ` is needed, and so is the last one in a string.
    if place.rest[:1].isalnum() or place.rest[:1] in ("_", '"', "'", "`", "(", "["):
        return text
    *lines, last = text.rstrip().split("\n")
    return "\n".join([*(line.rstrip(" \t") for line in lines), last])
