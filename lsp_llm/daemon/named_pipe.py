"""Listens on a Windows named pipe that only its owner can open."""

import _winapi
import ctypes
import io
import sys
from typing import Any

from lsp_llm.engine.local import windows_security
from lsp_llm.engine.local.channel import Channel

assert sys.platform == "win32"

_REJECT_REMOTE_CLIENTS = 0x8
_BUFFER_BYTES = 1 << 16


class Listener:
    """Always holds one free instance of the pipe, so that its name stays ours."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._security = windows_security.only_for_this_user()
        self._free = self._instance(_winapi.FILE_FLAG_FIRST_PIPE_INSTANCE)

    def accept(self) -> Channel:
        stream = _Stream(self._free)  # If the client has left already, dropping this closes it.
        try:
            _winapi.ConnectNamedPipe(self._free, overlapped=True).GetOverlappedResult(True)
        finally:
            self._free = self._instance()
        return Channel(io.BufferedReader(stream), io.BufferedWriter(stream))

    def withdraw(self) -> None:
        """A pipe goes with its process."""

    def _instance(self, flags: int = 0) -> int:
        return _winapi.CreateNamedPipe(
            self._address,
            _winapi.PIPE_ACCESS_DUPLEX | _winapi.FILE_FLAG_OVERLAPPED | flags,
            _REJECT_REMOTE_CLIENTS,
            _winapi.PIPE_UNLIMITED_INSTANCES,
            _BUFFER_BYTES,
            _BUFFER_BYTES,
            _winapi.NMPWAIT_WAIT_FOREVER,
            ctypes.addressof(self._security),
        )


class _Stream(io.RawIOBase):
    """Overlapped, since otherwise a waiting read would hold up every write."""

    def __init__(self, handle: int) -> None:
        self._handle = handle

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        reading, _ = _winapi.ReadFile(self._handle, len(buffer), overlapped=True)
        count, _ = reading.GetOverlappedResult(True)
        buffer[:count] = reading.getbuffer()
        return count

    def write(self, data: Any) -> int:
        writing, _ = _winapi.WriteFile(self._handle, bytes(data), overlapped=True)
        return writing.GetOverlappedResult(True)[0]

    def close(self) -> None:
        if not self.closed:
            super().close()
            _winapi.CloseHandle(self._handle)
