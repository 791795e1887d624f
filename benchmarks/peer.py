"""The peer: llama-server, built natively from the same llama.cpp that lsp-llm runs on.

`python -m benchmarks.peer` builds it ahead of a benchmark.
"""

import http.client
import json
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Generator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, ClassVar

from filelock import FileLock

from harness import CACHE
from harness.llama_source import source_dir
from lsp_llm.models.measurement import machine_speed

HOST = "127.0.0.1"
WAITING = {"GOMP_SPINCOUNT": "10000"}
"""As in lsp-llm. It costs nothing on idle cores, and the default is ruinous on a busy one."""
CMAKE_OPTIONS = (
    "-DCMAKE_BUILD_TYPE=Release",
    "-DBUILD_SHARED_LIBS=OFF",
    "-DLLAMA_BUILD_TESTS=OFF",
    "-DLLAMA_BUILD_EXAMPLES=OFF",
    "-DLLAMA_OPENSSL=OFF",
    "-DLLAMA_BUILD_UI=OFF",
    "-DLLAMA_USE_PREBUILT_UI=OFF",
)


def binary() -> Path:
    """The llama-server program, compiled on first use."""
    source = source_dir()
    build = source.with_name(f"{source.name}-build")
    program = build / "bin" / "llama-server"
    with FileLock(CACHE / "llama-server.lock"):
        if not program.exists():
            print("Compiling llama-server, once: about 7 minutes on two cores.", file=sys.stderr)
            for arguments in (
                ["-S", source / "vendor" / "llama.cpp", "-B", build, *CMAKE_OPTIONS],
                ["--build", build, "--target", "llama-server", "-j", str(os.cpu_count())],
            ):
                subprocess.run(["cmake", *map(str, arguments)], stdout=sys.stderr, check=True)
    return program


class Peer:
    """A running llama-server on a loopback port."""

    GREEDY: ClassVar = {"temperature": 0, "samplers": ["top_k"], "top_k": 1}

    def __init__(self, model: Path, *options: str, threads: int = 2, n_ctx: int = 4096) -> None:
        self.port = _free_port()
        command = [binary(), "--model", model, "--host", HOST, "--port", self.port]
        command += ["--threads", threads, "--ctx-size", n_ctx]
        # What we found best for a CPU is the peer's too.
        if machine_speed().flash_attention:
            command += ["--flash-attn", "on"]
        else:
            # 64 is slower with a real model, and its default of 512 with a thin one.
            command += ["--flash-attn", "off", "--ubatch-size", 128]
        # One user: a single slot has the whole context, and idle prompts are parked in memory.
        command += ["--parallel", 1, *options]
        self._log = CACHE / "llama-server.log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                list(map(str, command)), stdout=log, stderr=log, env=os.environ | WAITING
            )
        try:
            self._wait_until_loaded()
        except BaseException:
            self.close()
            raise

    def complete(self, **request: Any) -> dict[str, Any]:
        return self._ask("/completion", request)

    def infill(self, prefix: str, suffix: str, **request: Any) -> dict[str, Any]:
        return self._ask("/infill", {"input_prefix": prefix, "input_suffix": suffix, **request})

    def fim_tokens(self) -> dict[str, str]:
        """The tokens that /infill uses, as PRE, SUF and MID. Empty if the model has none."""
        try:
            prompt = self.infill("@", "@", n_predict=1)["prompt"]
        except NotImplementedError:
            return {}
        token = r"(?P<{}><[^<>]+>)"
        found = re.search(" *@ *".join(map(token.format, ("PRE", "SUF", "MID"))), prompt)
        if not found:
            raise RuntimeError(f"/infill made a prompt of an unknown shape: {prompt!r}")
        return found.groupdict()

    def stream(self, **request: Any) -> Generator[dict[str, Any]]:
        """The events of a streamed completion. Closing the iterator cancels the request."""
        with (
            closing(self._connect()) as connection,
            _post(connection, "/completion", {**request, "stream": True}) as response,
        ):
            for line in response:
                if line.startswith(b"data: "):
                    yield json.loads(line.removeprefix(b"data: "))

    def close(self) -> None:
        self.process.kill()
        self.process.wait()

    def _ask(self, route: str, request: dict[str, Any]) -> dict[str, Any]:
        with closing(self._connect()) as connection:
            answer: dict[str, Any] = json.load(_post(connection, route, request))
            return answer

    def _connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection(HOST, self.port, timeout=600)

    def _wait_until_loaded(self) -> None:
        while self.process.poll() is None:
            with suppress(ConnectionError), closing(self._connect()) as connection:
                connection.request("GET", "/health")
                if connection.getresponse().status == 200:
                    return
            time.sleep(0.05)
        raise RuntimeError(f"llama-server did not start; see {self._log}")


def _post(
    connection: http.client.HTTPConnection, route: str, request: dict[str, Any]
) -> http.client.HTTPResponse:
    body = json.dumps(request).encode()
    connection.request("POST", route, body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    if response.status == http.client.NOT_IMPLEMENTED:
        raise NotImplementedError(response.read().decode())
    if response.status != 200:
        raise RuntimeError(f"llama-server answered {response.status}: {response.read()!r}")
    return response


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


if __name__ == "__main__":
    print(binary())
