"""Reports changes in a set of folders, through the operating system's notifications."""

import logging
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

logger = logging.getLogger(__name__)

# watchfiles holds the GIL while it sets up a batch of watches.
_BATCH = 500
_STEP_MS = 200


class Watch:
    """Watches each folder on its own: a recursive watch would enter `node_modules`."""

    def __init__(self, folders: Sequence[Path], report: Callable[[set[Path]], None]) -> None:
        """Returns once the watches are in place."""
        self._report = report
        self._stopped = threading.Event()
        for start in range(0, len(folders), _BATCH):
            signal = _Signal(self._stopped)
            # Not a daemon: native code that wakes up in a finalized interpreter aborts it.
            threading.Thread(
                target=self._run,
                args=(folders[start : start + _BATCH], signal),
                name="workspace-watch",
                daemon=False,
            ).start()
            signal.asked.wait()

    def stop(self) -> None:
        self._stopped.set()

    def _run(self, folders: Sequence[Path], signal: "_Signal") -> None:
        try:
            from watchfiles import watch

            for changes in watch(
                *folders,
                watch_filter=None,
                recursive=False,
                step=_STEP_MS,
                rust_timeout=0,
                stop_event=signal,
                force_polling=False,
                ignore_permission_denied=True,
            ):
                self._report({Path(path) for _, path in changes})
        except (OSError, RuntimeError, UnicodeError) as error:
            if vanished := {folder for folder in folders if not folder.exists()}:
                self._report(vanished)
            else:
                logger.warning("Some folders are not watched for changes: %s", type(error).__name__)
        finally:
            signal.asked.set()


class _Signal:
    """Tells watchfiles when to stop. Its first question shows that the watches are in place."""

    def __init__(self, stopped: threading.Event) -> None:
        self._stopped = stopped
        self.asked = threading.Event()

    def is_set(self) -> bool:
        self.asked.set()
        return self._stopped.is_set() or not threading.main_thread().is_alive()
