"""LSP's framing on stdin and stdout. Threads do the I/O, so a stuck editor blocks no handler."""

import contextlib
import logging
import os
import re
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

MAX_MESSAGE_BYTES = 64 << 20
MAX_UNSENT_BYTES = 64 << 20
_BEHIND_BYTES = 64 << 10
_CHUNK = 64 << 10
# Not anchored to the line's start, so that we find the next message after one with a wrong length.
_CONTENT_LENGTH = re.compile(rb"content-length:[ \t]*(\d{1,18})\s*$", re.IGNORECASE)
_CHARSET = re.compile(rb'^content-type:.*;[ \t]*charset="?([\w.:-]{1,40})', re.IGNORECASE)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Skipped:
    """A message that was not read. Its two ends usually say which request or document it was."""

    ends: bytes
    charset: str | None = None
    """What it is in, if that is not UTF-8. Otherwise it was too large."""


def claim_stdio() -> tuple[BinaryIO, BinaryIO]:
    """Takes stdin and stdout for the protocol, out of reach of prints and child processes."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2 if sys.stderr else nothing, 1)
    return incoming, outgoing


def read_messages(stream: BinaryIO) -> Iterator[bytes | Skipped]:
    """Yields each body until the stream ends. Headers without a length yield an empty one."""
    length = charset = None
    in_headers = False
    while line := stream.readline(_CHUNK):
        if found := _CONTENT_LENGTH.search(line):
            length = int(found[1])
        elif (found := _CHARSET.match(line)) and found[1].lower() not in (b"utf-8", b"utf8"):
            charset = found[1].decode()
        if line.strip():
            in_headers = True
        elif in_headers:
            if length is None:
                yield b""
            elif charset or length > MAX_MESSAGE_BYTES:
                yield Skipped(_skip(stream, length), charset)
            elif len(body := stream.read(length)) == length:
                yield body
            length, charset, in_headers = None, None, False


def _skip(stream: BinaryIO, length: int) -> bytes:
    head, tail = stream.read(min(length, _CHUNK)), b""
    length -= len(head)
    while length and (chunk := stream.read(min(length, _CHUNK))):
        length -= len(chunk)
        tail = (tail + chunk)[-_CHUNK:]
    return head + tail


class Outbox:
    """Holds what the editor has not read yet, and gives up on one that never reads."""

    def __init__(self, stream: BinaryIO, on_lost: Callable[[], object]) -> None:
        self._stream = stream
        self._on_lost = on_lost
        self._queue: deque[bytes] = deque()
        self._unsent = 0
        self._lost = False
        self._changed = threading.Condition()
        threading.Thread(target=self._send_all, name="lsp-writer", daemon=True).start()

    @property
    def behind(self) -> bool:
        """Whether to hold back messages that a later one replaces."""
        return self._unsent > _BEHIND_BYTES

    def write(self, data: bytes) -> None:
        with self._changed:
            if self._unsent > MAX_UNSENT_BYTES:
                self._give_up("keeps asking but has stopped reading")
            if not self._lost:
                self._queue.append(data)
                self._unsent += len(data)
                self._changed.notify_all()

    def close(self) -> None:
        """Gives the editor a moment to read the rest."""
        with self._changed:
            self._changed.wait_for(lambda: self._lost or not self._unsent, timeout=1)

    def _send_all(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                with self._changed:
                    self._changed.wait_for(lambda: self._queue)
                    data = self._queue.popleft()
                self._stream.write(data)
                self._stream.flush()
                with self._changed:
                    self._unsent -= len(data)
                    self._changed.notify_all()
        self._give_up("has closed our output")

    def _give_up(self, reason: str) -> None:
        if not self._lost:
            self._lost = True
            log.warning("The editor %s.", reason)
            self._on_lost()
