"""The loaded models, each held once and for as long as anyone uses it."""

import importlib
from collections.abc import Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from lsp_llm.config.settings import LocalModel
from lsp_llm.errors import ModelError
from lsp_llm.files import file_stamp
from lsp_llm.models.gguf_file import require_whole
from lsp_llm.models.progress import Notice

if TYPE_CHECKING:
    from lsp_llm.daemon.llama.opening import Opened


@dataclass(eq=False)
class CachedModel:
    """One model in the cache, loaded or still loading."""

    key: Hashable
    path: Path
    settings: LocalModel
    opening: "Future[Opened]"
    users: int = 0
    gpu_failures: int = 0
    """Since a job last ran to its end."""


class ModelCache:
    """Counts the users of each model. Only the scheduler's thread may call it."""

    def __init__(self) -> None:
        self._models: dict[Hashable, CachedModel] = {}
        self._loaders = ThreadPoolExecutor(thread_name_prefix="loader")

    @property
    def paths(self) -> list[Path]:
        return [cached.path for cached in self._models.values()]

    def take(self, path: Path, settings: LocalModel) -> CachedModel:
        """Starts to load the model, unless it is there. Give it back with `release`."""
        file = path.resolve(), file_stamp(path)
        key = file, settings.n_ctx, settings.n_gpu_layers, settings.flash_attention
        if key not in self._models:
            opening = self._loaders.submit(_open, path, settings)
            self._models[key] = CachedModel(key, path, settings, opening)
        cached = self._models[key]
        cached.users += 1
        return cached

    def reopen(self, cached: CachedModel, n_ctx: int, failure: BaseException) -> None:
        """Loads a model anew after its GPU failed: there once more, and then on the CPU.

        No job may take another step on the old one. Its users count on the same `n_ctx`.
        """
        cached.gpu_failures += 1
        changes = {"n_ctx": n_ctx}
        notices: tuple[Notice, ...] = ()
        if cached.gpu_failures > 1:
            changes["n_gpu_layers"] = 0
            notices = (Notice(f"Using the CPU, since the GPU failed twice: {failure}"),)
        old, settings = cached.opening, cached.settings.model_copy(update=changes)

        def load() -> "Opened":
            _close(old)
            opened = _open(cached.path, settings)
            return replace(opened, notices=opened.notices + notices)

        cached.opening = self._loaders.submit(load)

    def release(self, cached: CachedModel) -> None:
        cached.users -= 1
        if not cached.users:
            del self._models[cached.key]
            # llama.cpp cannot stop half way through a file.
            cached.opening.add_done_callback(_close)

    @contextmanager
    def keeping(self, cached: CachedModel) -> Iterator[None]:
        cached.users += 1
        try:
            yield
        finally:
            self.release(cached)


def require_llama() -> None:
    """Imports the engine, which an installation for remote models lacks."""
    try:
        importlib.import_module("lsp_llm.daemon.llama.native")
    except (ImportError, OSError, RuntimeError) as error:
        raise ModelError(
            f"The engine, llama-cpp-python, cannot be loaded ({error}). Install lsp-llm again."
        ) from None


def _open(path: Path, settings: LocalModel) -> "Opened":
    require_llama()
    from lsp_llm.daemon.llama.opening import open_model

    if path.is_file():  # llama.cpp itself says what is wrong with anything else.
        require_whole(path)
    return open_model(path, settings)


def _close(opening: "Future[Opened]") -> None:
    if not opening.exception():
        opening.result().model.close()
