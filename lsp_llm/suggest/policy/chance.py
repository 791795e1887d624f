"""The chance that a suggestion is taken: a logistic model over what is known of it."""

import math

from lsp_llm.suggest.cleanup.surroundings import Surroundings
from lsp_llm.suggest.policy.endings import Ending

# `benchmarks.policy` fits these again. A language or a kind that is not named has 0.
WEIGHTS = {
    "always": -0.0,
    "log odds": 1.1,
    "log words": 0.23,
    "finishes its line": -0.17,
    "starts in a word": -0.08,
    "code": 0.16,
    "string": 0.28,
    "comment": -0.45,
    "python": 0.33,
    "js": -0.24,
    "go": -0.07,
    "rust": -0.02,
}
WITHOUT_A_GAP = -1.5
"""Added where the line is whole as it is: models were trained on places that lack something."""
_SUREST = 0.999


def features(ending: Ending, place: Surroundings) -> dict[str, float]:
    return {
        "always": 1,
        "log odds": log_odds(ending.probability),
        "finishes its line": ending.finishes_line,
        "starts in a word": place.head[-1:].isalnum() and ending.text[0].isalnum(),
        "log words": math.log(ending.words),
        ending.kind: 1,
        place.language.lineage: 1,
    }


def chance_of(ending: Ending, place: Surroundings) -> float:
    """The chance that an ending is taken, by a user who takes whatever is right."""
    score = sum(WEIGHTS.get(name, 0) * value for name, value in features(ending, place).items())
    return biased(0.5, score + (0 if place.is_gap else WITHOUT_A_GAP))


def biased(chance: float, bias: float) -> float:
    """The chance with `bias` added to its log odds."""
    return 1 / (1 + math.exp(-log_odds(chance) - bias))


def log_odds(probability: float) -> float:
    probability = min(max(probability, 1 - _SUREST), _SUREST)
    return math.log(probability / (1 - probability))
