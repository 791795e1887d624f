"""Walking a model's likeliest text a token at a time, with the n-gram bias and the adapter."""

from typing import NamedTuple

from lsp_llm.daemon.job import Job, Steps
from lsp_llm.daemon.llama.model import Model
from lsp_llm.decoding.arrays import Scores, Tokens, likeliest, softmax
from lsp_llm.decoding.healing import Healing
from lsp_llm.decoding.ngram import Corpus

FORKS_WITHIN_TOKENS = 12


class Stride(NamedTuple):
    """One more token of a prediction."""

    tokens: Tokens
    """The prompt and all that was predicted, up to this token."""
    piece: bytes
    """What it adds to the text."""
    probability: float


class Walk:
    """The model's path onward from a prompt, a token at a time.

    Every row of logits is kept, so a path that was walked before runs no model.
    """

    def __init__(self, job: Job, model: Model, corpus: Corpus) -> None:
        self._job = job
        self._model = model
        self._corpus = corpus
        self._ends = list(model.ends)
        self._first_steps: list[Stride] = []

    def is_end(self, step: Stride) -> bool:
        token = step.tokens[-1]
        return token in self._model.ends or not self._model.vocabulary.pieces[token]

    def first_step(self, tokens: Tokens) -> Steps[Stride]:
        """The first token, which heals the last ones of the prompt."""
        healing = Healing(self._model.vocabulary.index, tokens)
        while (position := healing.next_position()) is not None:
            healing.weigh((yield from self._distribution(tokens[:position], tokens[position:])))
        self._first_steps = [Stride(*result) for result in healing.results()]
        return self._first_steps[0]

    def next_step(self, tokens: Tokens) -> Steps[Stride]:
        row = yield from self._distribution(tokens)
        step = self._step(tokens, row, int(row.argmax()))
        line, line_break, _ = step.piece.partition(b"\n")
        if not line_break:
            return step
        # The end of a line is spelled in several ways, whose probabilities all count for the line.
        spellings = self._model.vocabulary.index.starting_with(line + line_break)
        probability = row[spellings].sum() + (0 if line else row[self._ends].sum())
        return step._replace(probability=float(probability))

    def forks(self, first: Stride) -> Steps[list[Stride]]:
        """The likeliest ways to leave the first line, each as one step from the cursor."""
        forks, step = self._first_steps[1:], first
        written, probability = first.piece, first.probability
        while len(step.tokens) - len(first.tokens) < FORKS_WITHIN_TOKENS and not self.is_end(step):
            if b"\n" in written.lstrip():
                break
            row = yield from self._distribution(step.tokens)
            step, other = (self._step(step.tokens, row, token) for token in likeliest(row, 2))
            if other.piece.strip() != step.piece.strip():
                forks.append(
                    Stride(other.tokens, written + other.piece, probability * other.probability)
                )
            written, probability = written + step.piece, probability * step.probability
        forks = [fork for fork in forks if not self.is_end(fork)]
        return sorted(forks, key=lambda fork: fork.probability, reverse=True)

    def _step(self, tokens: Tokens, row: Scores, token: int) -> Stride:
        return Stride((*tokens, token), self._model.vocabulary.pieces[token], float(row[token]))

    def _distribution(self, tokens: Tokens, ahead: Tokens = ()) -> Steps[Scores]:
        """The next token's probabilities."""
        logits = yield from self._model.evaluator.kept_logits(self._job, tokens, ahead)
        return self._corpus.mix(softmax(self._job.adapted(logits, tokens)), tokens)
