"""Models that Ollama has downloaded, read where they lie."""

import json
import os
import re
from pathlib import Path

from lsp_llm.errors import ModelError

SCHEME = "ollama:"
_SERVICE_FOLDER = Path("/usr/share/ollama/.ollama/models")
_DEFAULTS = ("registry.ollama.ai", "library")
_NAME = re.compile(r"((?:\w[\w.-]*/){0,2}\w[\w.-]*)(?::(\w[\w.-]*))?", re.ASCII)
_WEIGHTS = "application/vnd.ollama.image.model"


def blob(name: str) -> Path:
    """The GGUF file of `[host/][namespace/]model[:tag]`."""
    if not (found := _NAME.fullmatch(name)):
        raise ModelError(f"{name!r} is not an Ollama model's name. `ollama list` shows them.")
    parts = found[1].split("/")
    relative = Path("manifests", *_DEFAULTS[: 3 - len(parts)], *parts, found[2] or "latest")
    stores = _stores()
    for store in stores:
        if os.path.isfile(store / relative):  # noqa: PTH113 (Path raises for a forbidden folder)
            return _weights(store, store / relative, name)
    raise ModelError(
        f"Ollama has no {name} in {stores[0]}. Run `ollama pull {name}`, or set OLLAMA_MODELS."
    )


def _stores() -> list[Path]:
    if chosen := os.environ.get("OLLAMA_MODELS"):
        return [Path(chosen).expanduser()]
    return [Path.home() / ".ollama" / "models", _SERVICE_FOLDER]


def _weights(store: Path, manifest: Path, name: str) -> Path:
    try:
        layers = json.loads(manifest.read_bytes())["layers"] or ()
        digests = [layer["digest"] for layer in layers if layer["mediaType"] == _WEIGHTS]
        files = [store / "blobs" / f"sha256-{bytes.fromhex(each[7:]).hex()}" for each in digests]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ModelError(f"{manifest} is damaged. Run `ollama pull {name}` again.") from None
    if not files or not files[0].is_file():
        raise ModelError(f'Ollama has no GGUF file for {name}. Use it with provider = "ollama".')
    return files[0]
