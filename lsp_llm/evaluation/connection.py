"""An editor's end of the connection to a server that runs as our child."""

import itertools
import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from lsp_llm.errors import UserError

EXIT_SECONDS = 10

Json = dict[str, Any]


class ServerProcess:
    """Starts a server whose data and logs go to `home`, by default a temporary folder.

    `handlers` has a function for each method of the server's that matters to us. What one returns
    is the answer, if the server wants one. They run on the thread that reads.
    """

    def __init__(
        self, command: Sequence[str], *, user_settings: bool, home: Path | None = None
    ) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="lsp-llm-", ignore_cleanup_errors=True)
        self.home = home or Path(self._folder.name)
        kinds = ("DATA", "STATE") if user_settings else ("DATA", "STATE", "CONFIG")
        folders = {f"XDG_{kind}_HOME": str(self.home / kind.lower()) for kind in kinds}
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | folders
        )
        assert self.process.stdin and self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout
        self.handlers: dict[str, Callable[[Any], object]] = {}
        self._ids = itertools.count()
        self._pending: dict[int, Future[Any]] = {}
        self._ended = False
        self._writing = threading.Lock()
        self._reader = threading.Thread(target=self._read_all, daemon=True)
        self._reader.start()

    def notify(self, method: str, params: Json) -> None:
        self._write({"method": method, "params": params})

    def send(self, method: str, params: Json) -> Future[Any]:
        """Sends a request. An error from the server, or its death, becomes a `UserError`."""
        number, reply = next(self._ids), Future[Any]()
        self._pending[number] = reply
        self._write({"id": number, "method": method, "params": params})
        if self._ended:
            self._fail_pending()
        return reply

    def hang_up(self) -> None:
        """Ends the server, and leaves `home` to be read."""
        with self._writing, suppress(OSError):
            self._input.close()
        try:
            self.process.wait(EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._reader.join()
        self._output.close()

    def close(self) -> None:
        with self._folder:
            self.hang_up()

    def _write(self, message: Json) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        # The reader notices a server that is gone, and fails the requests.
        with self._writing, suppress(OSError, ValueError):
            self._input.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
            self._input.flush()

    def _read_all(self) -> None:
        length = 0
        try:
            for header in self._output:
                name, _, value = header.partition(b":")
                if name == b"Content-Length":
                    length = int(value)
                elif not header.strip() and len(body := self._output.read(length)) == length:
                    self._dispatch(json.loads(body))
        finally:
            self._ended = True
            self._fail_pending()

    def _dispatch(self, message: Json) -> None:
        if "method" in message:
            handler = self.handlers.get(message["method"])
            result = handler(message.get("params")) if handler else None
            if "id" in message:
                self._write({"id": message["id"], "result": result})
        elif "error" in message:
            self._pending.pop(message["id"]).set_exception(UserError(message["error"]["message"]))
        else:
            self._pending.pop(message["id"]).set_result(message["result"])

    def _fail_pending(self) -> None:
        for number in list(self._pending):
            if reply := self._pending.pop(number, None):
                reply.set_exception(UserError("The server stopped. Run `lsp-llm doctor`."))
