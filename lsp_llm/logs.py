"""Where logs go: stderr for a command, a rotated file for a server. They hold no user text."""

import contextlib
import logging
import os
import traceback
from collections.abc import Callable
from logging.handlers import RotatingFileHandler
from pathlib import Path

from lsp_llm.config import paths

MAX_LOG_BYTES = 1 << 20
KEPT_LOGS = 20

_log = logging.getLogger("lsp_llm")


def log_to_stderr() -> None:
    _install(logging.StreamHandler(), "%(message)s")


def log_file() -> Path:
    """The file that this process logs to.

    Each server has its own file, because processes cannot safely rotate a shared one.
    """
    return paths.state_dir() / f"server-{os.getpid()}.log"


def log_to_file() -> None:
    path = log_file()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(path, maxBytes=MAX_LOG_BYTES, backupCount=1, encoding="utf-8")
    except OSError as error:
        _log.warning("Cannot write %s (%s); only warnings are logged.", path, error.strerror)
        _log.setLevel(logging.WARNING)
        return
    _install(handler, "%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.raiseExceptions = False  # A full disk must not fill the editor's copy of stderr.
    _remove_old_logs(path.parent)


def forward_logs(send: Callable[[int, str], None]) -> None:
    """Hands each record's level and text to another process, which keeps the file."""

    class Forwarder(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            send(record.levelno, self.format(record))

    _install(Forwarder(), "%(message)s")


def log_bug(error: BaseException) -> None:
    """Logs where an error was raised, but not its message, which may quote a document."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    _log.error("Unexpected %s\n%s", type(error).__name__, frames)


def _install(handler: logging.Handler, layout: str) -> None:
    handler.setFormatter(logging.Formatter(layout))
    _log.handlers = [handler]
    _log.setLevel(logging.INFO)
    _log.propagate = False


def _remove_old_logs(folder: Path) -> None:
    import psutil

    with contextlib.suppress(OSError):  # Another server may be doing the same.
        logs = sorted(folder.glob("server-*.log*"), key=lambda path: path.stat().st_mtime)
        for path in logs[:-KEPT_LOGS]:
            pid = path.name.removeprefix("server-").partition(".")[0]
            if pid.isdecimal() and not psutil.pid_exists(int(pid)):
                path.unlink()
