"""Where the daemon listens: one place for each user, build and state folder."""

import hashlib
import os
import platform
import stat
import sys
from importlib.util import find_spec
from pathlib import Path

import lsp_llm
from lsp_llm.config import paths

MAX_SOCKET_PATH_BYTES = 100
"""macOS takes 103, and Linux 107."""
SHORT_FOLDERS = Path("/tmp")
"""Not TMPDIR, which some editors set for themselves."""


def daemon_folder() -> Path:
    """Holds the daemon's socket, the lock for starting it and what it prints."""
    return _private(paths.state_dir() / "daemon")


def daemon_address(module: str) -> str:
    """The socket or named pipe of the daemon that runs `module`. OSError if none would be safe."""
    name = hashlib.sha256(ascii(_identity(module)).encode()).hexdigest()[:12]
    if sys.platform == "win32":
        return rf"\\.\pipe\lsp-llm-{name}"
    socket = daemon_folder() / name
    if len(os.fsencode(socket)) > MAX_SOCKET_PATH_BYTES:
        socket = _private(SHORT_FOLDERS / f"lsp-llm-{os.getuid()}") / name
    return str(socket)


def _identity(module: str) -> object:
    """Changes with our source, the engine's libraries and Python; a home folder may be shared."""
    files = list(Path(lsp_llm.__file__).parent.rglob("*.py"))
    if (engine := find_spec("llama_cpp")) and engine.origin:
        files += Path(engine.origin).parent.glob("lib/*")
    build = sorted((str(file), file.lstat().st_mtime_ns) for file in files)
    return module, sys.prefix, build, str(paths.state_dir().resolve()), platform.node()


def _private(folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if sys.platform != "win32":
        status = folder.lstat()
        if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid():
            raise PermissionError(f"{folder} is not this user's own folder")
        if status.st_mode & 0o077:
            raise PermissionError(f"{folder} is open to other users")
    return folder
