"""Leads to the errors that the user's edits have caused, with a repair where one is known."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from lsp_llm.semantics.errors import Error
from lsp_llm.semantics.facts import Facts
from lsp_llm.suggest.next_edit.examples import Step
from lsp_llm.suggest.next_edit.next_edit import LIKELY, NextEdit
from lsp_llm.text.change import Change
from lsp_llm.text.edit import Edit

SECONDS_FOR_CHECKER = 1.0
_LEAST_CONFIDENCE_TO_REPAIR = 0.15
_LONGEST_MESSAGE = 160


def with_errors(found: Sequence[NextEdit], errors: Sequence[Error]) -> list[NextEdit]:
    """An error at the very place of a candidate settles the doubt about it."""
    settled = []
    for each in found:
        in_line = [error for error in errors if each.meets(error.snapshot, error.line)]
        on_it = any(each.meets(error.snapshot, error.diagnostic.span) for error in in_line)
        if on_it and each.question and each.question.was_renamed:
            each = replace(each, question=None)
        elif on_it and each.evidence and each.confidence >= _LEAST_CONFIDENCE_TO_REPAIR:
            each = replace(each, confidence=max(each.confidence, LIKELY))
        settled.append(replace(each, message=_message(in_line[0])) if in_line else each)
    return settled


def jumps_to(errors: Sequence[Error]) -> list[NextEdit]:
    """One for each line."""
    first = {(each.snapshot.uri, each.line): each for each in reversed(errors)}
    return [
        NextEdit(
            Change.of(error.snapshot, Edit(error.diagnostic.span.start, "", "")),
            "error",
            LIKELY,
            message=_message(error),
        )
        for error in reversed(first.values())
    ]


async def repaired(jump: NextEdit, errors: Sequence[Error], facts: Facts) -> NextEdit:
    """With the other server's quick fix, if it has one in time."""
    error = next(each for each in errors if jump.meets(each.snapshot, each.diagnostic.span))
    with suppress(TimeoutError):
        if change := await asyncio.wait_for(facts.repair(error), SECONDS_FOR_CHECKER):
            return replace(jump, change=change)
    return jump


def is_news(found: NextEdit, steps: Sequence[Step]) -> bool:
    """In a line that the user has just typed they see the error, and may not have finished."""
    return not any(_is_typed_in(step, found) for step in steps)


def _is_typed_in(step: Step, found: NextEdit) -> bool:
    snapshot, (start, end) = step.page.location(step.span)
    return not step.taken and snapshot.uri == found.snapshot.uri and start <= found.edit.start < end


def _message(error: Error) -> str:
    line = error.diagnostic.message.partition("\n")[0][:_LONGEST_MESSAGE]
    return "".join(each if each.isprintable() else " " for each in line)
