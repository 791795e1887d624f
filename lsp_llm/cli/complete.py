"""`lsp-llm complete`."""

import asyncio
import json
from pathlib import Path

from lsp_llm.cli import options
from lsp_llm.cli.place import FileArgument, read_place
from lsp_llm.config.layers import leave_working_directory
from lsp_llm.config.settings import Settings
from lsp_llm.errors import UserError
from lsp_llm.text.snapshot import Snapshot


def complete(
    place: FileArgument,
    config: options.Config = None,
    model: options.Model = None,
    as_json: options.Json = False,
) -> None:
    """Print the suggestion at a place in a file."""
    snapshot, offset, root = read_place(place)
    settings = options.load_settings(config, model, root=root)
    if model is None:
        leave_working_directory()
    text = asyncio.run(_suggest(settings, root, snapshot, offset))
    print(json.dumps({"text": text}) if as_json else text)


async def _suggest(settings: Settings, root: Path | None, snapshot: Snapshot, offset: int) -> str:
    from lsp_llm.cli.engines import loaded_engines
    from lsp_llm.suggest.inline.completer import Completer
    from lsp_llm.workspace.workspace import Workspace

    # The user named this file, and only an editor knows its language id.
    completion = settings.completion.model_copy(update={"languages": (), "files": ()})
    settings = settings.model_copy(update={"completion": completion})
    workspace = Workspace([root] if root else [], settings.context)
    if workspace.is_excluded(snapshot):
        raise UserError(
            "That file is excluded or seems to hold secrets, so no model reads it. Give another."
        )
    workspace.update(snapshot)
    workspace.start()
    try:
        async with loaded_engines(settings, "completion") as engines:
            completer = Completer(engines, workspace, settings)
            try:
                return "".join(each.text for each in await completer.on_request(snapshot, offset))
            finally:
                await completer.close()
    finally:
        workspace.close()
