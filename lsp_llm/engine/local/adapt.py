"""The jobs that put an adapter to use, and that say what one holds."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np

from lsp_llm.decoding.adapter import Adapter
from lsp_llm.decoding.arrays import Tokens
from lsp_llm.engine.local.adapter_file import read_adapter
from lsp_llm.engine.local.job import Job, Steps
from lsp_llm.engine.local.model import Model
from lsp_llm.engine.local.wire import DescribeAdapter, UseAdapter
from lsp_llm.engine.training import Learned
from lsp_llm.errors import ModelError
from lsp_llm.models.progress import Notice

LISTED = 12


def use_adapter(_job: Job, model: Model, request: UseAdapter) -> Steps[None]:
    """Yields a notice if it cannot be used."""
    model.adapter = None
    try:
        model.adapter = (
            read_adapter(request.path, model.vocabulary.pieces) if request.path else None
        )
    except ModelError as error:
        yield Notice(str(error))


def usable_adapter(model: Model, path: Path) -> Adapter | None:
    with suppress(ModelError):
        return read_adapter(path, model.vocabulary.pieces)
    return None


def describe_adapter(_job: Job, model: Model, request: DescribeAdapter) -> Steps[Learned | None]:
    if not (adapter := usable_adapter(model, request.path)):
        return None
    yield None

    def spell(tokens: Tokens) -> str:
        return b"".join(model.vocabulary.pieces[t] for t in tokens).decode(errors="replace")

    def strongest(sign: int) -> tuple[tuple[str, float], ...]:
        tokens = np.argsort(-sign * adapter.bias)[:LISTED].tolist()
        biases = [(t, round(float(adapter.bias[t]), 3)) for t in tokens]
        return tuple(
            (spell((t,)) or model.weights.spelling(t), b) for t, b in biases if sign * b > 0
        )

    phrases = adapter.phrases.phrases
    lines = Counter(line.strip() for each in phrases for line in spell(each.tokens).splitlines())
    by_saving = sorted(filter(None, lines), key=lambda line: (1 - lines[line]) * len(line))
    return Learned(
        vocab=len(adapter.bias),
        created_at=adapter.created_at,
        history_mark=adapter.history_mark,
        examples=len(phrases),
        tokens=sum(len(phrase.tokens) for phrase in phrases),
        raised=strongest(+1),
        lowered=strongest(-1),
        phrases=tuple((line, lines[line]) for line in by_saving[:LISTED]),
    )
