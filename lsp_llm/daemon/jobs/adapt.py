"""The job that says what an adapter holds."""

from contextlib import suppress
from pathlib import Path

from lsp_llm.daemon.job import Job, Steps
from lsp_llm.daemon.llama.model import Model
from lsp_llm.engine.local.wire import DescribeAdapter
from lsp_llm.errors import ModelError
from lsp_llm.learning.adapter import Adapter
from lsp_llm.learning.adapter_file import read_adapter
from lsp_llm.learning.description import describe
from lsp_llm.learning.training import Learned


def usable_adapter(model: Model, path: Path) -> Adapter | None:
    with suppress(ModelError):
        return read_adapter(path, model.vocabulary.pieces)
    return None


def describe_adapter(_job: Job, model: Model, request: DescribeAdapter) -> Steps[Learned | None]:
    if not (adapter := usable_adapter(model, request.path)):
        return None
    yield None

    return describe(adapter, model.vocabulary.pieces, model.weights.spelling)
