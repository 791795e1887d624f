"""A Python environment that things are installed into."""

import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from installer.console import CommandError, InstallError, run

# These would send packages elsewhere, or hide the output that we read.
_IGNORED = ("PYTHONPATH", "PYTHONHOME", "PIP_TARGET", "PIP_PREFIX", "PIP_ROOT")
_FORCED = {
    "PIP_USER": "0",
    "PIP_QUIET": "0",
    "PIP_NO_INPUT": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}


def program(environment: Path, name: str) -> Path:
    """Where a virtual environment keeps a command."""
    if sys.platform == "win32":
        return environment / "Scripts" / f"{name}.exe"
    return environment / "bin" / name


def _pip_progress(line: str) -> str | None:
    if found := re.match(r"\s*Downloading .*?([^/-]+)-[^/]*(\(.*\))", line):
        return f"downloading {found[1]} {found[2]}"
    return "unpacking" if line.startswith("Installing collected") else None


@dataclass(frozen=True)
class Environment:
    """An interpreter and its pip, which follows the user's own settings for the package index."""

    python: Path
    use_pip_cache: bool

    @classmethod
    def create(cls, folder: Path, *, use_pip_cache: bool) -> "Environment":
        try:
            cls(Path(sys.executable), use_pip_cache).run("-m", "venv", folder)
        except CommandError as error:
            if "ensurepip is not" not in error.output:
                raise InstallError(f"Cannot make an environment in {folder}. {error}") from error
            package = f"python3.{sys.version_info.minor}-venv"
            raise InstallError(
                f"This Python lacks venv. Run: sudo apt install {package}"
            ) from error
        return cls(program(folder, "python"), use_pip_cache)

    def ensure_pip(self) -> None:
        """uv and pipx make environments without it."""
        try:
            self.run("-c", "import pip")
        except CommandError:
            self.run("-m", "ensurepip")

    def install(self, *arguments: str | Path) -> None:
        try:
            self.pip("install", *arguments)
        except CommandError as error:
            raise InstallError(f"pip failed. {error}") from error

    def pip(
        self,
        *arguments: str | Path,
        progress: Callable[[str], str | None] = _pip_progress,
        **variables: str,
    ) -> str:
        if not self.use_pip_cache:
            variables["PIP_NO_CACHE_DIR"] = "1"
        command = [*self._isolated_python(), "-m", "pip", *arguments]
        return run(command, _variables() | variables, progress)

    def run(self, *arguments: str | Path) -> str:
        return run([*self._isolated_python(), *arguments], _variables())

    def _isolated_python(self) -> list[str | Path]:
        # -I: nothing is imported from the folder that the user happens to be in.
        return [self.python, "-I", "-u", "-X", "utf8"]


def _variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _IGNORED} | _FORCED
