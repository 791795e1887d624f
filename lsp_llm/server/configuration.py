"""The settings layers of a running server."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lsp_llm.config import paths
from lsp_llm.config.layers import Problem, merge
from lsp_llm.config.settings import Settings
from lsp_llm.config.sources import WORKSPACE_FILE, Layer, user_layer, workspace_layer

Stamp = tuple[int, int, int] | None


class Configuration:
    def __init__(self, config: Path | None, flags: Layer) -> None:
        self._config = config
        self._flags = flags
        self.initialization_options = Layer("initializationOptions")
        self.editor_section = Layer("editor settings")
        self._stamps: list[Stamp] = []
        self._last_readable: dict[str, Layer] = {}

    @property
    def user_file(self) -> Path:
        return self._config or paths.config_file()

    def read(self, roots: Sequence[Path]) -> tuple[Settings, list[Problem]]:
        self._stamps = self._stamp_files(roots)
        files = [user_layer(self._config), *map(workspace_layer, roots)]
        others = [self._flags, self.initialization_options, self.editor_section]
        return merge([*map(self._or_last_readable, files), *others])

    def files_changed(self, roots: Sequence[Path]) -> bool:
        return self._stamp_files(roots) != self._stamps

    def _or_last_readable(self, layer: Layer) -> Layer:
        """A file saved halfway through an edit must not swap the model or lift `exclude`."""
        if layer.problem is None:
            self._last_readable[layer.origin] = layer
        return replace(self._last_readable.get(layer.origin, layer), problem=layer.problem)

    def _stamp_files(self, roots: Sequence[Path]) -> list[Stamp]:
        return [_stamp(path) for path in (self.user_file, *(r / WORKSPACE_FILE for r in roots))]


def _stamp(path: Path) -> Stamp:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size
