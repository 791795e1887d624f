"""The settings layers of a running server."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lsp_llm.compat.lsp_ai.detection import is_lsp_ai
from lsp_llm.compat.lsp_ai.translation import Translation, translate
from lsp_llm.config import answers, paths
from lsp_llm.config.confirmation import TrustQuestion, hidden, question_about, while_waiting
from lsp_llm.config.editors import Sender, lsp_ai_settings_in, vs_code_files
from lsp_llm.config.helix import Launch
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


@dataclass(frozen=True)
class _Layers:
    """Each source of settings, in the order in which they apply."""

    file: Layer
    workspace: Sequence[Layer]
    flags: Layer
    options: Layer
    section: Layer

    @property
    def given(self) -> tuple[Layer, ...]:
        """Those that the editor or the user can have chosen."""
        return self.file, self.flags, self.options, self.section

    def as_the_users(self) -> "_Layers":
        file, flags, options, section = (replace(each, author="user") for each in self.given)
        return _Layers(file, self.workspace, flags, options, section)


@dataclass(frozen=True)
class _Merged:
    settings: Settings
    problems: list[Problem]
    lsp_ai: Translation | None


class Configuration:
    """Gathers settings from the files, the flags and the editor.

    Of a layer whose author is unknown, only the harmless part applies until the user confirms it.
    """

    def __init__(self, config: Path | None, flags: Layer, launch: Launch | None = None) -> None:
        self._config = config
        self._flags = flags
        self._launch = launch or Launch()
        self.sender = Sender()
        self.initialization_options = Layer("initializationOptions")
        self.editor_section = Layer("editor settings")
        self.lsp_ai: Translation | None = None
        """What lsp-ai's options came to, if any apply."""
        self.question: TrustQuestion | None = None
        """What the user has yet to confirm."""
        self.unstored: dict[str, answers.Decision] = {}
        """The answers that could not be written to the record, by digest."""
        self._stamps: dict[Path, Hashable] = {}
        self._last_readable: dict[str, Layer] = {}

    @property
    def user_file(self) -> Path:
        return self._config if self._config and self._has_users_flags else paths.config_file()

    def read_user_file(self) -> Layer:
        return user_layer(self._config if self._has_users_flags else None)

    def read(self, roots: Sequence[Path]) -> tuple[Settings, list[Problem]]:
        self._stamps = {}
        folders = (folder for root in roots for folder in (*folders_above(root), root))
        self._follow(self.user_file, *(folder / WORKSPACE_FILE for folder in folders))
        self._follow(self._config or self.user_file)
        layers, further = self._layers(roots)
        merged, self.question = self._merge(layers), None
        if any(layer.author == "unknown" for layer in layers.given):
            merged = self._as_confirmed(merged, self._merge(layers.as_the_users()), further)
        self.lsp_ai, problems = merged.lsp_ai, merged.problems
        if self._launch.warning:
            problems = [Problem(Layer("Helix"), self._launch.warning), *problems]
        return failing_closed(merged.settings, problems), problems

    def files_changed(self) -> bool:
        return any(file_stamp(path) != stamp for path, stamp in self._stamps.items())

    @property
    def _has_users_flags(self) -> bool:
        return self.sender.is_trusted or not self._launch.chose_flags

    def _follow(self, *files: Path) -> None:
        """Call it before reading them, so that no change goes unseen."""
        self._stamps |= {file: file_stamp(file) for file in files}

    def _layers(self, roots: Sequence[Path]) -> tuple[_Layers, dict[str, Any]]:
        """The layers, and what else an answer about them covers."""
        file, flags = self._or_last_readable(user_layer(self._config)), self._flags
        if not self._has_users_flags:
            flags = replace(flags, author="unknown")
            file = replace(file, author="unknown") if self._config else file
        workspace = [
            self._or_last_readable(layer) for root in roots for layer in workspace_layers(root)
        ]
        options, section, further = self.initialization_options, self.editor_section, {}
        if is_lsp_ai(section):  # Helix sends its options again as the section.
            options, section = section, Layer(section.origin)
        if self.sender.is_vs_code and is_lsp_ai(options):
            self._follow(*(files := vs_code_files(roots)))
            # They also choose the model and the prompt of each of that plugin's requests.
            if texts := [text for each in files if (text := lsp_ai_settings_in(each))]:
                options = replace(options, author="unknown")
                further = {"lsp-ai's settings in the workspace": hidden(texts)}
        return _Layers(file, workspace, flags, options, section), further

    def _merge(self, layers: _Layers) -> _Merged:
        files, options = [layers.file], layers.options
        if layers.file.author == "unknown" or is_lsp_ai(layers.file):
            files.insert(0, self._or_last_readable(user_layer()))
        translation, notes = None, []
        if is_lsp_ai(layers.file) or is_lsp_ai(options):
            # No part of lsp-ai's options is of use without a model, so none is harmless.
            file, options = (
                Layer(each.origin) if each.author == "unknown" else each
                for each in (layers.file, options)
            )
            if is_lsp_ai(layers.file):
                files.pop()
            if is_lsp_ai(file) or is_lsp_ai(options):
                translation = translate(file, options)
                options = translation.layer
                notes = [Problem(options, note) for note in translation.notes]
        editors = [options, *_split_off_workspace(layers.section)]
        settings, problems = merge([*files, *layers.workspace, layers.flags, *editors])
        return _Merged(settings, [*notes, *problems], translation)

    def _as_confirmed(self, safe: _Merged, whole: _Merged, further: dict[str, Any]) -> _Merged:
        if whole.lsp_ai and whole.lsp_ai.prompts != (safe.lsp_ai and safe.lsp_ai.prompts):
            further = whole.lsp_ai.prompts | further
        decision = "ignored"
        if question := question_about(safe.settings, whole.settings, further):
            self._follow(answers.file_for(question.digest))
            decision = answers.decision_on(question) or self.unstored.get(
                question.digest, "waiting"
            )
        if decision == "trusted":
            return whole
        if decision == "waiting":
            self.question = question
            safe = replace(safe, settings=while_waiting(safe.settings, whole.settings))
        return replace(safe, problems=[*safe.problems, *whole.problems])

    def _or_last_readable(self, layer: Layer) -> Layer:
        """Keeps a file's last good values, so that a half-made edit does not lift `exclude`."""
        if layer.problem is None:
            self._last_readable[layer.origin] = layer
        readable = self._last_readable.get(layer.origin, layer)
        return replace(
            readable, problem=layer.problem, is_above=layer.is_above, author=layer.author
        )


def _split_off_workspace(section: Layer) -> tuple[Layer, Layer]:
    """Parts the user's own settings from those of `.vscode/settings.json`, under `workspace`."""
    own = dict(section.values)
    cloned = own.pop("workspace", None)
    values = cloned if isinstance(cloned, dict) else {}
    return replace(section, values=own), Layer("workspace settings", values, author="workspace")
