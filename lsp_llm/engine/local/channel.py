"""The serving end of a connection: orders come in and replies go out, and each may block."""

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import psutil

from lsp_llm.engine.local.codec import MAX_MESSAGE_BYTES, decode
from lsp_llm.engine.local.wire import Cancel, Order, Submit
from lsp_llm.engine.protocol import Priority

NICENESS = 5


@dataclass(frozen=True)
class Channel:
    """Two byte streams to one client."""

    reader: io.BufferedIOBase
    writer: io.BufferedIOBase

    def orders(self) -> Iterator[Order]:
        """Ends when the client has gone, or sends anything but an order."""
        with suppress(OSError, ValueError):
            while (line := self.reader.readline(MAX_MESSAGE_BYTES)).endswith(b"\n"):
                match order := decode(line):
                    case Submit(job=int(), model=int()):
                        yield replace(order, priority=Priority(order.priority))
                    case Cancel(job=int()):
                        yield order
                    case _:
                        return

    def send(self, line: bytes) -> None:
        """A client that has gone is noticed by `orders`."""
        with suppress(OSError):
            self.writer.write(line)
            self.writer.flush()

    def close(self) -> None:
        for stream in (self.reader, self.writer):
            with suppress(OSError):
                stream.close()


def take_over_stdio() -> Channel:
    """The channel to the parent, moved off descriptors 0 and 1.

    Native code prints where it likes. And on Windows, importing numpy hangs while another thread
    reads descriptor 0.
    """
    channel = Channel(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return channel


def give_way_to_the_editor() -> None:
    """Lowers this process's priority, and leaves Ctrl-C to its clients."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(NICENESS)
