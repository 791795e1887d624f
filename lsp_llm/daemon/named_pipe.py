"""Listens on a Windows named pipe that only its owner can open."""

import _winapi
import ctypes
import io
import sys
from ctypes import wintypes
from typing import Any

from lsp_llm.engine.local.channel import Channel

assert sys.platform == "win32"

_OWNER_ONLY = "D:P(A;;GA;;;OW)"
_REJECT_REMOTE_CLIENTS = 0x8
_BUFFER_BYTES = 1 << 16


class _SecurityAttributes(ctypes.Structure):
    _fields_ = (
        ("length", wintypes.DWORD),
        ("descriptor", wintypes.LPVOID),
        ("inherit", wintypes.BOOL),
    )


class Listener:
    """Always holds one free instance of the pipe, so that its name stays ours."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._security = _SecurityAttributes(ctypes.sizeof(_SecurityAttributes), _descriptor())
        self._free = self._instance(_winapi.FILE_FLAG_FIRST_PIPE_INSTANCE)

    def accept(self) -> Channel:
        handle = self._free
        try:
            _winapi.ConnectNamedPipe(handle, overlapped=True).GetOverlappedResult(True)
        finally:
            self._free = self._instance()
        stream = _Stream(handle)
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


def _descriptor() -> wintypes.LPVOID:
    advapi = ctypes.WinDLL("advapi32", use_last_error=True)
    descriptor = wintypes.LPVOID()
    convert = advapi.ConvertStringSecurityDescriptorToSecurityDescriptorW
    if not convert(_OWNER_ONLY, 1, ctypes.byref(descriptor), None):
        raise ctypes.WinError(ctypes.get_last_error())
    return descriptor
