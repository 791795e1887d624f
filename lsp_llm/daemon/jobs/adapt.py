"""The job that says what an adapter holds."""

from pathlib import Path

from lsp_llm.daemon.job import Job, Steps
from lsp_llm.daemon.llama.model import Model
from lsp_llm.engine.local.wire import DescribeAdapter
from lsp_llm.learning.adapter import Adapter
from lsp_llm.learning.adapter_loading import start_loading
from lsp_llm.learning.description import describe
from lsp_llm.learning.training import Learned


def usable_adapter(model: Model, path: Path) -> Steps[Adapter | None]:
    """Read even if `learning.adapter` is off, when the job has none."""
    loading = start_loading(path, model.vocabulary.pieces)
    yield loading
    return loading.result().adapter


def describe_adapter(_job: Job, model: Model, request: DescribeAdapter) -> Steps[Learned | None]:
    if not (adapter := (yield from usable_adapter(model, request.path))):
        return None
    return describe(adapter, model.vocabulary.pieces, model.weights.spelling)
