"""Has the model write the part of an edit that no rule can tell, such as a new argument."""

from contextlib import aclosing
from dataclasses import replace

from lsp_llm.engine.protocol import Anchor, Engine, Excerpt, Prediction, Priority
from lsp_llm.suggest.next_edit.candidate import LIKELY, Candidate
from lsp_llm.suggest.next_edit.tokens import CLOSERS, is_balanced, tokens_of
from lsp_llm.text.edit import Edit
from lsp_llm.text.recent import RecentEdit

# A CPU reads a token in about 4 ms, so the whole prompt is kept to some 150 of them.
_BEFORE, _AFTER, _EDITS = 280, 80, 240
_MAX_TOKENS = 16
_LEAST_PROBABILITY = 0.2


async def written(
    engine: Engine, candidate: Candidate, path: str, edits: list[RecentEdit]
) -> Candidate:
    """The candidate with its blank filled in, or as it is if the model is unsure."""
    assert candidate.blank
    edit, (start, end) = candidate.edit, candidate.blank
    request = prediction_in(candidate, start, end, path, edits)
    follows = (edit.new[end:] + candidate.page.text[edit.old_end : edit.old_end + 1])[:1]
    text, probability = "", 1.0
    async with aclosing(engine.predict(request)) as guesses:
        async for guess in guesses:
            text += guess.text
            probability *= guess.probability
            value = _value_in(text if guess.text else text + follows, follows)
            if value and probability >= _LEAST_PROBABILITY:
                new = Edit(start, edit.new[start:end], value).applied_to(edit.new)
                return replace(
                    candidate, edit=replace(edit, new=new), confidence=LIKELY, blank=None
                )
    return candidate


def prediction_in(
    candidate: Candidate, start: int, end: int, path: str, edits: list[RecentEdit]
) -> Prediction:
    """Asks what stands between two places of the candidate's new text."""
    page, edit = candidate.page, candidate.edit
    line = page.line_start(edit.start)
    first = page.line_end(line - _BEFORE) if line > _BEFORE else 0
    suffix = edit.new[end:] + page.text[edit.old_end : page.line_end(edit.old_end, 1)][:_AFTER]
    anchor = Anchor("", path, page.text[first:line], suffix, (Excerpt("edits.diff", _diff(edits)),))
    typed = page.text[line : edit.start] + edit.new[:start]
    return Prediction(
        anchor, typed, _MAX_TOKENS, _LEAST_PROBABILITY, priority=Priority.REQUEST, automatic=True
    )


def _diff(edits: list[RecentEdit]) -> str:
    """The newest edits that there is room for, the oldest of them first."""
    diff = ""
    for edit in edits:
        sides = (("-", edit.before), ("+", edit.after))
        hunk = "".join(
            f"{sign}{line.strip()}\n" for sign, text in sides for line in text.splitlines()
        )
        if diff and len(diff) + len(hunk) > _EDITS:
            break
        diff = hunk[:_EDITS] + diff
    return diff


def _value_in(text: str, follows: str) -> str | None:
    """The text up to the end of its first expression, once that end has been written."""
    tokens = tokens_of(text)
    for index, token in enumerate(tokens.texts):
        if token in (*CLOSERS, ",", ";", "\n", follows) and is_balanced(tokens.texts[:index]):
            return text[: tokens.starts[index]].strip()
    return None
