"""Takes requests through the gate for secrets, and undoes the masks in what comes back."""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from lsp_llm.engine.protocol import Excerpt, Prediction
from lsp_llm.errors import ModelError
from lsp_llm.secrets.gate import Gate, masked
from lsp_llm.text.snapshot import Span

_STEM = "MASKED_SECRET"
_MASK = re.compile(rf"{_STEM}(?:_\d+)?", re.IGNORECASE)
_UNFINISHED = re.compile(
    "(?:" + "|".join(_STEM[:size] for size in range(1, len(_STEM))) + rf"|{_STEM}(?:_\d*)?)\Z",
    re.IGNORECASE,
)


def masked_prediction(request: Prediction, gate: Gate) -> Prediction | None:
    """The request with each secret left empty. None if the cursor is in one."""
    anchor = request.anchor
    # As one text, since a name and its value may lie on either side of the cursor.
    text = anchor.prefix + request.typed + anchor.suffix
    split, cursor = len(anchor.prefix), len(text) - len(anchor.suffix)
    texts = [(text, anchor.path), *((each.text, each.path) for each in anchor.excerpts)]
    own, *others = gate.secrets(texts)
    if any(span.start < cursor <= span.end for span in own):
        return None

    def part(start: int, end: int) -> str:
        within = (Span(max(a, start) - start, min(b, end) - start) for a, b in own)
        return masked(text[start:end], (span for span in within if span.start < span.end))

    excerpts = tuple(
        Excerpt(each.path, masked(each.text, spans))
        for each, spans in zip(anchor.excerpts, others, strict=True)
    )
    anchor = replace(anchor, prefix=part(0, split), suffix=part(cursor, len(text)))
    return replace(
        request, anchor=replace(anchor, excerpts=excerpts), typed=part(split, cursor), references=()
    )


class Masks:
    """The numbered masks of one generation. An answer that rewrites code gets its values back."""

    def __init__(self, gate: Gate, answered: deque[str]) -> None:
        """`answered` gathers the values that were put into answers: a chat sends those again."""
        self._gate = gate
        self._answered = answered
        self._known = tuple(answered)
        self._masks: dict[str, str] = {}
        self._values: dict[str, str] = {}
        self._held = ""

    def hide(self, texts: Sequence[str]) -> list[str]:
        """All the texts of the request, with a mask for each secret."""
        # What the user wrote may look like a mask, and then stands for itself.
        own = {word for text in texts for word in _MASK.findall(text)}
        self._values = {word: word for word in own}
        unused = (each for number in count(1) if (each := f"{_STEM}_{number}") not in own)

        def mask(value: str) -> str:
            if value not in self._masks:
                self._masks[value] = next(unused)
                self._values[self._masks[value]] = value
            return self._masks[value]

        found = self._gate.secrets([(text, "") for text in texts], self._known)
        return [masked(text, spans, mask) for text, spans in zip(texts, found, strict=True)]

    def restore(self, text: str, *, is_last: bool = False) -> str:
        """The next piece of the answer. What could begin a mask waits for the piece after it."""
        if not self._masks:
            return text
        text = self._held + text
        unfinished = None if is_last else _UNFINISHED.search(text)
        cut = unfinished.start() if unfinished else len(text)
        self._held = text[cut:]
        return _MASK.sub(self._value, text[:cut])

    def _value(self, mask: re.Match[str]) -> str:
        if (value := self._values.get(mask[0]) or self._values.get(mask[0].upper())) is None:
            raise ModelError(
                "The model changed the mask that stood for a secret, so its answer was dropped. "
                "Try again, or leave that line out."
            )
        if value in self._masks and value not in self._answered:
            self._answered.append(value)
        return value
