"""Writes the server's settings into the extension's manifest. Run it when a setting changes."""

import json
from pathlib import Path
from typing import Any

from lsp_llm.config.keys import Key
from lsp_llm.config.settings import Settings
from lsp_llm.config.trust import WORKSPACE_KEYS

MANIFEST = Path(__file__).parents[1] / "package.json"

Schema = dict[str, Any]

_PROGRAM = {
    "type": "string",
    "default": "",
    "scope": "machine",
    "description": "The lsp-llm program's absolute path. "
    "By default it is looked for on the PATH and where installers put it. "
    "In a remote window, set it on the Remote tab.",
}


def manifest_text() -> str:
    manifest = json.loads(MANIFEST.read_text(encoding="utf-8"))
    manifest["contributes"]["configuration"] = {"title": "lsp-llm", "properties": _properties()}
    return json.dumps(manifest, indent=2, ensure_ascii=False) + "\n"


def _properties() -> dict[str, Schema]:
    schema = Settings.model_json_schema()
    settings: dict[Key, Schema] = {}
    for name, entry in _inlined(schema["properties"], schema["$defs"]).items():
        if "properties" in entry:
            settings |= {(name, key): value for key, value in entry["properties"].items()}
        else:
            settings[name,] = entry
    settings["completion", "popup"]["default"] = False  # As the extension starts the server.
    return {"lsp-llm.server.path": _PROGRAM} | {
        ".".join(("lsp-llm", *key)): {**_with_markdown(entry), "scope": _scope(key)}
        for key, entry in settings.items()
    }


def _with_markdown(entry: Schema) -> Schema:
    """The settings page shows the backticks of a plain `description`."""
    if "`" not in entry["description"]:
        return entry
    return {"markdownDescription" if k == "description" else k: v for k, v in entry.items()}


def _scope(key: Key) -> str:
    """A workspace can set only "window" and "resource", and one of its folders only "resource"."""
    if key in WORKSPACE_KEYS:
        return "resource" if key == ("context", "exclude") else "window"
    names_a_path = key[-1] in ("model", "models") or key[-1].endswith("_dir")
    return "machine" if names_a_path else "application"


def _inlined(node: Any, definitions: Schema) -> Any:
    """VS Code does not follow `$ref` in a manifest, and makes its own titles."""
    if isinstance(node, list):
        return [_inlined(item, definitions) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | node
    inlined = {
        key: _inlined(value, definitions)
        for key, value in node.items()
        if key not in ("$ref", "discriminator") and not (key == "title" and isinstance(value, str))
    }
    if isinstance(text := inlined.get("description"), str):
        inlined["description"] = text.replace("\n", " ")  # A docstring's lines are only wrapped.
    match inlined.get("anyOf"):
        case [{"type": kind} as only, {"type": "null"}]:  # The settings page has no box for anyOf.
            del inlined["anyOf"]
            return inlined | only | {"type": [kind, "null"]}
    return inlined


if __name__ == "__main__":
    MANIFEST.write_text(manifest_text(), encoding="utf-8", newline="\n")
