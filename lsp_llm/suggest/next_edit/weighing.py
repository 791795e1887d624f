"""Turns the evidence for an edit into the chance that the user wants it, with a tiny network."""

import json
import math
from functools import cache
from pathlib import Path

from lsp_llm.suggest.next_edit.next_edit import LIKELY, Evidence

WEIGHTS = Path(__file__).with_name("weights.json")
"""A row for each kind of evidence: its direct weight, then one for each hidden unit.

`python -m benchmarks.next_edit.fit` fits them again.
"""
BIAS, OUTPUT = "(bias)", "(output)"
PLAIN, IGNORED = "plain case", "its like was ignored"
_PLAIN_FROM = 0.35
"""A user expects a plain case to be proposed, so it counts as likely from this chance on."""
_SELDOM_COMMITTED = ("copies rule", "deletes lines")
"""Plain cases that commits hold too few of for the network's doubt to count."""


def weighed(evidence: Evidence) -> float:
    rows = _rows()
    sums = rows[BIAS]
    for name in filter(rows.__contains__, evidence):
        sums = [so_far + evidence[name] * w for so_far, w in zip(sums, rows[name], strict=True)]
    direct, *hidden = sums
    log_odds = direct + sum(max(unit, 0) * w for unit, w in zip(hidden, rows[OUTPUT], strict=True))
    chance = (1 + math.tanh(log_odds / 2)) / 2
    is_credible = chance >= _PLAIN_FROM or any(map(evidence.get, _SELDOM_COMMITTED))
    is_plain = evidence.get(PLAIN) and not evidence.get(IGNORED) and is_credible
    return max(chance, LIKELY) if is_plain else chance


@cache
def _rows() -> dict[str, list[float]]:
    rows: dict[str, list[float]] = json.loads(WEIGHTS.read_text("utf-8"))
    return rows
