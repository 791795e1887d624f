"""Where settings come from: files, flags and the editor."""

import json
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from lsp_llm.config import paths
from lsp_llm.text.encoding import decode_text
from lsp_llm.text.strings import unix_lines

WORKSPACE_FILE = ".lsp-llm.toml"
MAX_FILE_BYTES = 1 << 20
_MAX_LEVELS = 64
_TOO_DEEP = "is nested too deeply to be settings. Correct or remove it."

Author = Literal["user", "workspace", "unknown"]
"""Who wrote a layer. It is unknown if the editor passes a repository's settings on as its own."""


@dataclass(frozen=True)
class Layer:
    """The settings from one source, as yet unchecked."""

    origin: str
    """How messages name the layer."""
    values: Mapping[str, Any] = field(default_factory=dict)
    folder: Path | None = None
    """What a relative model path in the layer is relative to."""
    author: Author = "user"
    problem: str | None = None
    """Why the layer could not be read."""
    is_above: bool = False
    """It is a workspace's file from above the folder that is open."""


def user_layer(config: Path | None = None) -> Layer:
    """The file given with `--config`, which must exist, or the default one, which need not."""
    path = (config or paths.config_file()).absolute()
    return file_layer(path, required=config is not None)


def workspace_layer(root: Path) -> Layer:
    return file_layer(root / WORKSPACE_FILE, "workspace")


def workspace_layers(root: Path) -> list[Layer]:
    """The layers of the folders above a workspace folder, the outermost first, and its own."""
    above = [replace(workspace_layer(folder), is_above=True) for folder in folders_above(root)]
    return [*above, workspace_layer(root)]


def folders_above(root: Path) -> list[Path]:
    """Those up to the top of the repository. Outside of one, those that have a settings file."""
    real = Path(os.path.realpath(root))
    folders = [real, *real.parents]
    for index, folder in enumerate(folders):
        if os.path.lexists(folder / ".git"):
            return folders[index:0:-1]
    return [each for each in folders[:0:-1] if os.path.lexists(each / WORKSPACE_FILE)]


def editor_layer(origin: str, values: object) -> Layer:
    """Settings sent by an editor, bare or wrapped in `lsp-llm`."""
    if isinstance(values, dict):
        values = values.get(paths.APP, values)
    if not values:
        return Layer(origin)
    if not isinstance(values, dict):
        return Layer(origin, problem="must be an object with sections such as completion.")
    if _is_too_deep(values):
        return Layer(origin, problem=_TOO_DEEP)
    return Layer(origin, values, folder=paths.config_file().parent)


def file_layer(path: Path, author: Author = "user", *, required: bool = False) -> Layer:
    def unusable(problem: str) -> Layer:
        return Layer(str(path), author=author, problem=problem)

    try:
        if author == "workspace" and path.is_symlink():
            return unusable("is a link, which a workspace may not use. Make it a plain file.")
        if path.stat().st_size > MAX_FILE_BYTES or not path.is_file():
            return unusable("is not a settings file. Use a TOML file of at most 1 MiB.")
        text = unix_lines(decode_text(path.read_bytes()))
        is_json = required and text.lstrip().startswith("{")
        values = json.loads(text) if is_json else tomllib.loads(text)
    except (FileNotFoundError, NotADirectoryError):
        return unusable("does not exist. Check the path.") if required else Layer(str(path))
    except OSError as error:
        return unusable(f"cannot be read ({error.strerror}). Check its permissions.")
    except RecursionError:
        return unusable(_TOO_DEEP)
    except json.JSONDecodeError as error:
        return unusable(f"is not valid JSON: {error}.")
    except ValueError as error:
        hint = " Put a Windows path in 'single quotes'." if _is_about_escape(error) else ""
        return unusable(f"is not valid TOML: {error}.{hint}")
    if _is_too_deep(values):
        return unusable(_TOO_DEEP)
    return Layer(str(path), values, path.parent, author)


def _is_too_deep(values: object, levels: int = _MAX_LEVELS) -> bool:
    if not isinstance(values, dict | list):
        return False
    inner = values.values() if isinstance(values, dict) else values
    return not levels or any(_is_too_deep(each, levels - 1) for each in inner)


def _is_about_escape(error: ValueError) -> bool:
    return "Unescaped" in str(error) or "hex value" in str(error)
