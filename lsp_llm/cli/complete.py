"""`lsp-llm complete`."""

import asyncio
import json
import sys
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lsp_llm.cli import options
from lsp_llm.cli.place import FileArgument, read_place
from lsp_llm.cli.settings import load_settings
from lsp_llm.cli.terminal import harmless
from lsp_llm.config.layers import leave_working_directory
from lsp_llm.config.settings import Settings
from lsp_llm.errors import UserError
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import unix_lines

if TYPE_CHECKING:
    from lsp_llm.workspace.workspace import Workspace

SHOWN_LINES = 20


def complete(
    place: FileArgument,
    config: options.Config = None,
    model: options.Model = None,
    as_json: options.Json = False,
    show: Annotated[
        bool,
        typer.Option("--show", help="Print the lines around it too, with the suggestion marked."),
    ] = False,
) -> None:
    """Print the suggestion at a place in a file."""
    snapshot, offset, root = read_place(place)
    settings = load_settings(config, model, root=root)
    if model is None:
        leave_working_directory()
    with opened_project(settings, root, snapshot) as workspace:
        if workspace.privacy.is_excluded(snapshot):
            raise UserError(
                "That file is excluded or seems to hold secrets, so no model reads it. "
                "Give another."
            )
        text = asyncio.run(suggestion(settings, workspace, snapshot, offset))
    if as_json:
        print(json.dumps({"text": text}))
    else:
        print(_in_its_place(text, snapshot.text, offset) if show else text)


def _in_its_place(suggestion: str, text: str, offset: int) -> str:
    above = "\n".join(unix_lines(text[:offset]).split("\n")[-SHOWN_LINES:])
    below = "\n".join(unix_lines(text[offset:]).split("\n")[:3]).rstrip()
    marked = f"«{harmless(suggestion)}»"
    if sys.stdout.isatty():
        marked = typer.style(marked, fg="green", bold=True)
    return harmless(above) + marked + harmless(below)


def opened_project(
    settings: Settings, root: Path | None, snapshot: Snapshot
) -> AbstractContextManager["Workspace"]:
    from lsp_llm.workspace.workspace import Workspace

    workspace = Workspace([root] if root else [], settings.context, watch=False)
    workspace.update(snapshot)
    return closing(workspace)


async def suggestion(
    settings: Settings, workspace: "Workspace", snapshot: Snapshot, offset: int
) -> str:
    from lsp_llm.cli.engines import loaded_engines
    from lsp_llm.suggest.inline.completer import Completer

    # The user named this file, and only an editor knows its language id.
    completion = settings.completion.model_copy(update={"languages": (), "files": ()})
    settings = settings.model_copy(update={"completion": completion})
    workspace.start()
    async with loaded_engines(settings, "completion", workspace.privacy.gate) as engines:
        completer = Completer(engines, workspace, settings)
        try:
            return "".join(each.text for each in await completer.on_request(snapshot, offset))
        finally:
            await completer.close()
