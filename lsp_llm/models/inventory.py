"""Listing the models that there are, and removing one."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from lsp_llm.config.settings import LocalModel
from lsp_llm.errors import ModelError
from lsp_llm.models import gguf_file, store
from lsp_llm.models.presets import FORMER_SOURCES, PRESETS
from lsp_llm.models.resolve import cached
from lsp_llm.models.source import Folder, parse


def overview() -> dict[str, list[dict[str, Any]]]:
    """The presets and the models on disk, as JSON values. Sizes are in bytes."""
    paths = {name: cached(LocalModel(source=name)) for name in PRESETS}
    return {
        "presets": [
            asdict(PRESETS[name]) | {"path": path and str(path)} for name, path in paths.items()
        ],
        "on_disk": [
            {
                "source": entry.source,
                "revision": entry.revision,
                "licence": entry.licence,
                "path": str(entry.path),
                "size": _size(set(gguf_file.parts(entry.path))),
                "size_with_sources": _size(entry.files),
            }
            for entry in store.entries()
        ],
    }


def remove(model: LocalModel) -> int:
    """Deletes only what was downloaded or converted, never a user's own files. Gives bytes."""
    if not (entries := _matching(model)):
        raise ModelError(
            f"{model.source} is not in the cache, so nothing was removed. "
            "Give a name that `lsp-llm models` lists as on disk."
        )
    try:
        return sum(store.remove(entry) for entry in entries)
    except OSError as error:
        raise ModelError(
            f"Cannot remove {model.source}: {error}. Close the editors that use it and try again."
        ) from error


def _matching(model: LocalModel) -> list[store.StoredModel]:
    """A name without a quantization or a revision means all of them."""
    entries = [entry for entry in store.entries() if model.revision in (None, entry.revision)]
    # By the listed name first: a converted folder may no longer exist.
    if listed := [entry for entry in entries if entry.source == model.source]:
        return listed
    if model.source == "auto":
        return []
    source = parse(model)
    if isinstance(source, Path):
        return [entry for entry in entries if entry.path == source]
    if isinstance(source, Folder):
        return [e for e in entries if e.source == f"{source.path.resolve()}:{source.quant}"]
    names = {str(source), FORMER_SOURCES.get(str(source)) if model.source in PRESETS else None}
    return [e for e in entries if names & {e.source, e.source.partition(":")[0]}]


def _size(files: set[Path]) -> int:
    return sum(file.stat().st_size for file in files if file.exists())
