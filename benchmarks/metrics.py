"""Figures pooled over holes, and ratios between two systems on the holes that both have done."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

from benchmarks.scenarios import Figures
from lsp_llm.evaluation.tally import Tally, pooled

RESAMPLES = 1000

Metric = Callable[[Sequence[Figures]], float]


def tally(holes: Sequence[Figures]) -> Tally:
    return pooled(Tally(**{each.name: hole[each.name] for each in fields(Tally)}) for hole in holes)


def saved(holes: Sequence[Figures]) -> float:
    return tally(holes).saved


def precision(holes: Sequence[Figures]) -> float:
    return tally(holes).precision


def characters_a_time(holes: Sequence[Figures]) -> float:
    return tally(holes).characters_a_time


def cpu_per_thousand_keys(holes: Sequence[Figures]) -> float:
    return 1000 * _share(holes, "cpu_seconds", "keys")


def cpu_for_the_text(holes: Sequence[Figures]) -> float:
    """CPU-seconds for 1,000 characters of finished text, however many keys they took."""
    return 1000 * _share(holes, "cpu_seconds", "characters")


def mean_wait(holes: Sequence[Figures]) -> float:
    return float(np.mean(_waits_ms(holes)))


def median_wait(holes: Sequence[Figures]) -> float:
    return float(np.median(_waits_ms(holes)))


def p95_wait(holes: Sequence[Figures]) -> float:
    return float(np.percentile(_waits_ms(holes), 95))


@dataclass(frozen=True)
class Ratio:
    value: float
    low: float
    high: float
    holes: int

    def __str__(self) -> str:
        if math.isnan(self.value):
            return ""
        interval = f" ({self.low:.2f} to {self.high:.2f})" if self.holes > 1 else ""
        return f"{self.value:.2f}{interval}"


def ratio(metric: Metric, ours: Mapping[str, Figures], theirs: Mapping[str, Figures]) -> Ratio:
    """With a 95% interval from resampling the shared holes, in pairs."""
    shared = sorted(ours.keys() & theirs.keys())
    if not shared:
        return Ratio(math.nan, math.nan, math.nan, 0)

    def over(names: Sequence[str]) -> float:
        above, below = (metric([side[name] for name in names]) for side in (ours, theirs))
        return above / below if below else math.inf if above else math.nan

    draws = np.random.default_rng(0).choice(shared, (RESAMPLES, len(shared)))
    low, high = np.percentile([over(draw) for draw in draws], (2.5, 97.5), method="nearest")
    return Ratio(over(shared), float(low), float(high), len(shared))


def _share(holes: Sequence[Figures], part: str, whole: str) -> float:
    total: float = sum(hole[whole] for hole in holes)
    return float(sum(hole[part] for hole in holes) / total) if total else math.nan


def _waits_ms(holes: Sequence[Figures]) -> list[float]:
    return [1000 * wait for hole in holes for wait in hole["waits"]]
