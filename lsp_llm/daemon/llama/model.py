"""A loaded model, with everything that requests to it share."""

import copy
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Self

from lsp_llm.config.fim import FimTokens
from lsp_llm.config.settings import LocalModel
from lsp_llm.daemon.llama.evaluator import Evaluator
from lsp_llm.daemon.llama.native import Context, Weights
from lsp_llm.daemon.llama.pace import FreeCores
from lsp_llm.daemon.llama.timing import warm_up
from lsp_llm.daemon.llama.vocabulary import Vocabulary
from lsp_llm.decoding.speculation import BatchCosts
from lsp_llm.engine.fim import choose_layout
from lsp_llm.errors import ModelError
from lsp_llm.models.measurement import kept_speed, speed_for

N_CTX, GPU_N_CTX = 4096, 10_240
WARM_UP_TOKENS = 64
SECONDS_BETWEEN_PIECES = 0.08
"""Each piece of an answer wakes the server and the editor, which take a core from the model."""
GPU_SECONDS_BETWEEN_PIECES = 1 / 30


class Model:
    """A model's weights, vocabulary and caches, inside the daemon."""

    def __init__(self, path: Path, settings: LocalModel, cores: FreeCores) -> None:
        self.path = path
        on_gpu = settings.n_gpu_layers != 0
        self.weights = Weights(path, settings.n_gpu_layers)
        speed = kept_speed() if on_gpu else speed_for(self.weights.size)
        self.threads = speed.threads
        """The most that it runs on, unless a job brings a fixed number."""
        self.batch_costs = BatchCosts(speed.further_row, speed.further_wide_row)
        self.seconds_between_pieces = SECONDS_BETWEEN_PIECES
        flash_attention = settings.flash_attention
        if flash_attention is None:
            flash_attention = on_gpu or speed.flash_attention
        with ExitStack() as resources:
            resources.callback(self.weights.close)
            with ThreadPoolExecutor(1) as beside:  # One is Python's work, and the other is C's.
                vocabulary = beside.submit(Vocabulary, self.weights)
                self.n_ctx, self._context = self._new_context(settings.n_ctx, flash_attention)
                resources.callback(self._context.close)
            self.vocabulary = vocabulary.result()
            self._follow(settings)
            if on_gpu:
                self.batch_costs = warm_up(self._context, WARM_UP_TOKENS).costs
                self.seconds_between_pieces = GPU_SECONDS_BETWEEN_PIECES
            self.close = resources.pop_all().close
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

    def _new_context(self, n_ctx: int | None, flash_attention: bool) -> tuple[int, Context]:
        """Unless its size is set, a GPU gets a larger one, if it has the room."""
        new = partial(Context, self.weights, flash_attention=flash_attention)
        large = min(GPU_N_CTX, self.weights.trained_tokens)
        if not (n_ctx or self.weights.on_cpu) and large > N_CTX:
            with suppress(ModelError):
                return large, new(large)
        return n_ctx or N_CTX, new(n_ctx or N_CTX)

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
