"""Walking a model's likeliest text a token at a time, with the n-gram bias and the adapter."""

from typing import NamedTuple

import numpy as np

from lsp_llm.daemon.job import Job, Steps
from lsp_llm.daemon.llama.model import Model
from lsp_llm.decoding.arrays import TokenArray, Tokens, likeliest
from lsp_llm.decoding.constraint import NameConstraint
from lsp_llm.decoding.distribution import Distribution
from lsp_llm.decoding.healing import RULED_OUT_SHARE, Healing
from lsp_llm.decoding.ngram import Corpus
from lsp_llm.decoding.speculation import Drafter

FORKS_WITHIN_TOKENS = 12
LONGEST_DRAFT = 7
"""The next key waits for the batch."""


class Continuation(NamedTuple):
    """One more token of a prediction."""

    tokens: Tokens
    """The prompt and all that was predicted, up to this token."""
    piece: bytes
    """What it adds to the text."""
    probability: float


class Walk:
    """The model's path onward from a prompt, a token at a time.

    Every distribution is kept, so a path that was walked before runs no model.
    """

    def __init__(
        self, job: Job, model: Model, corpus: Corpus, constraint: NameConstraint | None = None
    ) -> None:
        self._constraint = constraint
        self._job = job
        self._model = model
        self._corpus = corpus
        self._ends = np.array(list(model.ends), dtype=np.int32)
        self._first_steps: list[Continuation] = []
        self._drafter: Drafter | None = None

    def is_end(self, step: Continuation) -> bool:
        token = step.tokens[-1]
        return token in self._model.ends or not self._model.vocabulary.pieces[token]

    def knows(self, step: Continuation) -> bool:
        """Whether the next step would run no model."""
        return self._model.evaluator.kept(self._job, step.tokens) is not None

    def first_step(self, tokens: Tokens) -> Steps[Continuation | None]:
        """The first token, which heals the last ones of the prompt. None if none is allowed."""
        healing = Healing(self._model.vocabulary.index, tokens)
        while (position := healing.next_position()) is not None:
            row = yield from self._distribution(tokens[:position], tokens[position:])
            healing.weigh(row, self._allowed(tokens[:position], row))
        self._first_steps = [Continuation(*result) for result in healing.results()]
        return next(iter(self._first_steps), None)

    def next_step(self, tokens: Tokens, wanted: int) -> Steps[Continuation]:
        """The token after the last step's `tokens`. At most `wanted` more may be asked for."""
        row = yield from self._distribution(tokens, self._draft(tokens, wanted))
        [step] = self._likeliest(tokens, row, 1)
        if self._drafter:
            self._drafter.follow(step.tokens[-1])
        line, line_break, _ = step.piece.partition(b"\n")
        if not line_break:
            return step
        # The end of a line is spelled in several ways, whose probabilities all count for the line.
        spellings = self._model.vocabulary.index.starting_with(line + line_break)
        probability = row.of_each(spellings).sum() + (0 if line else row.of_each(self._ends).sum())
        return step._replace(probability=max(float(probability), step.probability))

    def forks(self, first: Continuation) -> Steps[list[Continuation]]:
        """The likeliest ways to leave the first line, each as one step from the cursor."""
        forks, step = self._first_steps[1:], first
        written, probability = first.piece, first.probability
        while len(step.tokens) - len(first.tokens) < FORKS_WITHIN_TOKENS and not self.is_end(step):
            if b"\n" in written.lstrip():
                break
            row = yield from self._distribution(step.tokens)
            two = self._likeliest(step.tokens, row, 2)
            step, other = two[0], two[-1]
            if other.piece.strip() != step.piece.strip():
                forks.append(
                    Continuation(
                        other.tokens, written + other.piece, probability * other.probability
                    )
                )
            written, probability = written + step.piece, probability * step.probability
        forks = [fork for fork in forks if not self.is_end(fork)]
        return sorted(forks, key=lambda fork: fork.probability, reverse=True)

    def _draft(self, tokens: Tokens, wanted: int) -> Tokens:
        """A copy of the rest of the line at most, because a suggestion often ends there."""
        model = self._model
        if not model.evaluator.can_drop_tail or model.evaluator.kept(self._job, tokens):
            return ()
        self._drafter = self._drafter or Drafter(model.batch_costs, tokens, self._corpus.texts)
        return self._drafter.draft(
            min(LONGEST_DRAFT, wanted, model.n_ctx - len(tokens)),
            ends=lambda token: token in model.ends or b"\n" in model.vocabulary.pieces[token],
        )

    def _likeliest(self, tokens: Tokens, row: Distribution, count: int) -> list[Continuation]:
        chosen, total = row.likeliest(count), 1.0
        if (allowed := self._allowed(tokens, row)) is not None and len(allowed):
            weights = row.of_each(allowed)
            chosen = allowed[likeliest(weights, count)].tolist()
            total = float(weights.sum() + RULED_OUT_SHARE * (1 - weights.sum()))
        pieces = self._model.vocabulary.pieces
        return [Continuation((*tokens, t), pieces[t], row.of(t) / total) for t in chosen]

    def _allowed(self, tokens: Tokens, row: Distribution) -> TokenArray | None:
        return self._constraint.allowed(tokens, row) if self._constraint else None

    def _distribution(self, tokens: Tokens, ahead: Tokens = ()) -> Steps[Distribution]:
        row = yield from self._model.evaluator.distribution(self._job, tokens, ahead)
        return self._corpus.mix(row, tokens)
