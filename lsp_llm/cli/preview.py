"""`lsp-llm preview`."""

import asyncio
import dataclasses
import json
from functools import partial
from typing import TYPE_CHECKING

from lsp_llm.cli import options
from lsp_llm.cli.complete import opened_project, suggestion
from lsp_llm.cli.place import FileArgument, read_place
from lsp_llm.cli.settings import load_settings
from lsp_llm.cli.terminal import harmless

if TYPE_CHECKING:
    from lsp_llm.context.preview import Preview


def preview(
    place: FileArgument,
    config: options.Config = None,
    model: options.Model = None,
    as_json: options.Json = False,
) -> None:
    """Show what would be sent to the model from a place in a file, or why nothing is."""
    from lsp_llm.context.preview import preview_suggestion
    from lsp_llm.engine.pool import is_remote

    snapshot, offset, root = read_place(place)
    settings = load_settings(config, model, root=root)
    with opened_project(settings, root, snapshot) as workspace:
        request = partial(suggestion, settings, workspace, snapshot, offset)
        remote = is_remote(settings, "completion")
        found = asyncio.run(preview_suggestion(request, snapshot, workspace, remote=remote))
    print_preview(found, as_json=as_json)


def print_preview(found: "Preview", *, as_json: bool) -> None:
    print(json.dumps(dataclasses.asdict(found)) if as_json else harmless(found.text).rstrip("\n"))
