"""How this copy was installed, and the command that changes its engine."""

import shlex
import subprocess
import sys
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def editors_folder() -> Path:
    """Where the plugins are. `install.py` keeps a copy whose path outlives an upgrade."""
    if _prefix():
        return Path(sys.prefix).with_name("editors")
    inside = _PACKAGE / "editors"
    return inside if inside.is_dir() else _PACKAGE.parent / "editors"


def engine_command(*options: str) -> str:
    """The line to paste into a shell, or into PowerShell, to give this copy another engine."""
    inside = _PACKAGE / "install" / "install.py"
    script = inside if inside.is_file() else _PACKAGE.parent / "install.py"
    words = [sys.executable, str(script), "--engine-only", *options]
    if prefix := _prefix():
        words += ["--prefix", str(prefix)]
    if sys.platform == "win32":
        line = subprocess.list2cmdline(words)
        return f"& {line}" if line.startswith('"') else line
    return shlex.join(words)


def _prefix() -> Path | None:
    """The folder that `install.py` installed under, if it did. See `installer/prefix.py`."""
    environment = Path(sys.prefix)
    return environment.parents[2] if environment.match("lib/lsp-llm/env-*") else None
