"""Tells the user what became of an attempt. Nothing here runs until they ask."""

import json

from lsp_llm.engine.protocol import Status
from lsp_llm.secrets.gate import masked, secrets_in
from lsp_llm.suggest.inline.attempt import Attempt, Phase
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import unix_lines

_LONGEST_QUOTE = 60


def explain(attempt: Attempt, model: Status) -> str:
    """One line that starts in mid-sentence: what was suggested, and why it was no more."""
    shown = attempt.answered[0].text if attempt.answered else ""
    outcome = f"{_quoted(shown, attempt)} was suggested." if shown else "nothing was suggested."
    return f"{outcome} {_cause(attempt, model, shown)}".rstrip()


def _cause(attempt: Attempt, model: Status, shown: str) -> str:
    if attempt.text and not shown:
        return f"The model's {_quoted(attempt.text, attempt)} came after the editor had its answer."
    if attempt.judged:
        hypothesis, moment = attempt.judged
        wrote, text = _quoted(hypothesis.raw, attempt), unix_lines(attempt.text)
        if not hypothesis.cleaned.text.startswith(text):
            return f"It stays, though the model has since written {wrote}."
        if objection := hypothesis.objection(moment, len(text)):
            return f"The model wrote {wrote}. {'The rest' if shown else 'That'} {objection}."
    if shown:
        return ""
    if attempt.failure:
        return f"The model failed: {model.message if model.state == 'error' else 'see the log.'}"
    if attempt.judged:
        return "The model wrote nothing there."
    if model.state != "ready":
        return model_not_ready(model)
    if attempt.phase is Phase.ABANDONED:
        return "A key, a move or the editor ended the request before the model had answered."
    if attempt.phase < Phase.QUICK_ANSWER:
        return "The model is still at work."
    return "The model gave no answer."


def model_not_ready(model: Status) -> str:
    if model.state == "error":
        return f"The model failed: {model.message}"
    return f"The model is {'not loaded' if model.state == 'idle' else 'still ' + model.state}."


def _quoted(text: str, attempt: Attempt) -> str:
    """On one line and without credentials, since editors keep their messages in logs."""
    place = attempt.place
    lead = "\n".join([*place.above, place.head])
    whole = "\n".join([lead + text + place.rest, *place.below])
    spans = (
        Span(max(start - len(lead), 0), end - len(lead))
        for start, end in secrets_in(whole, attempt.snapshot.path or "")
        if end > len(lead) and start < len(lead) + len(text)
    )
    text = masked(text, spans, lambda _: "***")
    short = text[:_LONGEST_QUOTE] + "…" * (len(text) > _LONGEST_QUOTE)
    return json.dumps(short, ensure_ascii=False)
