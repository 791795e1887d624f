"""`lsp-llm setup EDITOR`: the files under editors/, with this installation's paths filled in."""

import enum
import json
import os
import re
import sys
import sysconfig
from pathlib import Path
from typing import Annotated

import typer

from lsp_llm.cli.installation import editors_folder
from lsp_llm.errors import UserError
from lsp_llm.files import find_program

_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


class EditorName(enum.StrEnum):
    """The editors that there is a configuration for."""

    VSCODE = "vscode"
    NEOVIM = "neovim"
    HELIX = "helix"
    EMACS = "emacs"


_NEXT_STEPS = {
    EditorName.VSCODE: (
        "Install the lsp-llm extension, and add this to your user settings.\n"
        "In a remote window, add it to the remote settings instead."
    ),
    EditorName.HELIX: (
        "For suggestions on a new line, and keys that take a next edit and stop an action, "
        "copy the lines in the first comment to Helix's config.toml."
    ),
}


def setup(editor: Annotated[EditorName, typer.Argument(metavar="EDITOR")]) -> None:
    """Print the configuration for vscode, neovim, helix or emacs."""
    text = configuration(editor, _command(), editors_folder())
    sys.stdout.buffer.write(text.encode())  # Editors read UTF-8, whatever the terminal does.
    if editor in _NEXT_STEPS:
        print(_NEXT_STEPS[editor], file=sys.stderr)


def configuration(editor: EditorName, command: Path, folder: Path) -> str:
    """The editor's configuration for running `command`, with the plugins that are in `folder`."""
    values: dict[str, Path | str]
    match editor:
        case EditorName.VSCODE:
            return f'{{\n  "lsp-llm.server.path": {_quoted(command)}\n}}\n'
        case EditorName.NEOVIM:
            plugin = (folder / "neovim").as_posix().replace(",", r"\,")  # An item of a list option.
            values = {"lsp-llm": command, "/path/to/editors/neovim": plugin}
            return _filled(folder / "neovim/example.lua", values)
        case EditorName.HELIX:
            return _filled(folder / "helix/languages.toml", {"lsp-llm": command}, "command = ")
        case EditorName.EMACS:
            values = {
                "lsp-llm": command,
                "rass": _find("rass") or "rass",
                "/path/to/editors/emacs": folder / "emacs",
            }
            return _filled(folder / "emacs/example.el", values)


def _filled(example: Path, values: dict[str, Path | str], lead: str = "") -> str:
    """Replaces each double-quoted string that follows `lead` and is a key of `values`."""
    keys = "|".join(map(re.escape, values))
    return re.sub(
        f'{lead}"({keys})"',
        lambda found: lead + _quoted(values[found[1]]),
        example.read_text(encoding="utf-8"),
    )


def _quoted(path: Path | str) -> str:
    """The path as a JSON string, which without control characters is TOML, Lua and Lisp too."""
    if _UNWRITABLE.search(str(path)):
        raise UserError(
            f"The path {str(path)!a} cannot be written in an editor's settings. "
            "Install lsp-llm in a folder with a plainer name."
        )
    return json.dumps(str(path), ensure_ascii=False)


def _command() -> Path:
    """The path of lsp-llm. Links are kept: the one that pipx or uv makes outlives an upgrade."""
    started_as = Path(sys.argv[0]).absolute()
    found = find_program("lsp-llm", [started_as.parent]) if started_as.stem == "lsp-llm" else None
    command = Path(os.path.normpath(found)) if found else _find("lsp-llm")
    if command is None:
        raise UserError("Cannot find the lsp-llm command. Install it with install.py.")
    return command


def _find(program: str) -> Path | None:
    return find_program(program, [sysconfig.get_path("scripts"), *os.get_exec_path()])
