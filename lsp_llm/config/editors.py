"""Who wrote the settings that an editor sends. Some let a repository do it, and do not say so."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from lsp_llm.config import helix, paths
from lsp_llm.config.sources import MAX_FILE_BYTES, Layer, editor_layer
from lsp_llm.text.encoding import decode_text

_VS_CODE = ("Visual Studio Code", "Code - OSS", "code-server", "VSCodium", "Cursor", "Windsurf")
"""How the names of its builds start."""


@dataclass(frozen=True)
class Sender:
    """The client, as a source of settings. No repository can set its name or its capabilities."""

    is_trusted: bool = False
    """Whether what it sends as the user's own is the user's own."""
    is_vs_code: bool = False

    @classmethod
    def of(cls, name: str, experimental: object) -> Self:
        ours = experimental.get(paths.APP) if isinstance(experimental, dict) else None
        vouches = isinstance(ours, dict) and ours.get("ownSettings") is True
        is_vs_code = name.startswith(_VS_CODE)
        return cls(vouches or is_vs_code or name == "Neovim", is_vs_code and not vouches)

    def layer(self, origin: str, values: object) -> Layer:
        layer = editor_layer(origin, values)
        if self.is_trusted or not layer.values or _is_in_users_helix_file(layer):
            return layer
        return replace(layer, author="unknown")


def _is_in_users_helix_file(layer: Layer) -> bool:
    """Only the whole will do: a part could lack what made the rest safe."""
    return any(editor_layer("", each).values == layer.values for each in helix.users_configs())


def vs_code_files(roots: Iterable[Path]) -> list[Path]:
    """Where VS Code may find the settings of a workspace with these folders."""
    files = []
    for root in roots:
        files.append(root / ".vscode/settings.json")
        for folder in (root, root / ".vscode", root.parent):
            with suppress(OSError):
                files += sorted(folder.glob("*.code-workspace"))
    return files


def lsp_ai_settings_in(file: Path) -> str | None:
    """The text of such a file, if it may set what lsp-ai's plugin passes on as the user's own."""
    if not os.path.isfile(file):  # noqa: PTH113 (Path raises for a name that the system refuses)
        return None
    try:
        with file.open("rb") as opened:
            data = opened.read(MAX_FILE_BYTES + 1)
    except OSError:
        return None  # Nor can the editor read it.
    text = decode_text(data)
    return text if "lsp-ai" in text or "\\u00" in text or len(data) > MAX_FILE_BYTES else None
