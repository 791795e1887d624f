"""The typing replay without the waiting: the model reads each passage once, as it really is.

Every system's suggestions then come from those logits, through the product's own healing, n-gram
and choice of an ending. A suggestion that leaves the real text ends with its first wrong token.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from itertools import accumulate
from typing import Any

from lsp_llm.config.settings import CompletionSettings
from lsp_llm.daemon.llama.vocabulary import Vocabulary
from lsp_llm.decoding.arrays import Scores, Tokens
from lsp_llm.decoding.distribution import Distribution
from lsp_llm.decoding.healing import Healing
from lsp_llm.decoding.ngram import Corpus
from lsp_llm.engine.protocol import Guess
from lsp_llm.evaluation.tally import pooled
from lsp_llm.evaluation.typist import Filling, Habits, retype
from lsp_llm.learning.acceptance import AcceptanceModel
from lsp_llm.learning.adapter import Adapter
from lsp_llm.suggest.cleanup.surroundings import surroundings_at
from lsp_llm.suggest.inline.hypothesis import Hypothesis
from lsp_llm.suggest.policy.choice import Moment
from lsp_llm.suggest.policy.display import DisplayPolicy
from lsp_llm.text.snapshot import Snapshot

Counts = dict[str, Any]


@dataclass(frozen=True)
class Line:
    start: int
    """In bytes of the text that the tokens spell, after the indentation."""
    text: str
    corpus: Corpus


@dataclass(frozen=True)
class Transcript:
    tokens: Tokens
    logits: Mapping[int, Scores]
    """By the number of tokens before."""
    lines: Sequence[Line]


def replay(transcript: Transcript, vocabulary: Vocabulary, adapter: Adapter | None) -> Counts:
    tokens = transcript.tokens
    starts = [0, *accumulate(len(vocabulary.pieces[token]) for token in tokens)]

    def distribution(line: Line, position: int) -> Distribution:
        logits, context = transcript.logits[position], tokens[:position]
        adapted = adapter.apply(logits, context) if adapter else logits
        return line.corpus.mix(Distribution.from_logits(adapted), context)

    def guesses(cursor: int, after: Callable[[int], Distribution]) -> Iterator[Guess]:
        whole = bisect_right(starts, cursor) - 1
        begun = vocabulary.pieces[tokens[whole]][: cursor - starts[whole]].decode()
        healing = Healing(vocabulary.index, tokens[:whole] + vocabulary.parse(begun, glued=True))
        while (position := healing.next_position()) is not None and position <= whole:
            healing.weigh(after(position))
        path, piece, probability = healing.results()[0]
        while True:
            text, line_end, _ = piece.decode(errors="replace").partition("\n")
            if text:
                yield Guess(text, probability)
            if line_end or path != tokens[: len(path)] or len(path) not in transcript.logits:
                yield Guess("", 1.0 if text else probability)
                return
            row = after(len(path))
            [token] = row.likeliest(1)
            path, piece, probability = (*path, token), vocabulary.pieces[token], row.of(token)

    def suggest(
        line: Line, after: Callable[[int], Distribution], draft: Filling, paused: bool
    ) -> str:
        place = surroundings_at(Snapshot("untitled:line", draft.typed), len(draft.typed))
        hypothesis = Hypothesis(
            DisplayPolicy(place, CompletionSettings(), AcceptanceModel(), lambda *_: False)
        )
        for guess in guesses(line.start + len(draft.typed), after):
            hypothesis.add(guess)
        decision = hypothesis.decision(Moment.PAUSE if paused else Moment.TYPING)
        return decision.text if decision else ""

    tallies = (
        retype(line.text, Habits(), partial(suggest, line, cache(partial(distribution, line))))
        for line in transcript.lines
    )
    return asdict(pooled(tallies))
