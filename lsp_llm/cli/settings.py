"""The settings that a command's options lead to."""

import logging
from pathlib import Path

from lsp_llm.compat.lsp_ai.detection import is_lsp_ai
from lsp_llm.config.layers import Problem, failing_closed, merge
from lsp_llm.config.settings import Role, Settings
from lsp_llm.config.sources import Layer, user_layer, workspace_layers
from lsp_llm.errors import UserError

log = logging.getLogger(__name__)


def load_settings(
    config: Path | None,
    model: str | None = None,
    *,
    role: Role = "completion",
    root: Path | None = None,
) -> Settings:
    """A command's settings. A mistake in the user's is an error; in the workspace's, a warning."""
    layers = [user_layer(config)]
    if is_lsp_ai(layers[0]):
        from lsp_llm.compat.lsp_ai.translation import translate

        translation = translate(layers[0], Layer("no editor"))
        layers = [user_layer(), translation.layer]
        for note in translation.notes:
            log.warning("%s", Problem(translation.layer, note))
    if root:
        layers += workspace_layers(root)
    if model is not None:
        layers.append(Layer("--model", {role: {"model": model}}))
    settings, problems = merge(layers)
    for problem in problems:
        if problem.layer.author == "user":
            raise UserError(str(problem))
        log.warning("%s", problem)
    return failing_closed(settings, problems)
