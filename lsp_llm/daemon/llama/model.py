"""A loaded model, with everything that requests to it share."""

import copy
from pathlib import Path
from typing import Self

from lsp_llm.config.fim import FimTokens
from lsp_llm.config.settings import LocalModel
from lsp_llm.daemon.llama.evaluator import Evaluator
from lsp_llm.daemon.llama.native import Context, Weights
from lsp_llm.daemon.llama.pace import FreeCores
from lsp_llm.daemon.llama.vocabulary import Vocabulary
from lsp_llm.decoding.speculation import BatchCosts
from lsp_llm.engine.fim import choose_layout
from lsp_llm.errors import ModelError
from lsp_llm.models.measurement import kept_speed, speed_for

GPU_COSTS = BatchCosts(further_row=0.1, further_wide_row=0.1)


class Model:
    """A model's weights, vocabulary and caches, inside the daemon."""

    def __init__(self, path: Path, settings: LocalModel, cores: FreeCores) -> None:
        self.path = path
        self.n_ctx = settings.n_ctx
        on_gpu = settings.n_gpu_layers != 0
        self.weights = Weights(path, settings.n_gpu_layers)
        speed = kept_speed() if on_gpu else speed_for(self.weights.size)
        self.threads = speed.threads
        """The most that it runs on, unless a job brings a fixed number."""
        cpu_costs = BatchCosts(speed.further_row, speed.further_wide_row)
        self.batch_costs = GPU_COSTS if on_gpu else cpu_costs
        flash_attention = settings.flash_attention
        if flash_attention is None:
            flash_attention = on_gpu or speed.flash_attention
        try:
            self.vocabulary = Vocabulary(self.weights)
            self._follow(settings)
            self._context = Context(self.weights, self.n_ctx, flash_attention=flash_attention)
        except ModelError:
            self.weights.close()
            raise
        self.evaluator = Evaluator(
            self._context,
            lambda: min(self.threads, cores.count()),
            self.weights.can_drop_tail,
        )

    def seen_with(self, settings: LocalModel) -> Self:
        """The same weights and caches, with another client's layout and chat template."""
        view = copy.copy(self)
        view._follow(settings)
        return view

    def _follow(self, settings: LocalModel) -> None:
        self.settings = settings
        controls, name = self.vocabulary.controls, f"{Path(settings.source).name} {self.path.name}"
        self.layout = choose_layout(settings.fim, controls, self._declared(), name)
        layout_tokens = {self.vocabulary.controls[name] for name in self.layout.controls}
        self.ends = self.vocabulary.ends | layout_tokens

    def _declared(self) -> FimTokens | None:
        if min(tokens := self.weights.fim_tokens()) < 0:
            return None
        prefix, suffix, middle = map(self.weights.spelling, tokens)
        return FimTokens(prefix=prefix, suffix=suffix, middle=middle)

    def close(self) -> None:
        self._context.close()
        self.weights.close()
