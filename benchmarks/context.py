"""What each part of the prompt is worth: how well the model foresees the text of the tuning holes.

    python -m benchmarks.context [--holes N] [--commits REPOSITORY ...] [VARIANT ...]

The model reads each prompt and the true text once. A difference is from the first row, hole by
hole, with its standard error. Recent edits need a history, so they are weighed on commits: the
first changes of a file are made, and the new text of its last change is the hole.
"""

import argparse
import itertools
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import product
from benchmarks.markdown import table
from benchmarks.next_edit.commits import Case, cases
from benchmarks.offline import Visit, visits
from benchmarks.projects import holes
from harness.local_model import local_model
from lsp_llm.config.settings import ContextSettings
from lsp_llm.context.budget import default_tokens, full_window, grown_tokens, short_window
from lsp_llm.context.prefetch import ASKED_CHARACTERS
from lsp_llm.context.window import Window
from lsp_llm.daemon.job import Job
from lsp_llm.daemon.llama.model import Model
from lsp_llm.decoding.arrays import Tokens
from lsp_llm.decoding.distribution import Distribution
from lsp_llm.decoding.ngram import Corpus
from lsp_llm.engine import fim
from lsp_llm.engine.protocol import ModelInfo
from lsp_llm.evaluation.holes import Hole
from lsp_llm.evaluation.places import changes
from lsp_llm.text.delta import Delta
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import shared_length
from lsp_llm.workspace.workspace import Workspace

AS_IT_IS = "as it is"
LINES_AWAY = 40
Score = tuple[float, int, int]
"""The loss in nats, the tokens that were the first choice, and all tokens."""
Variant = Callable[[Model], AbstractContextManager[object]]


def _without(source: str) -> Variant:
    return lambda _: patch(f"lsp_llm.context.sources.{source}", lambda *_: [])


VARIANTS: dict[str, Variant] = {
    AS_IT_IS: lambda _: nullcontext(),
    "no-definitions": _without("definitions"),
    "no-similar-code": _without("similar_code"),
    "no-lead-lines": lambda _: patch("lsp_llm.context.window.LEAD_LINES", 0),
    "suffix-first": lambda model: patch.object(model, "layout", fim.FAMILIES["granite-spm"]),
    "more-excerpts": lambda _: patch("lsp_llm.context.budget.EXCERPT_SHARE", 0.5),
    "less-suffix": lambda _: patch("lsp_llm.context.budget.SUFFIX_SHARE", 0.1),
    "half-as-much-again": lambda _: patch("lsp_llm.text.tokens.CHARACTERS_PER_TOKEN", 5),
}
ON_COMMITS = {AS_IT_IS: VARIANTS[AS_IT_IS], "no-recent-edits": _without("recent_edits")}


@dataclass(frozen=True)
class Reading:
    """A prompt and the true text, with the model's probabilities before each token of that text."""

    tokens: Tokens
    rows: list[Distribution]
    corpus: Corpus

    def score(self) -> Score:
        loss = right = 0
        for position, row in enumerate(self.rows, len(self.tokens) - len(self.rows)):
            probabilities = self.corpus.mix(row, self.tokens[:position])
            loss -= np.log(probabilities.of(self.tokens[position]))
            right += probabilities.likeliest(1) == [self.tokens[position]]
        return float(loss), int(right), len(self.rows)


def read(model: Model, window: Window, text: str) -> Reading:
    prompt, whole = (
        model.vocabulary.encode(model.layout.arrange(window.anchor, window.typed + more))
        for more in ("", text)
    )
    start = shared_length(prompt, whole)
    corpus = Corpus(list(map(model.vocabulary.reference_tokens, window.prediction(0).references)))
    batches = model.evaluator.read_once(Job(), whole[:-1], len(whole) - start)
    rows = [Distribution.from_logits(row) for batch in batches for row in batch]
    return Reading(whole, rows, corpus)


