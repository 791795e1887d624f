"""`lsp-llm evaluate`: compare models by replaying typing in the user's own code."""

import json
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lsp_llm.cli import options
from lsp_llm.cli.place import project_root
from lsp_llm.cli.progress import terminal_report
from lsp_llm.cli.settings import load_settings
from lsp_llm.config.layers import leave_working_directory
from lsp_llm.config.settings import RemoteModel, Settings
from lsp_llm.errors import UserError
from lsp_llm.models.progress import Progress

if TYPE_CHECKING:
    from lsp_llm.evaluation.sample import Sample
    from lsp_llm.evaluation.trial import Score

Figures = dict[str, float | None]

COLUMNS = {
    "saved": ("saved", "{:.0%}"),
    "precision": ("precision", "{:.0%}"),
    "characters_a_time": ("characters a time", "{:.1f}"),
    "median_wait_ms": ("wait, ms", "{:.0f}"),
    "prompt_tokens_per_second": ("reads/s", "{:.0f}"),
    "tokens_per_second": ("writes/s", "{:.0f}"),
}
"""The heading and the format of each figure, by its name in the JSON."""
LEGEND = """\
Saved is the share of keys spared to a typist who has to read each suggestion.
Precision is the share of suggestions that were wholly right.
Reads/s and writes/s count the model's tokens."""


def evaluate(
    folder: Annotated[
        Path, typer.Argument(metavar="[FOLDER]", help="Your code; by default, this folder.")
    ] = Path(),
    model: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="A model to try. May be repeated. By default, the completion model.",
        ),
    ] = None,
    holes: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many places to retype, at about 20 s each.")
    ] = 5,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Replay typing in your own code, and print what each model saves and how fast it is."""
    from lsp_llm.evaluation.sample import sampled

    folder = options.expand_home(folder).resolve()
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give the folder of a project.")
    root = project_root(folder) or folder
    settings = load_settings(config, root=root)
    chosen = {name: load_settings(config, name) for name in model or ()}
    flags = [f"--config={config.absolute()}"] if config else []
    if not chosen:
        chosen = {settings.completion.model: settings}
        leave_working_directory()
    with sampled(folder, root, settings, holes) as sample:
        for each in chosen.values():  # A mistyped name should not cost the others' minutes.
            _fetch(each)
        scores = {name: _try(name, each, flags, sample) for name, each in chosen.items()}
    figures = {name: _figures(score) for name, score in scores.items()}
    characters = next(iter(scores.values())).tally.characters
    if as_json:
        places = [f"{hole.path}:{hole.line}" for hole in sample.holes]
        models = [{"model": name, **each} for name, each in figures.items()]
        print(json.dumps({"holes": places, "characters": characters, "models": models}))
    else:
        count = f"{len(sample.holes)} {'place' if len(sample.holes) == 1 else 'places'}"
        print(f"Retyped {characters:,} characters in {count}.", _table(figures), LEGEND, sep="\n\n")


def _fetch(settings: Settings) -> None:
    from lsp_llm.models.resolve import resolve

    name = settings.completion.model
    if not isinstance(settings.models.get(name), RemoteModel):
        with terminal_report() as report:
            resolve(settings.model_named(name), "completion", report)


def _try(name: str, settings: Settings, flags: list[str], sample: "Sample") -> "Score":
    from lsp_llm.evaluation.trial import run_trial

    serve = [sys.executable, "-P", "-m", "lsp_llm", "serve"]
    command = [*serve, *flags, f"--model={settings.completion.model}"]
    with terminal_report() as show:

        def report(doing: str, fraction: float | None) -> None:
            show(Progress("loading", f"{name}: {doing}", fraction))

        return run_trial(command, sample, report)


def _figures(score: "Score") -> Figures:
    """None stands for a figure that there was nothing to take from."""
    tally, speed = score.tally, score.speed
    values = (tally.saved, tally.precision, tally.characters_a_time, 1000 * score.median_wait)
    return {
        name: round(value, 3) if math.isfinite(value) else None
        for name, value in zip(COLUMNS, (*values, speed.reading, speed.writing), strict=True)
    }


def _table(figures: dict[str, Figures]) -> str:
    rows: list[Sequence[str]] = [["model", *(heading for heading, _ in COLUMNS.values())]]
    for model, values in figures.items():
        cells = (
            "-" if value is None else COLUMNS[name][1].format(value)
            for name, value in values.items()
        )
        rows.append([model, *cells])
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows
    )
