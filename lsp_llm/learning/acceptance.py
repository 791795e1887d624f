"""Where this user wants suggestions, learned from which ones they take. It holds no text.

For each kind of place in each language there is one number, the *bias*. It is added to the log
odds that a suggestion is taken, and moves by the difference between that chance and what happened.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Kind = Literal["code", "string", "comment", "prose"]

PREFIX = "leaning:"
"""The start of the names under which the history counts biases, in thousandths."""
_UNIT = 1000
_STEP = 0.1
_COLDEST, _WARMEST = -8.0, 0.3


@dataclass(frozen=True)
class PredictedAcceptance:
    """What was expected of a suggestion when it was shown."""

    kind: Kind
    language: str
    chance: float
    """That it is taken, before the bias."""


class AcceptanceModel:
    """The biases. Each changes alone, so ignoring comments costs nothing in code."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}

    def bias(self, kind: Kind, language: str) -> float:
        return _bounded(self._counts.get(_name(kind, language), 0) / _UNIT)

    def learn(self, predicted: PredictedAcceptance, *, taken: bool) -> dict[str, int]:
        """Returns what to add to the history's counts, which all editors share."""
        old, name = (
            self.bias(predicted.kind, predicted.language),
            _name(predicted.kind, predicted.language),
        )
        # Taking one says more than passing one over, which a quick typist does without a look.
        new = (
            max(old + _STEP * (1 - predicted.chance), old / 2)
            if taken
            else old - _STEP * predicted.chance
        )
        change = round(_bounded(new) * _UNIT) - self._counts.get(name, 0)
        self._counts[name] = self._counts.get(name, 0) + change
        return {name: change}

    def restore(self, counts: Mapping[str, int]) -> None:
        self._counts = {name: count for name, count in counts.items() if name.startswith(PREFIX)}


def _name(kind: Kind, language: str) -> str:
    return f"{PREFIX}{kind}:{language}"


def _bounded(bias: float) -> float:
    return min(max(bias, _COLDEST), _WARMEST)
