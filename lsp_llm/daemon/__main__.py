"""Runs the daemon: for all who come to the address in the argument, or else for its parent."""

import os
import sys
import threading
import time
from collections.abc import Callable
from functools import partial

from lsp_llm.daemon.client import Client
from lsp_llm.daemon.dispatch import Dispatch
from lsp_llm.daemon.scheduler import Scheduler
from lsp_llm.engine.local.channel import Channel, give_way_to_the_editor, take_over_stdio
from lsp_llm.engine.local.wire import Log
from lsp_llm.logs import forward_logs

if sys.platform == "win32":
    from lsp_llm.daemon.named_pipe import Listener
else:
    from lsp_llm.daemon.unix_socket import Listener

LINGER_SECONDS = 4.0
"""It waits so long for another client, and is gone a moment later."""
_ACCEPT_RETRY_SECONDS = 0.1


class Daemon:
    """Serves clients until the last has left."""

    def __init__(self, address: str | None) -> None:
        self._clients: set[Client] = set()
        self._attendance = threading.Condition()
        self._dispatch = Dispatch(address, lambda: len(self._clients))
        self._scheduler = Scheduler(self._dispatch.start)
        forward_logs(self._log)
        if address:
            listener = Listener(address)
            _in_background(self._admit, listener)
            _in_background(self._end_when_deserted, listener)
        else:
            _in_background(self._serve_parent, take_over_stdio())

    def run(self) -> None:
        while True:
            self._scheduler.run_once()

    def _admit(self, listener: Listener) -> None:
        while True:
            try:
                _in_background(self._serve, listener.accept())
            except OSError:  # The client has left already, or we are out of descriptors.
                time.sleep(_ACCEPT_RETRY_SECONDS)

    def _serve(self, channel: Channel) -> None:
        client = Client(channel)
        self._attend(self._clients.add, client)
        try:
            client.serve(partial(self._scheduler.receive, client))
        finally:
            self._attend(self._clients.remove, client)
            self._scheduler.dismiss(client, then=partial(self._dispatch.forget, client))

    def _serve_parent(self, channel: Channel) -> None:
        self._serve(channel)
        os._exit(0)

    def _attend(self, change: Callable[[Client], None], client: Client) -> None:
        with self._attendance:
            change(client)
            self._attendance.notify()

    def _end_when_deserted(self, listener: Listener) -> None:
        """Ends with the lock held, so that a client who comes just then is never greeted."""
        with self._attendance:
            while self._clients or self._attendance.wait(LINGER_SECONDS) or self._clients:
                self._attendance.wait_for(lambda: not self._clients)
            listener.withdraw()
            os._exit(0)

    def _log(self, level: int, message: str) -> None:
        if client := self._scheduler.served:
            client.send(Log(level, message))


def _in_background(work: Callable[..., None], argument: object) -> None:
    threading.Thread(target=work, args=[argument], daemon=True).start()


def main() -> None:
    give_way_to_the_editor()
    Daemon(next(iter(sys.argv[1:]), None)).run()


if __name__ == "__main__":
    main()
