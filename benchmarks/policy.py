"""Fits the numbers in `lsp_llm/suggest/policy/` on the tuning projects, and prints them.

The model's guesses at every character of every hole are recorded once, in `.cache/`. The reader
then retypes the holes from that record, with no deadline, under each choice of numbers.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import astuple
from itertools import takewhile
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import product
from benchmarks.markdown import table
from benchmarks.offline import Visit, visits
from benchmarks.projects import Hole, holes
from harness import CACHE
from harness.local_model import finish, local_model
from lsp_llm.config.settings import CompletionSettings
from lsp_llm.daemon.job import Job
from lsp_llm.daemon.jobs.predict import predict
from lsp_llm.daemon.llama.model import Model
from lsp_llm.engine.protocol import Guess
from lsp_llm.evaluation.tally import Tally, pooled
from lsp_llm.evaluation.typist import Filling, Habits, retype
from lsp_llm.learning.acceptance import AcceptanceModel
from lsp_llm.suggest.cleanup.surroundings import surroundings_at
from lsp_llm.suggest.inline.decoder import SIMILAR_LINES
from lsp_llm.suggest.inline.hypothesis import Hypothesis
from lsp_llm.suggest.policy import chance
from lsp_llm.suggest.policy.choice import Moment
from lsp_llm.suggest.policy.display import DisplayPolicy
from lsp_llm.text.snapshot import Snapshot

RECORD = CACHE / "policy-guesses.jsonl"
LEAST_PROBABILITY = 0.05
MOST_TOKENS = 28
"""About what a pause has time for."""
SHRINKAGE = 10.0
CHOICES = {
    "choice.KEYS_LOST_BY_A_WRONG_ONE": (0, 2, 4),
    "choice.LEAST_GAIN": (0, 1, 3),
    "choice.PAUSE_BOLDNESS": (1, 2, 2.5, 3),
}
Record = dict[str, list[list[str | float]]]
"""One hole's guesses, by how many of its characters are typed."""


def record(model: Model, visit: Visit) -> Record:
    window, text, found = visit.window(model.layout.name), visit.hole.text, {}
    for count in range(len(text)):
        if text[count].isspace() and not text[:count].rpartition("\n")[2].strip():
            continue
        snapshot, offset = visit.after(text[:count])
        window = window.follow(snapshot, offset) or window
        similar = visit.workspace.search.lines_like(snapshot, offset, limit=SIMILAR_LINES)
        request = window.prediction(MOST_TOKENS, LEAST_PROBABILITY, similar)
        found[str(count)] = [list(astuple(g)) for g in finish(predict(Job(), model, request))[0]]
    return found


def recorded(model: str, chosen: list[Hole], path: Path) -> dict[str, Record]:
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    known = dict(map(json.loads, lines))
    if missing := [hole for hole in chosen if hole.name not in known]:
        with (
            patch("lsp_llm.daemon.llama.evaluator.KEPT_ROWS", 300),
            local_model(product.pull(model)) as loaded,
            path.open("a", encoding="utf-8") as file,
        ):
            for visit in visits(missing, "lines"):
                known[visit.hole.name] = record(loaded, visit)
                print(json.dumps([visit.hole.name, known[visit.hole.name]]), file=file, flush=True)
    return known


class Replay:
    """One hole, answered from its record as the product would answer."""

    def __init__(self, hole: Hole, guesses: Record) -> None:
        self.hole = hole
        self.forecasts = {int(n): self._forecast(int(n), each) for n, each in guesses.items()}
        self._typed = self._proposed = ""

    def tally(self) -> Tally:
        self._typed = self._proposed = ""
        return retype(self.hole.text, Habits(), self._look)

    def _look(self, draft: Filling, after_pause: bool) -> str:
        typed, hypothesis = draft.typed, self.forecasts[len(draft.typed)]
        has_accepted = len(typed[len(self._typed) :].strip()) > 1 and typed.startswith(self._typed)
        decision = hypothesis.decision(
            Moment.PAUSE if after_pause or has_accepted else Moment.TYPING
        )
        standing = self._proposed[len(typed) :] if self._proposed.startswith(typed) else ""
        text = decision.text if decision and decision.text.startswith(standing) else standing
        self._typed, self._proposed = typed, typed + text
        return text

    def samples(self) -> Iterator[tuple[dict[str, float], bool]]:
        """Each ending that is offered at the start of a word, and whether it is right."""
        text = self.hole.text
        for count, hypothesis in self.forecasts.items():
            if not text[max(count - 2, 0) : count + 1].isalnum() or count < 2:
                for ending in hypothesis.endings:
                    is_right = text.startswith(ending.text, count)
                    yield chance.features(ending, hypothesis.policy.place), is_right

    def _forecast(self, count: int, guesses: list[list[str | float]]) -> Hypothesis:
        hole = self.hole
        snapshot = Snapshot(f"file:///{hole.path}", hole.before + hole.text[:count] + hole.after)
        place = surroundings_at(snapshot, len(hole.before) + count)
        hypothesis = Hypothesis(
            DisplayPolicy(place, CompletionSettings(), AcceptanceModel(), lambda *_: False)
        )
        for guess in takewhile(lambda _: not hypothesis.has_ended, guesses):
            hypothesis.add(Guess(*guess))
        return hypothesis


def fitted_weights(replays: list[Replay]) -> dict[str, float]:
    """Logistic regression by Newton's method, with every weight drawn a little towards 0."""
    samples = [sample for replay in replays for sample in replay.samples()]
    names = list(dict.fromkeys(name for features, _ in samples for name in features))
    inputs = np.array([[features.get(name, 0) for name in names] for features, _ in samples], float)
    right = np.array([is_right for _, is_right in samples], float)
    # A hole's samples are far from independent, so together they weigh as much as a few dozen.
    share = 40 * len(replays) / len(samples)
    weights = np.zeros(len(names))
    for _ in range(20):
        chances = 1 / (1 + np.exp(-inputs @ weights))
        slope = share * inputs.T @ (chances - right) + SHRINKAGE * weights
        curve = share * (inputs.T * chances * (1 - chances)) @ inputs
        weights -= np.linalg.solve(curve + SHRINKAGE * np.eye(len(names)), slope)
    return {name: round(float(weight), 2) for name, weight in zip(names, weights, strict=True)}


def figures(replays: list[Replay]) -> tuple[str, str, str]:
    total = pooled(replay.tally() for replay in replays)
    return f"{total.saved:.3f}", f"{total.precision:.2f}", f"{total.characters_a_time:.1f}"


def rows(replays: list[Replay]) -> Iterator[tuple[str, ...]]:
    yield "as it is", *figures(replays)
    for name, values in CHOICES.items():
        for value in values:
            with patch(f"lsp_llm.suggest.policy.{name}", value):
                yield f"{name} = {value}", *figures(replays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=product.MODEL)
    parser.add_argument("--holes", type=int, default=32)
    parser.add_argument("--record", type=Path, default=RECORD, help="remove it to record again")
    options = parser.parse_args()
    chosen = holes("tuning", options.holes)
    guesses = recorded(options.model, chosen, options.record)
    replays = [Replay(hole, guesses[hole.name]) for hole in chosen]
    print(f"WEIGHTS = {json.dumps(fitted_weights(replays), indent=4)}\n")
    print(table("Offline", ("", "saved", "precision", "characters a time"), rows(replays)))


if __name__ == "__main__":
    main()
