"""A child process's end of the pipe to its parent."""

import logging
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable

import psutil

from lsp_llm.engine.local.wire import HEADER, Log, Order, Reply, frame

NICENESS = 5


class Pipe(logging.Handler):
    """Takes over stdin and stdout, forwards the log, and ends the process with its parent."""

    def __init__(self, on_order: Callable[[Order], None]) -> None:
        super().__init__()
        self._on_order = on_order
        self._out = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # Native code prints where it likes.
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
        _give_way_to_the_editor()
        logging.getLogger("lsp_llm").addHandler(self)
        logging.getLogger("lsp_llm").setLevel(logging.INFO)
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, reply: Reply) -> None:
        try:
            self._out.write(frame(reply))
            self._out.flush()
        except OSError:
            os._exit(0)

    def emit(self, record: logging.LogRecord) -> None:
        self.send(Log(record.levelno, self.format(record)))

    def _listen(self) -> None:
        orders = os.fdopen(os.dup(0), "rb")
        try:
            while header := orders.read(HEADER.size):
                self._on_order(pickle.loads(orders.read(*HEADER.unpack(header))))
        finally:
            os._exit(0)


def _give_way_to_the_editor() -> None:
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(NICENESS)
