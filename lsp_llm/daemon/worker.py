"""The child process that holds the models."""

import logging
from collections.abc import Callable
from typing import Any

from lsp_llm.daemon.job import Job, Steps
from lsp_llm.daemon.jobs.adapt import describe_adapter, use_adapter
from lsp_llm.daemon.jobs.generate import generate
from lsp_llm.daemon.jobs.predict import predict
from lsp_llm.daemon.jobs.train import train
from lsp_llm.daemon.llama import native
from lsp_llm.daemon.llama.model import Model
from lsp_llm.daemon.llama.pace import FreeCores
from lsp_llm.daemon.scheduler import Scheduler
from lsp_llm.engine.local.pipe import Pipe
from lsp_llm.engine.local.wire import (
    Build,
    DescribeAdapter,
    DescribeBuild,
    Load,
    Submit,
    Train,
    Unload,
    UseAdapter,
)
from lsp_llm.engine.protocol import Generation, ModelInfo, Prediction
from lsp_llm.errors import ModelError
from lsp_llm.models.progress import Notice

JOBS: dict[type, Callable[[Job, Model, Any], Steps[object]]] = {
    Generation: generate,
    Prediction: predict,
    Train: train,
    UseAdapter: use_adapter,
    DescribeAdapter: describe_adapter,
}

log = logging.getLogger("lsp_llm.daemon.worker")


class Worker:
    """Turns each order from the server into the steps of a job."""

    def __init__(self) -> None:
        self._cores = FreeCores()
        self._models: dict[int, Model] = {}

    def start(self, job: Job, order: Submit) -> Steps[object]:
        match order.request:
            case Load() as request:
                return (yield from self._load(order.model, request))
            case Unload():
                if model := self._models.pop(order.model, None):
                    model.close()
                return None
            case DescribeBuild():
                return Build(native.build_features(), tuple(native.gpu_names()))
            case request:
                job.adapter = self._models[order.model].adapter
                return (yield from JOBS[type(request)](job, self._models[order.model], request))

    def _load(self, key: int, request: Load) -> Steps[ModelInfo]:
        settings, model = request.settings, None
        gpus = native.gpu_names() if settings.n_gpu_layers else []
        if gpus:
            try:
                model = Model(request.path, settings, self._cores)
            except ModelError as error:
                gpus = []
                yield Notice(f"Using the CPU, since the GPU failed: {error}")
        if model is None:
            on_cpu = settings.model_copy(update={"n_gpu_layers": 0})
            model = Model(request.path, on_cpu, self._cores)
        self._models[key] = model
        info = ModelInfo(
            name=request.name,
            location=str(request.path),
            n_ctx=model.n_ctx,
            fim=model.layout.name,
            device=", ".join(gpus) or "CPU",
            threads=model.threads,
        )
        log.info("Loaded %s on %s.", request.path.name, info.device)
        return info


def main() -> None:
    scheduler = Scheduler(Worker().start)
    scheduler.run(Pipe(scheduler.receive).send)


if __name__ == "__main__":
    main()
