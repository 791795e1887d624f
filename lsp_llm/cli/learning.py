"""`lsp-llm train`, `adapter`, `history` and `stats`."""

import asyncio
import dataclasses
import json
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from lsp_llm.cli import options
from lsp_llm.cli.settings import load_settings
from lsp_llm.config.layers import leave_working_directory
from lsp_llm.learning import adapter_folder, history, retrain
from lsp_llm.learning.examples import read_examples
from lsp_llm.learning.training import Learned, Trainable
from lsp_llm.models.progress import Progress

T = TypeVar("T")


def train(
    examples: Annotated[
        Path | None, typer.Option(metavar="FILE", help="JSON Lines, in place of the history.")
    ] = None,
    learning_rate: Annotated[float | None, typer.Option(help="The global bias's step.")] = None,
    epochs: Annotated[int | None, typer.Option(help="How many steps it takes.")] = None,
    max_examples: Annotated[int | None, typer.Option(help="Use only the first ones.")] = None,
    bias_cap: Annotated[float | None, typer.Option(help="The largest global bias.")] = None,
    topk_updates: Annotated[int | None, typer.Option(help="Tokens in a step; 0 is all.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Activate it even if worse.")] = False,
    config: options.Config = None,
    model: options.Model = None,
    as_json: options.Json = False,
) -> None:
    """Learn from the suggestions that you accepted, or from a file of examples."""
    from lsp_llm.cli.progress import terminal_report

    parameters = retrain.TrainingParameters.parse(
        {
            "learning_rate": learning_rate,
            "epochs": epochs,
            "max_examples": max_examples,
            "bias_cap": bias_cap,
            "topk_updates": topk_updates,
            "force": force,
        }
    )
    given = read_examples(options.expand_home(examples)) if examples else None

    async def run(engine: Trainable) -> retrain.Outcome:
        with terminal_report() as report:
            return await retrain.retrain(
                engine,
                given,
                parameters,
                lambda done: report(Progress("loading", "Training", done)),
            )

    outcome = _with_engine(config, model, run)
    print(json.dumps(dataclasses.asdict(outcome)) if as_json else outcome.message)


def stats(config: options.Config = None, as_json: options.Json = False) -> None:
    """Show how many suggestions were shown and accepted, what they saved and how soon."""
    recording = load_settings(config).learning.record
    figures: dict[str, Any] = history.statistics() | {"recording": recording}
    if as_json:
        print(json.dumps(figures))
        return
    rate, latency = figures["acceptance_rate"], figures["latency_ms"]
    print(f"shown     {figures['shown']}")
    print(f"accepted  {figures['accepted']}" + ("" if rate is None else f" ({rate:.0%})"))
    if saved := figures["characters_saved"]:
        by_language = ", ".join(f"{language} {count:,}" for language, count in saved.items())
        print(f"saved     {sum(saved.values()):,} characters: {by_language}")
    print("edits     {shown} next edits shown, {taken} taken".format_map(figures["next_edits"]))
    if latency["p50"] is not None:
        print(f"latency   {latency['p50']} ms median, {latency['p95']} ms at the 95th percentile")
    print(f"examples  {figures['examples']} in {figures['history_file']}")
    print(f"recording {'on' if recording else 'off'}")


def show(
    config: options.Config = None, model: options.Model = None, as_json: options.Json = False
) -> None:
    """Print what the active adapter has learned."""

    async def describe(engine: Trainable) -> tuple[Path, Learned | None]:
        return await engine.adapter_folder(), await engine.learned()

    folder, learned = _with_engine(config, model, describe)
    path = folder / adapter_folder.ACTIVE
    if as_json:
        details = dataclasses.asdict(learned) if learned else {}
        print(json.dumps({"adapter_path": str(path), "active": bool(learned), **details}))
    elif not learned:
        print(f"No adapter is active in {folder}. `lsp-llm train` makes one.")
    else:
        print(f"{path}\n{learned.examples} examples, {learned.tokens} tokens")
        # `repr` shows blanks, and keeps escape sequences away from the terminal.
        for title, biases in (("Raised", learned.raised), ("Lowered", learned.lowered)):
            _print_list(title, [f"{bias:+.2f}  {token!r}" for token, bias in biases])
        _print_list("Remembered", [f"{count:4}x  {line!r}" for line, count in learned.phrases])


def rollback(config: options.Config = None, model: options.Model = None) -> None:
    """Go back to the adapter before the last training."""
    print(_with_engine(config, model, retrain.roll_back))


def reset(config: options.Config = None, model: options.Model = None) -> None:
    """Remove the model's adapters. The history stays."""
    print(_with_engine(config, model, retrain.reset))


def export(config: options.Config = None) -> None:
    """Print the history as JSON Lines, which `train --examples` reads."""
    load_settings(config)
    for entry in history.entries().values():
        print(json.dumps(dataclasses.asdict(entry)))


def scrub(
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Then train on what is left.")] = False,
    config: options.Config = None,
    model: options.Model = None,
) -> None:
    """Remove the recorded lines that hold a secret, and the adapters that may have learned them."""
    removed = asyncio.run(retrain.scrub(load_settings(config).learning))
    if not removed:
        print("The history holds no secret.")
        return
    examples = f"{removed} example{'s' * (removed != 1)}"
    print(f"Removed {examples}, and all that was learned from the history.")
    if not history.entries():
        return
    if rebuild:
        train(config=config, model=model)
    else:
        print("`lsp-llm train` learns the rest again.")


def forget(
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask in a terminal.")] = False,
    config: options.Config = None,
) -> None:
    """Erase the history, every adapter that learned from it, and the terminal chat's input."""
    settings = load_settings(config)
    if not yes and sys.stdin.isatty():
        typer.confirm("Erase the history and all that was learned from it?", abort=True, err=True)
    print(asyncio.run(retrain.forget(settings.learning)))


def _pass_options_on(
    context: typer.Context, config: options.Config = None, model: options.Model = None
) -> None:
    given = {name: value for name, value in (("config", config), ("model", model)) if value}
    context.default_map = {str(context.invoked_subcommand): given}


def _with_engine(
    config: Path | None, model: str | None, work: Callable[[Trainable], Awaitable[T]]
) -> T:
    from lsp_llm.cli.engines import loaded_engines

    settings = load_settings(config, model)
    if model is None:
        leave_working_directory()

    async def run() -> T:
        async with loaded_engines(settings, "completion") as engines:
            return await work(retrain.trainable(engines.for_role("completion")))

    return asyncio.run(run())


def _print_list(title: str, lines: list[str]) -> None:
    if lines:
        print(f"\n{title}:", *lines, sep="\n  ")


def _group(summary: str, *commands: Callable[..., None]) -> typer.Typer:
    group = typer.Typer(help=summary, rich_markup_mode=None)
    group.callback()(_pass_options_on)
    for command in commands:
        group.command()(command)
    return group


adapter_commands = _group("Inspect, undo or remove what was learned.", show, rollback, reset)
history_commands = _group(
    "Export, clean or erase the lines that were recorded.", export, scrub, forget
)
