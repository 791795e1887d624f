"""The settings layers of a running server."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lsp_llm.config import paths
from lsp_llm.config.layers import Problem, merge
from lsp_llm.config.settings import Settings
from lsp_llm.config.sources import WORKSPACE_FILE, Layer, is_lsp_ai, user_layer, workspace_layer

if TYPE_CHECKING:
    from lsp_llm.compat.lsp_ai.translation import Translation

Stamp = tuple[int, int, int] | None


class Configuration:
    def __init__(self, config: Path | None, flags: Layer) -> None:
        self._config = config
        self._flags = flags
        self.initialization_options = Layer("initializationOptions")
        self.editor_section = Layer("editor settings")
        self.lsp_ai: Translation | None = None
        """Set if the editor is configured for lsp-ai."""
        self._stamps: list[Stamp] = []
        self._last_readable: dict[str, Layer] = {}

    @property
    def user_file(self) -> Path:
        return self._config or paths.config_file()

    @property
    def is_for_lsp_ai(self) -> bool:
        """Known from `initialize` on, before the settings are."""
        return is_lsp_ai(self.initialization_options) or is_lsp_ai(user_layer(self._config))

    def read(self, roots: Sequence[Path]) -> tuple[Settings, list[Problem]]:
        self._stamps = self._stamp_files(roots)
        files = [user_layer(self._config), *map(workspace_layer, roots)]
        own_file, *workspace_files = map(self._or_last_readable, files)
        options, section = self.initialization_options, self.editor_section
        self.lsp_ai, notes = None, []
        if any(map(is_lsp_ai, (own_file, options, section))):
            from lsp_llm.compat.lsp_ai.translation import translate

            # Helix sends its options again as the section.
            if is_lsp_ai(section):
                options, section = section, Layer(section.origin)
            self.lsp_ai = translate(own_file, options)
            notes = [Problem(self.lsp_ai.layer, note) for note in self.lsp_ai.notes]
            options = self.lsp_ai.layer
            if is_lsp_ai(own_file):
                own_file = user_layer()
        editors = [options, *_split_off_workspace(section)]
        settings, problems = merge([own_file, *workspace_files, self._flags, *editors])
        return settings, [*notes, *problems]

    def files_changed(self, roots: Sequence[Path]) -> bool:
        return self._stamp_files(roots) != self._stamps

    def _or_last_readable(self, layer: Layer) -> Layer:
        """A file saved halfway through an edit must not swap the model or lift `exclude`."""
        if layer.problem is None:
            self._last_readable[layer.origin] = layer
        return replace(self._last_readable.get(layer.origin, layer), problem=layer.problem)

    def _stamp_files(self, roots: Sequence[Path]) -> list[Stamp]:
        return [_stamp(path) for path in (self.user_file, *(r / WORKSPACE_FILE for r in roots))]


def _split_off_workspace(section: Layer) -> tuple[Layer, Layer]:
    """Our VS Code extension sends what `.vscode/settings.json` sets under the key `workspace`."""
    own = dict(section.values)
    cloned = own.pop("workspace", None)
    values = cloned if isinstance(cloned, dict) else {}
    return replace(section, values=own), Layer("workspace settings", values, trusted=False)


def _stamp(path: Path) -> Stamp:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size
