"""Has the model write the value for a placeholder, such as a new argument."""

from contextlib import aclosing
from dataclasses import replace

from lsp_llm.engine.protocol import Anchor, Engine, Excerpt, Prediction, Priority
from lsp_llm.suggest.next_edit.next_edit import LIKELY, NextEdit
from lsp_llm.suggest.next_edit.tokens import CLOSERS, is_balanced, tokens_of
from lsp_llm.text.change import Change
from lsp_llm.text.edit import Edit
from lsp_llm.text.recent import RecentEdit
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import unix_lines

# A CPU reads a token in about 4 ms, so the whole prompt is kept to some 150 of them.
_BEFORE, _AFTER, _EDITS = 360, 80, 240
_MAX_TOKENS = 16
_LEAST_PROBABILITY = 0.2


async def value_for(engine: Engine, found: NextEdit, path: str, edits: list[RecentEdit]) -> str:
    """Empty if the model is unsure."""
    before, after = _around_placeholder(found)
    lead, _, typed = before.rpartition("\n")
    prefix = f"{lead}\n".partition("\n")[2] if found.edit.start > _BEFORE else lead and f"{lead}\n"
    anchor = Anchor("", path, prefix, after, (Excerpt("edits.diff", _diff(edits)),))
    request = Prediction(
        anchor, typed, _MAX_TOKENS, _LEAST_PROBABILITY, priority=Priority.REQUEST, automatic=True
    )
    text, probability = "", 1.0
    async with aclosing(engine.predict(request)) as guesses:
        async for guess in guesses:
            text += guess.text
            probability *= guess.probability
            value = _value_in(text if guess.text else text + after[:1], after[:1])
            if value and probability >= _LEAST_PROBABILITY:
                return value
    return ""


def with_value(found: NextEdit, value: str) -> NextEdit:
    """The value stays selected, since it is only a guess."""
    assert found.placeholder
    edit, start = found.edit, found.placeholder.start
    new = Edit(start, found.placeholder.of(edit.new), value).applied_to(edit.new)
    return replace(
        found,
        change=Change.of(found.snapshot, replace(edit, new=new)),
        confidence=max(found.confidence, LIKELY),
        placeholder=Span(start, start + len(value)),
    )


def _around_placeholder(found: NextEdit) -> tuple[str, str]:
    assert found.placeholder
    text, edit, (start, end) = found.snapshot.text, found.edit, found.placeholder
    before = text[max(edit.start - _BEFORE, 0) : edit.start] + edit.new[:start]
    return unix_lines(before), unix_lines(edit.new[end:] + text[edit.old_end :][:_AFTER])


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
