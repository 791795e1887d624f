"""The folder that lsp-llm is installed under, and the switch from one installation to the next.

    bin/lsp-llm                 the command
    lib/lsp-llm/env-*/          a virtual environment for the last two installations, and any in use
    lib/lsp-llm/current         the name of the one that the command runs
    lib/lsp-llm/editors/        the editors' plugins, at a path that outlives upgrades
    lib/lsp-llm/engines/        compiled wheels

`lsp_llm/cli/installation.py` knows this layout too.
"""

import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from installer.console import InstallError
from installer.environment import program
from installer.running import is_in_use

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl


class Prefix:
    """An installation is built beside the old one, and the command turns to it once it works."""

    def __init__(self, root: Path) -> None:
        self._home = root / "lib" / "lsp-llm"
        self.command = root / "bin" / program(root, "lsp-llm").name
        self.engines = self._home / "engines"

    @contextmanager
    def locked(self) -> Iterator[None]:
        self._home.mkdir(parents=True, exist_ok=True)
        with (self._home / "lock").open("wb") as file:
            try:
                if sys.platform == "win32":
                    msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
                else:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except (BlockingIOError, PermissionError) as error:
                raise InstallError(f"Another installer is at work in {self._home}.") from error
            yield

    @contextmanager
    def new_environment(self) -> Iterator[Path]:
        """A folder to fill. It becomes the installation unless the block fails."""
        folder = self._home / f"env-{secrets.token_hex(3)}"
        record = self._home / "current"
        previous = record.read_text(encoding="utf-8") if record.exists() else None
        try:
            yield folder
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        self._publish_plugins(folder)
        point(self.command, program(folder, "lsp-llm"), by_copy=sys.platform == "win32")
        record.write_text(folder.name, encoding="utf-8")
        # A server may be starting in the previous one just now, or run where we cannot see it.
        for other in self._home.glob("env-*"):
            if other.name not in (folder.name, previous) and not is_in_use(other):
                shutil.rmtree(other, ignore_errors=True)

    def _publish_plugins(self, environment: Path) -> None:
        published, fresh = self._home / "editors", environment / "editors"
        plugins = next(environment.glob("**/site-packages/lsp_llm/editors"))
        shutil.copytree(plugins, fresh, copy_function=shutil.copy)
        if published.exists():
            published.rename(environment / "old-editors")
        fresh.rename(published)
        shutil.rmtree(environment / "old-editors", ignore_errors=True)


def point(command: Path, target: Path, *, by_copy: bool) -> None:
    """Makes `command` run `target`. On Windows a link takes an administrator, so it is copied."""
    command.parent.mkdir(parents=True, exist_ok=True)
    fresh = command.with_name(f".{command.name}.new")
    fresh.unlink(missing_ok=True)
    if by_copy:
        shutil.copy(target, fresh)
    else:
        fresh.symlink_to(target)
    for retired in command.parent.glob(f".{command.name}.old-*"):
        with suppress(PermissionError):
            retired.unlink()
    try:
        fresh.replace(command)
    except PermissionError:
        # Windows cannot replace a program that is running, but can rename it.
        command.rename(command.with_name(f".{command.name}.old-{secrets.token_hex(3)}"))
        fresh.replace(command)
