"""A program in a terminal of its own, which a test types into and looks at."""

import re
import subprocess
import tempfile
import time
from pathlib import Path

from harness.editors.styles import styled_rows

INSTALLED = Path(__file__).parents[2] / ".cache/editors"
PATIENCE = 120
SCREEN = ("capture-pane", "-p")
CURSOR = ("display-message", "-p", "#{cursor_x},#{cursor_y}")


def program(package, name):
    path = INSTALLED / package / "bin" / name
    assert path.exists(), f"{path} is missing. Run tests/editors/install.sh."
    return path


class Terminal:
    def __init__(self, command, folder, environment, columns=160, rows=50):
        # pytest's folders can be too deep for a socket's name.
        self._socket_folder = tempfile.TemporaryDirectory()
        self._environment = environment
        size = ["-x", str(columns), "-y", str(rows)]
        self._tmux("new-session", "-d", *size, "-c", folder, "env", *command)

    def close(self):
        self._tmux("kill-server", check=False)
        self._socket_folder.cleanup()

    def type(self, text):
        self._tmux("send-keys", "-l", "--", text)

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def screen(self):
        return self._tmux(*SCREEN)

    def runs(self):
        """The screen's rows, each as runs of text in one style."""
        return styled_rows(self._tmux(*SCREEN, "-e", "-N"))

    def cursor(self):
        return self._tmux(*CURSOR)

    def see(self, pattern, meanwhile=None):
        return self.until(lambda: re.search(pattern, self.screen()), meanwhile)

    def until(self, condition, meanwhile=None):
        """Waits for a true value. Without one it calls `meanwhile`, less and less often."""
        pause = 2
        deadline, next_try = time.monotonic() + PATIENCE, time.monotonic() + pause
        while not (value := condition()):
            screen = self.screen()
            assert "lsp-llm: Unexpected" not in screen, screen
            assert time.monotonic() < deadline, f"Gave up waiting at this screen:\n{screen}"
            if meanwhile and time.monotonic() > next_try:
                meanwhile()
                pause *= 1.5
                next_try = time.monotonic() + pause
            time.sleep(0.1)
        return value

    def start_tmux(self, *arguments, **options):
        """Starts a client of this terminal's tmux, and gives its process."""
        socket = Path(self._socket_folder.name) / "tmux"
        command = [program("tmux", "tmux"), "-u", "-f", "/dev/null", "-S", socket, *arguments]
        return subprocess.Popen(
            command, env=self._environment, stdout=subprocess.PIPE, encoding="utf-8", **options
        )

    def _tmux(self, *arguments, check=True):
        with self.start_tmux(*arguments) as tmux:
            printed = tmux.stdout.read()
        assert not (check and tmux.returncode), f"tmux failed at {arguments}."
        return printed
