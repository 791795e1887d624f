"""Reaching the process that does a job: a child of our own, or the daemon that all share."""

import asyncio
import logging
import os
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import filelock
import psutil

from lsp_llm.engine.local.address import daemon_address, daemon_folder
from lsp_llm.engine.local.codec import MAX_MESSAGE_BYTES, BadMessageError, decode
from lsp_llm.engine.local.wire import Hello
from lsp_llm.errors import ModelError
from lsp_llm.models.hardware import ENGINE_ENVIRONMENT

START_SECONDS = 60
"""For a cold disk and a virus scanner, with other windows waiting."""
HELLO_SECONDS = 10
_POLL_SECONDS = 0.02

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Peer:
    """An open connection, and the process at its other end."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    pid: int
    kill: Callable[[], None]
    exit_status: Callable[[], Awaitable[int | None]]
    """Once it has ended. Only its parent can know."""


@asynccontextmanager
async def own_child(module: str) -> AsyncIterator[Peer]:
    """Runs a module for as long as the connection lasts."""
    try:
        process = await asyncio.create_subprocess_exec(
            *_command(module),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_environment(),
            limit=MAX_MESSAGE_BYTES,
        )
    except OSError as error:
        raise ModelError(f"The engine process could not start: {error.strerror}.") from None
    assert process.stdin and process.stdout
    try:
        yield Peer(process.stdout, process.stdin, process.pid, process.kill, process.wait)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


@asynccontextmanager
async def shared_daemon(module: str) -> AsyncIterator[Peer]:
    """Joins the daemon, which is started if need be. Where that fails, runs a child instead."""
    async with AsyncExitStack() as stack:
        try:
            async with asyncio.timeout(START_SECONDS):
                peer = await _join(module)
            stack.callback(peer.writer.transport.abort)
        except (OSError, BadMessageError) as error:
            log.info("The engine is not shared: %r", error)
            peer = await stack.enter_async_context(own_child(module))
        yield peer


async def _join(module: str) -> Peer:
    address = await asyncio.to_thread(daemon_address, module)
    if peer := await _dial(address):
        return peer
    folder = daemon_folder()
    # Of windows that start at once, the first starts the daemon and the others then find it.
    async with filelock.AsyncFileLock(folder / "start.lock", run_in_executor=False):
        if peer := await _dial(address):
            return peer
        process = _start_detached(module, address, folder)
        while not (peer := await _dial(address, process)):
            if process.returncode is not None:
                raise ChildProcessError(f"the daemon ended with status {process.returncode}")
            await asyncio.sleep(_POLL_SECONDS)
        return peer


async def _dial(address: str, started: subprocess.Popen[bytes] | None = None) -> Peer | None:
    """None if no daemon listens there, or if it is just leaving."""
    with suppress(FileNotFoundError, ConnectionError, psutil.NoSuchProcess), ExitStack() as undo:
        reader, writer = await _open(address)
        undo.callback(writer.transport.abort)
        if not (line := await asyncio.wait_for(reader.readline(), HELLO_SECONDS)):
            return None
        if not isinstance(hello := decode(line), Hello):
            raise BadMessageError
        daemon = psutil.Process(hello.pid)
        undo.pop_all()
        return Peer(reader, writer, daemon.pid, daemon.kill, partial(_exit_status, started))
    return None


async def _open(address: str) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    if sys.platform == "win32":
        from lsp_llm.engine.local.named_pipe import open_pipe

        return await open_pipe(address)
    return await asyncio.open_unix_connection(address, limit=MAX_MESSAGE_BYTES)


async def _exit_status(process: subprocess.Popen[bytes] | None) -> int | None:
    with suppress(subprocess.TimeoutExpired):
        return await asyncio.to_thread(process.wait, 1) if process else None
    return None


def _start_detached(module: str, address: str, folder: Path) -> subprocess.Popen[bytes]:
    """The daemon outlives us, so it holds none of our streams, folders or signals."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    with (folder / "output.log").open("wb") as output:
        process = subprocess.Popen(
            [*_command(module), address],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=folder.anchor,
            env=_environment(),
            start_new_session=True,
            creationflags=flags,
        )
    threading.Thread(target=process.wait, daemon=True).start()
    return process


def _command(module: str) -> list[str]:
    return [sys.executable, "-P", "-m", module]


def _environment() -> dict[str, str]:
    """With `-P`, a PYTHONPATH without relative entries keeps the workspace off sys.path."""
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    absolute = os.pathsep.join(entry for entry in entries if Path(entry).is_absolute())
    return {**ENGINE_ENVIRONMENT, **os.environ, "PYTHONPATH": absolute}
