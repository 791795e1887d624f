"""`lsp-llm models`: the presets, and what is on disk."""

import json
from typing import Annotated, Any

import typer

from lsp_llm.cli import options
from lsp_llm.cli.settings import load_settings
from lsp_llm.errors import UserError


def models(
    remove: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Delete this model from the caches.")
    ] = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """List the presets and the models on disk, or remove one."""
    from lsp_llm.models import inventory
    from lsp_llm.models.disk import format_size

    if remove is None:
        found = inventory.overview()
        print(json.dumps(found) if as_json else _describe(found))
        return
    if not remove:
        raise UserError("--remove needs a model. `lsp-llm models` lists them.")
    freed = inventory.remove(load_settings(config).model_named(remove))
    summary = f"Removed {remove}, freeing {format_size(freed)}."
    print(json.dumps({"removed": remove, "freed": freed}) if as_json else summary)


def _describe(found: dict[str, list[dict[str, Any]]]) -> str:
    from lsp_llm.models.disk import format_size

    presets = [("PRESET", "FOR", "DOWNLOAD", "ON DISK", "LICENCE")] + [
        (
            preset["name"],
            preset["use"],
            format_size(preset["download_size"]),
            "yes" if preset["path"] else "no",
            preset["licence"],
        )
        for preset in found["presets"]
    ]
    on_disk = [("ON DISK", "REVISION", "SIZE", "WITH SOURCES", "LICENCE")] + [
        (
            entry["source"],
            entry["revision"] or "-",
            format_size(entry["size"]),
            format_size(entry["size_with_sources"]),
            entry["licence"] or "unknown",
        )
        for entry in found["on_disk"]
    ]
    nothing = "No model is on disk yet. `lsp-llm pull MODEL` fetches one."
    return f"{_table(presets)}\n\n{_table(on_disk) if found['on_disk'] else nothing}"


def _table(rows: list[tuple[str, str, str, str, str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
