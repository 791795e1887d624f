"""The jobs that put an adapter to use, and that say what one holds."""

from contextlib import suppress
from pathlib import Path

from lsp_llm.daemon.job import Job, Steps
from lsp_llm.daemon.llama.model import Model
from lsp_llm.engine.local.wire import DescribeAdapter, UseAdapter
from lsp_llm.errors import ModelError
from lsp_llm.learning.adapter import Adapter
from lsp_llm.learning.adapter_file import read_adapter
from lsp_llm.learning.description import describe
from lsp_llm.learning.training import Learned
from lsp_llm.models.progress import Notice


def use_adapter(_job: Job, model: Model, request: UseAdapter) -> Steps[None]:
    """Makes the model apply an adapter, or none. Yields a notice if it cannot be used."""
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

    return describe(adapter, model.vocabulary.pieces, model.weights.spelling)
