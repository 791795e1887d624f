"""Shows slow work on stderr: a bar in a terminal, and a few plain lines anywhere else."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from lsp_llm.models.progress import Notice, Progress, Report


@contextmanager
def terminal_report() -> Iterator[Report]:
    """Leave the block before printing results, so that the bar is gone by then."""
    with _bar() if sys.stderr.isatty() else _lines() as report:
        yield report


@contextmanager
def _lines() -> Iterator[Report]:
    last = ""

    def report(event: Progress | Notice) -> None:
        nonlocal last
        line = event.message
        if isinstance(event, Progress) and event.fraction is not None:
            line += f": {int(event.fraction * 4) * 25}%"
        if line != last:
            last = line
            print(line, file=sys.stderr, flush=True)

    yield report


@contextmanager
def _bar() -> Iterator[Report]:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
    )

    def report(event: Progress | Notice) -> None:
        if isinstance(event, Notice):
            console.print(event.message, soft_wrap=True)
            return
        if not bar.tasks or bar.tasks[0].description != event.message:
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(event.message, total=None if event.fraction is None else 1)
            bar.start()
        bar.update(bar.task_ids[0], completed=event.fraction)

    try:
        yield report
    finally:
        if bar.tasks:
            bar.stop()
