"""One editor's server or one command, as the daemon sees it.

Each has a thread that reads and one that writes, so that no client can make another wait.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue

from lsp_llm.engine.local.channel import Channel
from lsp_llm.engine.local.codec import encode
from lsp_llm.engine.local.wire import Hello, Order, Reply

MOST_ORDERS_A_SECOND = 500
"""A held key sends about 200."""
MOST_UNREAD_REPLIES = 1000
_STALLED_POLL_SECONDS = 0.2


class Client:
    """A connection. One that floods is slowed down, and one that does not read gets no work."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        self._arrivals: deque[float] = deque(maxlen=MOST_ORDERS_A_SECOND)

    @property
    def is_reading(self) -> bool:
        return self._outbox.qsize() < MOST_UNREAD_REPLIES

    def send(self, reply: Reply) -> None:
        self._outbox.put(encode(reply))

    def serve(self, on_order: Callable[[Order], None]) -> None:
        """Returns when the client has gone."""
        self.send(Hello(os.getpid()))
        threading.Thread(target=self._write, daemon=True).start()
        try:
            for order in self._channel.orders():
                on_order(order)
                self._hold_back()
        finally:
            self._outbox.put(b"")

    def _write(self) -> None:
        while line := self._outbox.get():
            self._channel.send(line)
        self._channel.close()

    def _hold_back(self) -> None:
        self._arrivals.append(now := time.monotonic())
        if len(self._arrivals) == MOST_ORDERS_A_SECOND and now - self._arrivals[0] < 1:
            time.sleep(1 / MOST_ORDERS_A_SECOND)
        while not self.is_reading:
            time.sleep(_STALLED_POLL_SECONDS)
