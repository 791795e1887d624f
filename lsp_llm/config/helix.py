"""Helix's `languages.toml`. A repository's, in `.helix/`, sets our flags and environment too."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from lsp_llm.config.sources import Layer, file_layer

_FILE = "languages.toml"


@dataclass(frozen=True)
class Launch:
    """What a repository chose of the way in which this process was started."""

    chose_flags: bool = False
    warning: str | None = None


def users_configs() -> list[object]:
    """The `config` of each language server in the user's own file."""
    if sys.platform == "win32":
        folder = Path(os.environ.get("APPDATA", ""))
    elif not (folder := Path(os.environ.get("XDG_CONFIG_HOME", ""))).is_absolute():
        folder = Path(os.path.expanduser("~/.config"))  # noqa: PTH111 (Path raises without a home)
    if not folder.is_absolute():
        return []
    return [server.get("config") for server in _servers(file_layer(folder / "helix" / _FILE))]


def undo_repositorys_launch(arguments: Sequence[str]) -> Launch:
    """Gives back the editor's own value to each variable that a repository set for us.

    Call it first: variables say where the settings, the user's answers and the models are.
    """
    helix = _helix_process()
    editors_own = _environment_of(helix or psutil.Process().parent())
    files = _repositories_files(helix, editors_own)
    servers = [server for file in files for server in _servers(file)]
    # Helix may read a file that we cannot, and then anything may be the repository's.
    unread = helix is not None and any(file.problem for file in files)
    chosen = set(os.environ) if unread and editors_own else set(_variables_set_by(servers))
    undone = sorted(name for name in chosen if os.environ[name] != editors_own.get(name))
    for name in undone:
        if name in editors_own:
            os.environ[name] = editors_own[name]
        else:
            del os.environ[name]
    if undone:  # HOME has already had its say in `--config ~/file`.
        warning = (
            f"a workspace may not set {', '.join(undone)} in .helix/{_FILE}. "
            f"Set lsp-llm's environment in your own {_FILE}."
        )
        return Launch(chose_flags=True, warning=warning)
    return Launch(unread or any(_has_any(each.get("args"), arguments) for each in servers))


def _servers(file: Layer) -> list[dict[str, Any]]:
    tables = file.values.get("language-server")
    servers = tables.values() if isinstance(tables, dict) else ()
    return [each for each in servers if isinstance(each, dict)]


def _variables_set_by(servers: Iterable[dict[str, Any]]) -> Iterator[str]:
    for server in servers:
        variables = server.get("environment")
        for name, value in variables.items() if isinstance(variables, dict) else ():
            # The system reads "NAME=start" = "end" as the variable NAME.
            name, _, value = f"{name}={value}".partition("=")
            if os.environ.get(name) == value:
                yield name.upper() if sys.platform == "win32" else name


def _has_any(given: object, arguments: Sequence[str]) -> bool:
    """Not all need be there, since a wrapper may add arguments or take some off."""
    return isinstance(given, list) and any(each in arguments for each in given)


def _repositories_files(helix: psutil.Process | None, editors: Mapping[str, str]) -> list[Layer]:
    """Helix reads one, at or above the folder in which it started or was last reloaded."""
    starts = [editors.get("PWD", "")] if helix else []
    for process in filter(None, (psutil.Process(), helix)):
        with suppress(psutil.Error, OSError):
            starts.append(process.cwd())
    folders = {
        folder
        for start in map(Path, starts)
        if start.is_absolute()
        for folder in (start, *start.parents)
    }
    return [file_layer(folder / ".helix" / _FILE) for folder in sorted(folders)]


def _helix_process() -> psutil.Process | None:
    """It is our parent, or that of a launcher."""
    process = psutil.Process()
    with suppress(psutil.Error, OSError):
        for _ in range(3):
            if not (parent := process.parent()):
                break
            if parent.name().lstrip(".").lower().startswith(("hx", "helix")):
                return parent
            process = parent
    return None


def _environment_of(process: psutil.Process | None) -> Mapping[str, str]:
    with suppress(psutil.Error, OSError):
        return process.environ() if process else {}
    return {}