def last_changes(repositories: list[Path], count: int) -> Iterator[Visit]:
    for repository in repositories:
        found = cases(repository, 3 * count // len(repositories), several_files=False)
        usable = [case for case in found if _last_change(case).new.strip()]
        for case in usable[: count // len(repositories)]:
            with closing(Workspace([], ContextSettings())) as workspace:
                yield Visit(_after_the_first_changes(case, workspace), workspace, Path("/project"))


def _last_change(case: Case) -> Edit:
    [(old, new)] = zip(case.before.values(), case.after.values(), strict=True)
    return changes(old, new)[-1]


def _after_the_first_changes(case: Case, workspace: Workspace) -> Hole:
    [(name, old)] = case.before.items()
    path, growth = Path("/project", name), 0
    snapshot = Snapshot(path.as_uri(), old, path=path)
    *first, last = changes(old, case.after[name])
    for edit in first:
        moved = replace(edit, start=edit.start + growth)
        after = replace(snapshot, text=moved.applied_to(snapshot.text))
        workspace.record(Delta(snapshot, after, (moved.narrowed(),)))
        snapshot, growth = after, growth + len(edit.new) - len(edit.old)
    workspace.update(snapshot)
    margin = last.new[: len(last.new) - len(last.new.lstrip())]
    before, after = snapshot.text[: last.start + growth], snapshot.text[last.old_end + growth :]
    return Hole(name, "", before + margin, last.new.strip(), "\n" + after)


def weigh(model: Model, places: Iterator[Visit], variants: dict[str, Variant], title: str) -> str:
    scores: dict[str, list[Score]] = {name: [] for name in variants}
    for number, visit in enumerate(places, 1):
        for name, variant in variants.items():
            with variant(model):
                window = visit.window(model.layout.name)
                scores[name].append(read(model, window, visit.hole.text).score())
        print(f"{title}: {number}", file=sys.stderr)
    return _table(title, scores)


def weigh_ngrams(model: Model, places: Iterator[Visit]) -> str:
    readings = [read(model, each.window(model.layout.name), each.hole.text) for each in places]
    scores = {AS_IT_IS: [reading.score() for reading in readings]}
    for weight, boost in itertools.product((0, 0.002, 0.004, 0.008, 0.016), (0, 1, 2, 4)):
        with patch.multiple("lsp_llm.decoding.ngram", MATCH_WEIGHT=weight, FAMILIAR_BOOST=boost):
            name = f"MATCH_WEIGHT = {weight}, FAMILIAR_BOOST = {boost}"
            scores[name] = [reading.score() for reading in readings]
    return _table("N-grams", scores)


def weigh_windows(model: Model, places: Iterator[Visit]) -> str:
    """The prompts that serve before the full one has been read, and after it has grown."""
    info = ModelInfo("", "", model.n_ctx, model.layout.name, "CPU", threads=2)
    scores: dict[str, list[Score]] = defaultdict(list)
    for number, visit in enumerate(places):
        snapshot, offset = visit.after("")
        full = partial(full_window, snapshot, workspace=visit.workspace, model=info)
        short = partial(short_window, snapshot, offset, visit.workspace, info)
        starts = [0, *(found.end() for found in re.finditer("\n", snapshot.text))]
        line = visit.hole.before.count("\n") + (LINES_AWAY if number % 2 else -LINES_AWAY)
        earlier = full(starts[min(max(line, 0), len(starts) - 1)], tokens=default_tokens(info))
        windows = {
            AS_IT_IS: full(offset, tokens=default_tokens(info)),
            "grown": full(offset, tokens=grown_tokens(info)),
            "short": short(),
            "short, after a move": earlier.moved_to(short(), snapshot.text),
            "asked, after a move": earlier.moved_to(short(ASKED_CHARACTERS), snapshot.text),
        }
        for name, window in windows.items():
            scores[name].append(read(model, window, visit.hole.text).score())
    return _table(f"Windows, with moves of {LINES_AWAY} lines up or down", scores)


def _table(title: str, scores: dict[str, list[Score]]) -> str:
    first = np.array(scores[AS_IT_IS])

    def row(name: str) -> tuple[str, ...]:
        loss, right, tokens = np.array(scores[name]).T
        error = np.std(loss - first[:, 0]) * np.sqrt(len(loss)) / tokens.sum()
        worse = f"{(loss.sum() - first[:, 0].sum()) / tokens.sum():+.3f} ± {error:.3f}"
        return name, f"{right.sum() / tokens.sum():.3f}", f"{loss.sum() / tokens.sum():.3f}", worse

    header = (f"{len(first)} holes", "tokens foreseen", "loss, nats a token", "difference")
    return table(title, header, map(row, scores))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("variants", nargs="*", help=f"of {', '.join(VARIANTS)}")
    parser.add_argument("--holes", type=int, default=24)
    parser.add_argument("--commits", type=Path, nargs="+", metavar="REPOSITORY")
    parser.add_argument("--ngrams", action="store_true", help="try other n-gram weights")
    parser.add_argument("--windows", action="store_true", help="weigh short and grown prompts")
    parser.add_argument("--model", default=product.MODEL)
    options = parser.parse_args()
    chosen = {name: VARIANTS[name] for name in (AS_IT_IS, *(options.variants or VARIANTS))}
    with local_model(product.pull(options.model), flash_attention=True) as model:
        run = partial(weigh, model)
        if options.commits:
            print(run(last_changes(options.commits, options.holes), ON_COMMITS, "Commits"))
        elif options.windows:
            print(weigh_windows(model, visits(holes("tuning", options.holes), "lines")))
        elif options.ngrams:
            print(weigh_ngrams(model, visits(holes("tuning", options.holes), "lines")))
        else:
            print(run(visits(holes("tuning", options.holes), "lines"), chosen, "Five lines"))


if __name__ == "__main__":
    main()
