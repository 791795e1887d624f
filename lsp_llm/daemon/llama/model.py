"""A loaded model, with everything that requests to it share."""

from pathlib import Path

from lsp_llm.config.fim import FimTokens
from lsp_llm.config.settings import LocalModel
from lsp_llm.daemon.llama.evaluator import Evaluator
from lsp_llm.daemon.llama.native import Context, Weights
from lsp_llm.daemon.llama.pace import FreeCores
from lsp_llm.daemon.llama.vocabulary import Vocabulary
from lsp_llm.decoding.drafting import BatchCosts
from lsp_llm.engine.fim import choose_layout
from lsp_llm.errors import ModelError
from lsp_llm.learning.adapter import Adapter
from lsp_llm.models.hardware import cpu_gains_from_flash_attention

CPU_COSTS = BatchCosts(further_row=0.3)
GPU_COSTS = BatchCosts(further_row=0.1)


class Model:
    """A model's weights, vocabulary, caches and adapter, inside the worker."""

    def __init__(self, path: Path, settings: LocalModel, cores: FreeCores) -> None:
        self.settings = settings
        self.n_ctx = settings.n_ctx
        flash_attention = settings.flash_attention
        if flash_attention is None:
            flash_attention = settings.n_gpu_layers != 0 or cpu_gains_from_flash_attention()
        self.weights = Weights(path, settings.n_gpu_layers)
        try:
            self.vocabulary = Vocabulary(self.weights)
            self.layout = choose_layout(settings.fim, self.vocabulary.controls, self._declared())
            self._context = Context(self.weights, self.n_ctx, flash_attention=flash_attention)
        except ModelError:
            self.weights.close()
            raise
        self.evaluator = Evaluator(
            self._context, lambda: settings.threads or cores.count(), self.weights.can_drop_tail
        )
        self.batch_costs = GPU_COSTS if settings.n_gpu_layers else CPU_COSTS
        layout_tokens = {self.vocabulary.controls[name] for name in self.layout.controls}
        self.ends = self.vocabulary.ends | layout_tokens
        self.adapter: Adapter | None = None

    def _declared(self) -> FimTokens | None:
        if min(tokens := self.weights.fim_tokens()) < 0:
            return None
        prefix, suffix, middle = map(self.weights.spelling, tokens)
        return FimTokens(prefix=prefix, suffix=suffix, middle=middle)

    def close(self) -> None:
        self._context.close()
        self.weights.close()
