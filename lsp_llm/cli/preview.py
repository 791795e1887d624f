"""`lsp-llm preview`."""

import asyncio
import dataclasses
import json
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from lsp_llm.cli import options
from lsp_llm.cli.place import FileArgument, read_place
from lsp_llm.cli.terminal import harmless
from lsp_llm.config.settings import Settings
from lsp_llm.text.snapshot import Snapshot

if TYPE_CHECKING:
    from lsp_llm.context.preview import Preview


def preview(
    place: FileArgument,
    config: options.Config = None,
    model: options.Model = None,
    as_json: options.Json = False,
) -> None:
    """Show what would be sent to the model from a place in a file, or why nothing is."""
    snapshot, offset, root = read_place(place)
    settings = options.load_settings(config, model, root=root)
    found = asyncio.run(_preview(settings, root, snapshot, offset))
    shown = harmless(found.text).rstrip("\n")
    print(json.dumps(dataclasses.asdict(found)) if as_json else shown)


async def _preview(
    settings: Settings, root: Path | None, snapshot: Snapshot, offset: int
) -> "Preview":
    from lsp_llm.context.preview import preview
    from lsp_llm.engine.pool import Engines
    from lsp_llm.workspace.workspace import Workspace

    engines = Engines(settings, lambda _name, _news: None)
    with closing(Workspace([root] if root else [], settings.context)) as workspace:
        workspace.update(snapshot)
        try:
            return await preview(snapshot, offset, workspace, engines, settings)
        finally:
            await engines.close()
