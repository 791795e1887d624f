"""The README's chart."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks import metrics
from benchmarks.report import OURS
from benchmarks.results import Results

PANELS = (
    ("Keys saved for a typist who reads", "timed", metrics.saved, "{:.0%}"),
    ("Suggestions that are wholly right", "timed", metrics.precision, "{:.0%}"),
    ("Characters taken a time", "timed", metrics.characters_a_time, "{:.1f}"),
    ("p95 wait (less is better)", "waiting", metrics.p95_wait, "{:.0f} ms"),
)


def draw(results: Results, labels: Mapping[str, str], path: Path) -> None:
    """Draws a bar for each of the labelled systems that has results."""
    figure = Figure(figsize=(8, 3), layout="constrained")
    for axes, (title, section, metric, unit) in zip(
        figure.subplots(2, 2).flat, PANELS, strict=True
    ):
        for system, label in labels.items():
            if holes := list(results.by_hole(section, system).values()):
                color = "#0969da" if system == OURS else "#8c959f"
                count = f"{len(holes)} {'hole' if len(holes) == 1 else 'holes'}"
                bar = axes.barh(f"{label}\n{count}", metric(holes), color=color)
                axes.bar_label(bar, fmt=unit, padding=3)
        axes.set_title(title, fontsize=10, loc="left")
        axes.invert_yaxis()
        axes.margins(x=0.25)
        axes.set_xticks([])
        axes.tick_params(length=0, labelsize=9)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Text stays text and ids stay fixed, so the file is small and its diffs are too.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": OURS}):
        figure.savefig(path, metadata={"Date": None})
