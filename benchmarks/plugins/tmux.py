"""Times keys in a terminal, to about a third of a millisecond.

Starting tmux for each key and each look, as the tests do, takes longer than an editor's echo. So
this stays connected in tmux's control mode, and looks whenever the editor has written something.
"""

import re
import shlex
import subprocess
import threading
import time
from collections.abc import Sequence
from queue import SimpleQueue

from harness.editors.terminal import PATIENCE, SCREEN, Terminal


class Stopwatch:
    def __init__(self, terminal: Terminal) -> None:
        self._tmux = terminal.start_tmux("-C", "attach", stdin=subprocess.PIPE, errors="replace")
        self._replies, self._written = SimpleQueue[str](), threading.Event()
        threading.Thread(target=self._read, daemon=True).start()
        self._replies.get(timeout=PATIENCE)

    def close(self) -> None:
        self._tmux.stdin.close()
        self._tmux.wait()

    def seconds_until(self, keys: str, pattern: str, look: Sequence[str] = SCREEN) -> float:
        """From tmux's `keys` until its command `look` prints the pattern."""
        command = shlex.join(look)
        self._written.clear()
        if re.search(pattern, shown := self._run(command)):
            raise RuntimeError(f"{pattern} is there before its key:\n{shown}")
        began = time.monotonic()
        self._run(f"send-keys {keys}")
        while not re.search(pattern, shown):
            if not self._written.wait(began + PATIENCE - time.monotonic()):
                raise TimeoutError(f"Gave up waiting for {pattern} at:\n{shown}")
            self._written.clear()
            shown = self._run(command)
        return time.monotonic() - began

    def _run(self, command: str) -> str:
        print(command, file=self._tmux.stdin, flush=True)
        return self._replies.get(timeout=PATIENCE)

    def _read(self) -> None:
        """Always at work, because tmux holds the editor up while its output is unread."""
        reply = []
        for line in self._tmux.stdout:
            if line.startswith("%output"):
                self._written.set()
            elif line.startswith("%begin"):
                reply = []
            elif line.startswith(("%end", "%error")):
                self._replies.put("".join(reply))
            else:
                reply.append(line)
