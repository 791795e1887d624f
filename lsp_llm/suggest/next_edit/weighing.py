"""Turns the evidence for an edit into the chance that the user wants it, with a tiny network."""

import json
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lsp_llm.suggest.next_edit.candidate import LIKELY, Evidence

WEIGHTS = Path(__file__).with_name("weights.json")
"""A row for each kind of evidence: its direct weight, then one for each hidden unit.

`python -m benchmarks.next_edit.fit` fits them again.
"""
BIAS, OUTPUT = "(bias)", "(output)"
PLAIN, IGNORED = "plain case", "its like was ignored"
_PLAIN_FROM = 0.4
"""A user expects a plain case to be proposed, so it counts as likely from this chance on."""
_SELDOM_COMMITTED = ("copies rule", "deletes lines")
"""Plain cases that commits hold too few of for the network's doubt to count."""


def weighed(evidence: Evidence) -> float:
    rows = _rows()
    known = [name for name in evidence if name in rows]
    sums = rows[BIAS] + np.array([evidence[n] for n in known], float) @ [rows[n] for n in known]
    log_odds = sums[0] + np.maximum(sums[1:], 0) @ rows[OUTPUT]
    chance = float(1 / (1 + np.exp(-log_odds)))
    is_credible = chance >= _PLAIN_FROM or any(map(evidence.get, _SELDOM_COMMITTED))
    is_plain = evidence.get(PLAIN) and not evidence.get(IGNORED) and is_credible
    return max(chance, LIKELY) if is_plain else chance


@cache
def _rows() -> dict[str, NDArray[np.float64]]:
    return {name: np.array(row) for name, row in json.loads(WEIGHTS.read_text("utf-8")).items()}
