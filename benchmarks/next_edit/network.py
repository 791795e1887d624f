"""Trains the network of `lsp_llm.suggest.next_edit.weighing`."""

import json

import numpy as np

from lsp_llm.suggest.next_edit.next_edit import Evidence
from lsp_llm.suggest.next_edit.weighing import BIAS, OUTPUT

NETWORKS, HIDDEN_UNITS, RIDGE, STEPS, STEP_SIZE = 3, 12, 40.0, 300, 0.015


def fitted(labelled: list[tuple[Evidence, bool]]) -> str:
    """The text of the weights' file. Several networks are averaged, which makes one wider one."""
    names = sorted({name for evidence, _ in labelled for name in evidence})
    x = np.array([[evidence.get(n, 0) for n in names] for evidence, _ in labelled], np.float32)
    y = np.array([wanted for _, wanted in labelled], np.float32)
    mean = x.mean(axis=0)
    weights, biases, outputs = zip(
        *(_trained(x - mean, y, s) for s in range(NETWORKS)), strict=True
    )
    inputs = [np.vstack([w, b - mean @ w]) for w, b in zip(weights, biases, strict=True)]
    direct = np.mean([each[:, :1] for each in inputs], axis=0)
    rows = dict(zip([*names, BIAS], np.hstack([direct, *(i[:, 1:] for i in inputs)]), strict=True))
    rows[OUTPUT] = np.concatenate(outputs) / NETWORKS
    lines = (
        f"{json.dumps(name)}: {json.dumps([round(float(w), 3) + 0 for w in row], separators=',:')}"
        for name, row in rows.items()
    )
    return "{\n" + ",\n".join(lines) + "\n}\n"


def _trained(x: np.ndarray, y: np.ndarray, seed: int) -> list[np.ndarray]:
    """Weights, biases and output weights, by Adam on the whole batch."""
    random = np.random.default_rng(seed)
    shapes = (x.shape[1], 1 + HIDDEN_UNITS), (1 + HIDDEN_UNITS,), (HIDDEN_UNITS,)
    parts = [random.normal(0, 0.2, shape).astype(np.float32) for shape in shapes]
    weights, bias, output = parts
    bias[0] = np.log(y.mean() / (1 - y.mean()))
    means, squares = [0 * part for part in parts], [0 * part for part in parts]
    for step in range(1, STEPS + 1):
        sums = x @ weights + bias
        hidden = np.maximum(sums[:, 1:], 0)
        error = 1 / (1 + np.exp(-sums[:, 0] - hidden @ output)) - y
        back = np.column_stack([error, np.outer(error, output) * (hidden > 0)])
        slopes = x.T @ back + RIDGE * weights, back.sum(axis=0), hidden.T @ error + RIDGE * output
        for part, slope, mean, square in zip(parts, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            part -= STEP_SIZE * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-6)
    return parts
