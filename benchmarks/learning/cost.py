"""The time and memory that the adapter and its training take."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

from benchmarks.learning.gain import loaded
from harness.local_model import finish, local_model
from harness.tiny_models import tiny_gguf
from lsp_llm.daemon.job import Job
from lsp_llm.daemon.jobs.train import encode_example, train
from lsp_llm.daemon.llama.model import Model
from lsp_llm.engine.local.wire import Train
from lsp_llm.learning.adapter import REMEMBERED_TOKENS
from lsp_llm.learning.training import Training, TrainingExample

QWEN_VOCABULARY = 151_936
EPOCHS = 20
DECODED_TOKENS = 60


@dataclass(frozen=True)
class _Costs:
    """In seconds. Prefill and training are for each token of the examples."""

    prefill: float
    training: float
    decode: float
    adapter: float
    training_bytes: int


def measure(model: Model, examples: Sequence[TrainingExample]) -> Iterator[str]:
    """Yields the lines of the report."""
    real = _costs(model, examples)
    with tempfile.TemporaryDirectory() as folder:
        filler = [f"<{number}>" for number in range(QWEN_VOCABULARY - 260)]
        with local_model(tiny_gguf(Path(folder) / "wide.gguf", control_tokens=filler)) as is_full:
            # Its tokens are bytes, so a third of the text is about as many of them.
            thirds = [TrainingExample(e.prompt[::3], e.answer[::3]) for e in examples]
            large = _costs(is_full, thirds)

    yield f"| vocabulary | adapter / decode | training, {EPOCHS} epochs / prefill | more memory |"
    yield "|---|---|---|---|"
    rows = {f"{model.weights.n_vocab:,}": real, f"{QWEN_VOCABULARY:,} (estimate)": large}
    for name, costs in rows.items():
        training = 1 + (costs.training - costs.prefill) / real.prefill
        yield (
            f"| {name} | {costs.adapter / real.decode:.1%} | {training:.2f} "
            f"| {costs.training_bytes / 1e6:.0f} MB |"
        )
    yield "\nThe estimate sets the extra work on a tiny model against the real model's speed."


def _costs(model: Model, examples: Sequence[TrainingExample]) -> _Costs:
    encoded = [encode_example(model, example) for example in examples]
    sequences = [context + targets for context, targets in encoded]
    count = sum(map(len, sequences))

    began = time.perf_counter()
    for tokens in sequences:
        list(model.evaluator.read_once(Job(), tokens, 1))
    prefill = (time.perf_counter() - began) / count

    process, peaks = psutil.Process(), []
    resident = process.memory_info().rss
    order = Train(Training(tuple(examples), epochs=EPOCHS, force=True), Path("absent.json"))

    def watched() -> Iterator[object]:
        steps = train(Job(), model, order)
        try:
            while True:
                yield next(steps)
                peaks.append(process.memory_info().rss)
        except StopIteration as done:
            return done.value

    began = time.perf_counter()
    _, trained = finish(watched())
    training = (time.perf_counter() - began) / count

    adapter = loaded(model, trained)
    learned = adapter.phrases.phrases
    full = adapter.remembering(learned * (REMEMBERED_TOKENS // sum(len(t) for _, t in encoded)))
    longest, decodes, applications = max(sequences, key=len), [], []
    for length in range(1, len(longest))[-DECODED_TOKENS:]:
        began = time.perf_counter()
        _, [logits] = finish(model.evaluator.logits(Job(), longest[:length]))
        decoded = time.perf_counter()
        full.apply(logits, longest[:length])
        applications.append(time.perf_counter() - decoded)
        decodes.append(decoded - began)
    mean_application = sum(applications) / len(applications)
    return _Costs(prefill, training, median(decodes), mean_application, max(peaks) - resident)
