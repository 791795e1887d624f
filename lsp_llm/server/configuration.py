"""The settings layers of a running server."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path

from lsp_llm.compat.lsp_ai.detection import is_lsp_ai
from lsp_llm.compat.lsp_ai.translation import Translation, translate
from lsp_llm.config import paths
from lsp_llm.config.layers import Problem, failing_closed, merge
from lsp_llm.config.settings import Settings
from lsp_llm.config.sources import (
    WORKSPACE_FILE,
    Layer,
    folders_above,
    user_layer,
    workspace_layers,
)
from lsp_llm.files import file_stamp


class Configuration:
    """Gathers settings from the files, the flags and the editor."""

    def __init__(self, config: Path | None, flags: Layer) -> None:
        self._config = config
        self._flags = flags
        self.initialization_options = Layer("initializationOptions")
        self.editor_section = Layer("editor settings")
        self.lsp_ai: Translation | None = None
        """What lsp-ai's options came to, if the user has any."""
        self._files_above: list[Path] = []
        self._stamps: list[Hashable] = []
        self._last_readable: dict[str, Layer] = {}

    @property
    def user_file(self) -> Path:
        return self._config or paths.config_file()

    def read_user_file(self) -> Layer:
        return user_layer(self._config)

    def read(self, roots: Sequence[Path]) -> tuple[Settings, list[Problem]]:
        self._files_above = [each / WORKSPACE_FILE for r in roots for each in folders_above(r)]
        self._stamps = self._stamp_files(roots)
        files = [
            self.read_user_file(),
            *(each for root in roots for each in workspace_layers(root)),
        ]
        user_file, *workspace_files = map(self._or_last_readable, files)
        options, section = self.initialization_options, self.editor_section
        self.lsp_ai, notes = None, []
        if any(map(is_lsp_ai, (user_file, options, section))):
            # Helix sends its options again as the section.
            if is_lsp_ai(section):
                options, section = section, Layer(section.origin)
            self.lsp_ai = translate(user_file, options)
            options = self.lsp_ai.layer
            notes = [Problem(options, note) for note in self.lsp_ai.notes]
            user_file = user_layer() if is_lsp_ai(user_file) else user_file
        editors = [options, *_split_off_workspace(section)]
        settings, problems = merge([user_file, *workspace_files, self._flags, *editors])
        return failing_closed(settings, problems), [*notes, *problems]

    def files_changed(self, roots: Sequence[Path]) -> bool:
        return self._stamp_files(roots) != self._stamps

    def _or_last_readable(self, layer: Layer) -> Layer:
        """Keeps a file's last good values, so that a half-made edit does not lift `exclude`."""
        if layer.problem is None:
            self._last_readable[layer.origin] = layer
        readable = self._last_readable.get(layer.origin, layer)
        return replace(readable, problem=layer.problem, is_above=layer.is_above)

    def _stamp_files(self, roots: Sequence[Path]) -> list[Hashable]:
        own = (root / WORKSPACE_FILE for root in roots)
        return [file_stamp(path) for path in (self.user_file, *self._files_above, *own)]


def _split_off_workspace(section: Layer) -> tuple[Layer, Layer]:
    """Parts the user's own settings from those of `.vscode/settings.json`, under `workspace`."""
    own = dict(section.values)
    cloned = own.pop("workspace", None)
    values = cloned if isinstance(cloned, dict) else {}
    return replace(section, values=own), Layer("workspace settings", values, trusted=False)
