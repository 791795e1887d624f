"""The one worker process that all local models share."""

from lsp_llm.engine.local.child import Child
from lsp_llm.engine.local.wire import Build, DescribeBuild

WORKER_MODULE = "lsp_llm.daemon.worker"
HANG_SECONDS = 120


class Host:
    """Starts the worker when it is first needed, and again if it has died."""

    def __init__(self) -> None:
        self._worker: Child | None = None

    @property
    def busy(self) -> bool:
        return self._worker is not None and self._worker.busy

    def worker(self) -> Child:
        """Starts it, the first time and after a crash."""
        if self._worker is None or self._worker.failure:
            self._worker = Child(WORKER_MODULE, HANG_SECONDS)
        return self._worker

    async def describe_build(self) -> Build:
        build: Build = await self.worker().call(DescribeBuild())
        return build

    async def close(self) -> None:
        if self._worker:
            await self._worker.close()
