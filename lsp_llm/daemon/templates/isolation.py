"""Our end of the process that renders templates."""

import json
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict

from lsp_llm.engine.protocol import Message
from lsp_llm.errors import ModelError

MAX_SECONDS = 5.0


class Renderer:
    """Renders chat templates in a process of their own.

    It starts on first use, and again after a template has killed it.
    """

    def __init__(self, seconds: float = MAX_SECONDS) -> None:
        self._seconds = seconds
        self._process: subprocess.Popen[bytes] | None = None
        self._thread = ThreadPoolExecutor(max_workers=1)

    def submit(self, source: str, messages: Sequence[Message], bos: str, eos: str) -> Future[str]:
        turns = list(map(asdict, messages))
        request = json.dumps({"source": source, "messages": turns, "bos": bos, "eos": eos})
        return self._thread.submit(self._render, request.encode() + b"\n")

    def close(self) -> None:
        """The process also ends by itself when ours does."""
        if process := self._process:
            self._process = None
            process.kill()
            process.communicate()

    def _render(self, request: bytes) -> str:
        reply = self._exchange(request)
        if "failure" in reply:
            raise ModelError(
                f"The chat template failed: {reply['failure'].rstrip('.')}. "
                'Set chat_template for this model, for example to "chatml".'
            )
        return reply["text"]

    def _exchange(self, request: bytes) -> dict[str, str]:
        if self._process is None or self._process.poll() is not None:
            self.close()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.renderer", str(self._seconds)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
        stdin, stdout = self._process.stdin, self._process.stdout
        assert stdin and stdout
        with suppress(OSError, ValueError):
            stdin.write(request)
            stdin.flush()
            return dict(json.loads(stdout.readline()))
        self.close()
        return {"failure": f"it did not finish in {self._seconds:g} s"}
