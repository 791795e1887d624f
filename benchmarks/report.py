"""The replay's results as Markdown."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import mean

from benchmarks import metrics
from benchmarks.markdown import table, verdict
from benchmarks.results import Results
from benchmarks.scenarios import Figures

OURS = "lsp-llm"
PEER = "llama-server"

# A return reads the new key and what is guessed ahead of it; a prefill is hundreds of tokens.
MOST_TOKENS_ON_RETURN = 64
# The kernel counts CPU time in ticks of 10 ms, so one wake-up can show as this much.
MOST_IDLE_SHARE = 0.005

Column = Callable[[Sequence[Figures]], str]

SAVINGS: dict[str, Column] = {
    "saved": lambda holes: f"{metrics.saved(holes):.3f}",
    "precision": lambda holes: f"{metrics.precision(holes):.2f}".replace("nan", "none shown"),
}
TYPING: dict[str, Column] = SAVINGS | {
    "CPU-s per 1,000 keys": lambda holes: f"{metrics.cpu_per_thousand_keys(holes):.0f}",
    "most prompt tokens by one key": lambda holes: str(
        max(hole["most_tokens_by_a_key"] for hole in holes)
    ),
}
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

# What is compared, its section and metric, and the ratios that we must reach and aim at.
RATIO_TARGETS = (
    ("keystrokes saved, over llama-server's", "timed", metrics.saved, 1.7, 2),
    ("the same, word by word", "words", metrics.saved, 1.45, 1.6),
    ("mean wait, as a share of llama-server's", "waiting", metrics.mean_wait, 1 / 4, 1 / 8),
    ("p95 wait, as a share of llama-server's", "waiting", metrics.p95_wait, 1 / 3, 1 / 6),
    ("mean wait in a cold file, as a share", "cold", metrics.mean_wait, 1 / 2, 1 / 5),
)


def report(results: Results, titles: Mapping[str, str]) -> str:
    heading = (
        f"{results.model} on {' and '.join(results.machines())}.\n"
        "A ratio uses the holes that both systems did; in brackets, its 95% bootstrap interval.\n\n"
    )
    sections = [_section(results, name, title) for name, title in titles.items()]
    header = ("", "holes", "measured", "must reach", "aim", "reached")
    return heading + "".join(sections) + table("Targets", header, _targets(results))


def _section(results: Results, section: str, title: str) -> str:
    columns = COLUMNS.get(section, TYPING)
    compared = "saved" in columns
    peer = results.by_hole(section, PEER)
    rows = []
    for system in results.systems(section):
        done = results.by_hole(section, system)
        row = [system, len(done), *(column(list(done.values())) for column in columns.values())]
        if compared:
            row.append("" if system == PEER else metrics.ratio(metrics.saved, done, peer))
        rows.append(row)
    return table(title, ["system", "holes", *columns, *[f"saved, over {PEER}'s"] * compared], rows)


def _targets(results: Results) -> Iterator[Sequence[object]]:
    for title, section, metric, must, aim in RATIO_TARGETS:
        found = metrics.ratio(metric, *(results.by_hole(section, side) for side in (OURS, PEER)))
        if found.holes:
            reached = found.value >= must if aim > must else found.value <= must
            yield title, found.holes, found, f"{must:.3g}", f"{aim:.3g}", verdict(reached)

    timed = results.by_hole("timed", OURS)
    if timed:
        right = metrics.precision(list(timed.values()))
        yield "precision", len(timed), f"{right:.2f}", 0.55, 0.7, verdict(right >= 0.55)
    kept = metrics.ratio(metrics.saved, results.by_hole("waiting", OURS), timed)
    if kept.holes:
        yield "saved when waiting, over timed", kept.holes, kept, 1, "", verdict(kept.value >= 1)
    if back := list(results.by_hole("back", OURS).values()):
        most = max(max(hole["return_tokens"]) for hole in back)
        reached = most <= MOST_TOKENS_ON_RETURN
        yield "most tokens read on going back", len(back), most, "no prefill", "", verdict(reached)
    if idle := list(results.by_hole("idle", OURS).values()):
        share = _idle_share(idle)
        reached = share <= MOST_IDLE_SHARE
        yield "CPU after a pause", len(idle), f"{share:.1%}", "none", "", verdict(reached)


def _listed(holes: Sequence[Figures], name: str) -> str:
    return ", ".join(str(value) for hole in holes for value in hole[name])


def _idle_share(holes: Sequence[Figures]) -> float:
    return float(mean(hole["share_of_a_core"] for hole in holes))
