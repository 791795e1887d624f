"""Options that several commands share."""

import os
from pathlib import Path
from typing import Annotated

import typer


def expand_home(path: Path) -> Path:
    """Expands the `~` that no shell does: in `--config=~/x`, or in an editor's command."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path raises for an unknown user)


Config = Annotated[
    Path | None,
    typer.Option(
        "--config",
        metavar="FILE",
        callback=lambda path: path and expand_home(path),
        help="Read settings from this file.",
    ),
]
Model = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="MODEL",
        help="A preset, a name under [models], a path, or owner/repo[:file-or-quant].",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
