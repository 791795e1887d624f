"""The replay's results as Markdown."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from statistics import mean

from benchmarks import metrics
from benchmarks.markdown import table
from benchmarks.projects import SUFFIXES
from benchmarks.results import Results
from benchmarks.scenarios import Figures

OURS = "lsp-llm"
PEER = "llama-server"

Column = Callable[[Sequence[Figures]], str]
Runs = Mapping[str, Mapping[str, Figures]]
"""By system, and then by hole."""

SAVINGS: dict[str, Column] = {
    "saved": lambda holes: _figure(metrics.saved(holes), ".3f"),
    "precision": lambda holes: _figure(metrics.precision(holes), ".2f"),
    "characters a time": lambda holes: _figure(metrics.characters_a_time(holes), ".1f"),
}
SHOWN: dict[str, Column] = {
    "median length shown": lambda holes: _figure(metrics.tally(holes).median_length, ".0f"),
    "finish their line": lambda holes: _figure(metrics.tally(holes).share_finishing, ".0%"),
}
TYPING: dict[str, Column] = (
    SAVINGS
    | SHOWN
    | {
        "CPU-s per 1,000 keys": lambda holes: f"{metrics.cpu_per_thousand_keys(holes):.0f}",
        "per 1,000 characters": lambda holes: f"{metrics.cpu_for_the_text(holes):.0f}",
        "most prompt tokens by one key": lambda holes: str(
            max(hole["most_tokens_by_a_key"] for hole in holes)
        ),
    }
)
WAITS: dict[str, Column] = {
    "wait p50, ms": lambda holes: f"{metrics.median_wait(holes):.0f}",
    "mean": lambda holes: f"{metrics.mean_wait(holes):.0f}",
    "p95": lambda holes: f"{metrics.p95_wait(holes):.0f}",
}
COLUMNS: dict[str, dict[str, Column]] = {
    "waiting": SAVINGS | WAITS,
    "cold": WAITS | {"held text": lambda holes: str(sum(hole["held_text"] for hole in holes))},
    "back": {
        "tokens read on the first visit": lambda holes: _listed(holes, "first_visit_tokens"),
        "on going back": lambda holes: _listed(holes, "return_tokens"),
    },
    "idle": {"share of a core": lambda holes: f"{_idle_share(holes):.1%}"},
}

RATIOS: dict[str, dict[str, metrics.Metric]] = {
    "waiting": {"saved": metrics.saved, "mean wait": metrics.mean_wait, "p95": metrics.p95_wait},
    "cold": {"mean wait": metrics.mean_wait},
    "back": {},
    "idle": {},
}
SAVED_RATIO = {"saved": metrics.saved}
TYPING_RATIOS = SAVED_RATIO | {"CPU for the text": metrics.cpu_for_the_text}
BY_LANGUAGE = ("timed", "bodies")


def report(results: Results, titles: Mapping[str, str]) -> str:
    text = (
        f"{results.model} on {' and '.join(results.machines())}.\n"
        f"A ratio is over {PEER}'s figure, on the holes that both systems did; "
        "in brackets, its 95% bootstrap interval.\n\n"
    )
    for section, title in titles.items():
        runs = {system: results.by_hole(section, system) for system in results.systems(section)}
        columns, ratios = COLUMNS.get(section, TYPING), RATIOS.get(section, TYPING_RATIOS)
        text += table(title, _header(columns, ratios), _rows(runs, columns, ratios))
        if section in BY_LANGUAGE:
            header = ["language", *_header(SAVINGS, SAVED_RATIO)]
            text += table(f"{title}, by language", header, _rows_by_language(runs))
    return text


def _header(columns: Iterable[str], ratios: Iterable[str]) -> list[str]:
    return ["system", "holes", *columns, *(f"{name}, as a ratio" for name in ratios)]


def _rows(
    runs: Runs, columns: Mapping[str, Column], ratios: Mapping[str, metrics.Metric]
) -> Iterator[list[object]]:
    for system, done in runs.items():
        peer = {} if system == PEER else runs.get(PEER, {})
        if done:
            cells = [column(list(done.values())) for column in columns.values()]
            compared = [metrics.ratio(metric, done, peer) for metric in ratios.values()]
            yield [system, len(done), *cells, *compared]


def _rows_by_language(runs: Runs) -> Iterator[list[object]]:
    for language in SUFFIXES:
        in_language = {
            system: {name: hole for name, hole in done.items() if hole["language"] == language}
            for system, done in runs.items()
        }
        yield from ([language, *row] for row in _rows(in_language, SAVINGS, SAVED_RATIO))


def _figure(value: float, shape: str) -> str:
    return "none" if math.isnan(value) else format(value, shape)


def _listed(holes: Sequence[Figures], name: str) -> str:
    return ", ".join(str(value) for hole in holes for value in hole[name])


def _idle_share(holes: Sequence[Figures]) -> float:
    return float(mean(hole["share_of_a_core"] for hole in holes))
