"""`lsp-llm evaluate`: compare models by replaying typing in the user's own code."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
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
from lsp_llm.text.lines import keys_to_type

if TYPE_CHECKING:
    from lsp_llm.evaluation.project import EvaluatedProject
    from lsp_llm.evaluation.trial import Report

Figures = dict[str, float | None]
Columns = dict[str, tuple[str, str]]
"""The heading and the format of each figure, by its name in the JSON."""
Trial = Callable[[list[str], "Report"], Iterable[float]]
"""Gives the figures of the server that a command starts, in the order of the columns."""

DEFAULT_COUNT = 5

COLUMNS = {
    "saved": ("saved", "{:.0%}"),
    "precision": ("precision", "{:.0%}"),
    "characters_a_time": ("characters a time", "{:.1f}"),
    "median_wait_ms": ("wait, ms", "{:.0f}"),
    "prompt_tokens_per_second": ("reads/s", "{:.0f}"),
    "tokens_per_second": ("writes/s", "{:.0f}"),
}
LEGEND = """\
Saved is the share of keys spared to a typist who has to read each suggestion.
Precision is the share of suggestions that were wholly right.
Reads/s and writes/s count the model's tokens."""
EDIT_COLUMNS = {
    "saved": ("saved", "{:.0%}"),
    "wrong_per_100_keys": ("wrong in 100 keys", "{:.1f}"),
    "suggestions": ("suggestions", "{:.0f}"),
    "wrong_suggestions": ("wrong", "{:.0f}"),
    "next_edits": ("next edits", "{:.0f}"),
    "wrong_next_edits": ("wrong", "{:.0f}"),
}
EDIT_LEGEND = """\
Saved is the share of keys spared to a typist who has to read each offer.
An offer, a suggestion or a next edit, is wrong unless the commit did all of it."""


@dataclass(frozen=True)
class _Outcome:
    """What was replayed, in words and for the JSON, and each model's figures."""

    summary: str
    replayed: dict[str, object]
    figures: dict[str, Figures]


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
        int | None,
        typer.Option(
            min=1, metavar="N", help="How many places to retype, at about 20 s each; by default, 5."
        ),
    ] = None,
    edits: Annotated[
        bool,
        typer.Option("--edits", help="Make the folder's own commits again, with next edits too."),
    ] = False,
    commits: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="N", help="With --edits, how many, at about 25 s each; by default, 5."
        ),
    ] = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Replay typing in your own code, and print what each model saves and how fast it is."""
    from lsp_llm.evaluation.project import EvaluatedProject

    if holes if edits else commits:
        raise UserError("Give --holes without --edits, or --commits with it.")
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
    project = EvaluatedProject(folder, root, settings)
    if edits:
        outcome = _make_commits(project, commits or DEFAULT_COUNT, chosen, flags)
    else:
        outcome = _fill_holes(project, holes or DEFAULT_COUNT, chosen, flags)
    if as_json:
        models = [{"model": name, **each} for name, each in outcome.figures.items()]
        print(json.dumps(outcome.replayed | {"models": models}))
    else:
        columns, legend = (EDIT_COLUMNS, EDIT_LEGEND) if edits else (COLUMNS, LEGEND)
        print(outcome.summary, _table(outcome.figures, columns), legend, sep="\n\n")


def _fill_holes(
    project: "EvaluatedProject", count: int, models: dict[str, Settings], flags: list[str]
) -> _Outcome:
    from lsp_llm.evaluation.sample import sampled
    from lsp_llm.evaluation.trial import run_trial

    def trial(command: list[str], report: "Report") -> Iterable[float]:
        score = run_trial(command, sample, report)
        yield from (score.tally.saved, score.tally.precision, score.tally.characters_a_time)
        yield from (1000 * score.median_wait, score.speed.reading, score.speed.writing)

    with sampled(project, count) as sample:
        figures = _try_each(models, flags, trial, COLUMNS)
    characters = sum(keys_to_type(hole.text) for hole in sample.holes)
    places = [f"{hole.path}:{hole.line}" for hole in sample.holes]
    summary = f"Retyped {characters:,} characters in {_counted(places, 'place')}."
    return _Outcome(summary, {"holes": places, "characters": characters}, figures)


def _make_commits(
    project: "EvaluatedProject", count: int, models: dict[str, Settings], flags: list[str]
) -> _Outcome:
    from lsp_llm.evaluation.commits import choose_commits
    from lsp_llm.evaluation.edit_trial import run_edit_trial

    def trial(command: list[str], report: "Report") -> Iterable[float]:
        tally = run_edit_trial(command, project, commits, report)
        yield from (tally.saved, tally.wrong_per_100_keys)
        for offers in (tally.ghost_text, tally.next_edits):
            yield from (offers.shown, offers.wrong)

    commits = choose_commits(project, count)
    figures = _try_each(models, flags, trial, EDIT_COLUMNS)
    keys = sum(commit.keys for commit in commits)
    summary = f"Replayed {_counted(commits, 'commit')}, which would take {keys:,} keys by hand."
    return _Outcome(summary, {"commits": [each.id for each in commits], "keys": keys}, figures)


def _try_each(
    models: dict[str, Settings], flags: list[str], trial: Trial, columns: Columns
) -> dict[str, Figures]:
    """None stands for a figure that there was nothing to take from."""
    for settings in models.values():  # A mistyped name should not cost the others' minutes.
        _fetch(settings)
    return {
        name: {
            column: round(value, 3) if math.isfinite(value) else None
            for column, value in zip(columns, _try(name, settings, flags, trial), strict=True)
        }
        for name, settings in models.items()
    }


def _fetch(settings: Settings) -> None:
    from lsp_llm.models.resolve import resolve

    name = settings.completion.model
    if not isinstance(settings.models.get(name), RemoteModel):
        with terminal_report() as report:
            resolve(settings.model_named(name), "completion", report)


def _try(name: str, settings: Settings, flags: list[str], trial: Trial) -> list[float]:
    serve = [sys.executable, "-P", "-m", "lsp_llm", "serve"]
    command = [*serve, *flags, f"--model={settings.completion.model}"]
    with terminal_report() as show:

        def report(doing: str, fraction: float | None) -> None:
            show(Progress("loading", f"{name}: {doing}", fraction))

        return list(trial(command, report))


def _counted(things: Sequence[object], noun: str) -> str:
    return f"{len(things)} {noun}{'' if len(things) == 1 else 's'}"


def _table(figures: dict[str, Figures], columns: Columns) -> str:
    rows: list[Sequence[str]] = [["model", *(heading for heading, _ in columns.values())]]
    for model, values in figures.items():
        cells = (
            "-" if value is None else columns[name][1].format(value)
            for name, value in values.items()
        )
        rows.append([model, *cells])
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows
    )
