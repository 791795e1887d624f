"""Listens on a Unix socket that only its owner can open."""

import socket
import sys
from contextlib import suppress
from pathlib import Path

from lsp_llm.engine.local.channel import Channel

assert sys.platform != "win32"


class Listener:
    """Takes the place of a socket that a dead daemon has left."""

    def __init__(self, address: str) -> None:
        self._path = Path(address)
        self._path.unlink(missing_ok=True)
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(address)
        self._path.chmod(0o600)
        self._socket.listen()
        self._inode = self._path.stat().st_ino

    def accept(self) -> Channel:
        with self._socket.accept()[0] as connection:  # Its files keep it open.
            return Channel(connection.makefile("rb"), connection.makefile("wb"))

    def withdraw(self) -> None:
        """Removes the socket, unless it is another daemon's by now."""
        with suppress(OSError):
            if self._path.stat().st_ino == self._inode:
                self._path.unlink()
