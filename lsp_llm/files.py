"""Replacing a file that another process may be reading."""

import contextlib
import sys
import time
from pathlib import Path

_PAUSES_SECONDS = (0.01, 0.05, 0.2, 0.5, 1, 1)


def replace_file(draft: Path, target: Path) -> None:
    """Windows refuses while a reader or a virus scanner has either open, which is seldom long."""
    for pause in _PAUSES_SECONDS if sys.platform == "win32" else ():
        with contextlib.suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(pause)
    draft.replace(target)
