"""A local model in the test's own process, and the plain decoder that it is held against."""

from contextlib import contextmanager

from lsp_llm.config.settings import LocalModel
from lsp_llm.daemon.llama.model import Model
from lsp_llm.daemon.llama.native import MAX_BATCH, Context, Weights
from lsp_llm.daemon.llama.pace import FreeCores


@contextmanager
def local_model(path, **settings):
    model = Model(path, LocalModel(source=str(path), n_gpu_layers=0, **settings), FreeCores())
    try:
        yield model
    finally:
        model.close()


def finish(steps):
    """Runs a job to its end, and gives its events and its result."""
    events = []
    while True:
        try:
            events.append(next(steps))
        except StopIteration as done:
            return [event for event in events if event is not None], done.value


@contextmanager
def uncached_decoder(path):
    """Gives `logits(tokens)`, which reads every token afresh."""
    weights = Weights(path, 0)
    context = Context(weights, MAX_BATCH)
    context.use_threads(1)

    def logits(tokens):
        context.truncate(0, 0)
        return context.decode(0, tokens, 0, outputs=1)[0]

    try:
        yield logits
    finally:
        context.close()
        weights.close()
