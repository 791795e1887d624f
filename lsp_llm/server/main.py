"""The server process: it lives as long as its editor, and no longer."""

import asyncio
import contextlib
import gc
import json
import linecache
import logging
import os
import re
import signal
import sys
import threading
from pathlib import Path
from typing import BinaryIO, NoReturn

from pygls.exceptions import JsonRpcInvalidRequest

from lsp_llm import __version__
from lsp_llm.config.helix import undo_repositorys_launch
from lsp_llm.config.layers import is_clearly_a_path, leave_working_directory
from lsp_llm.config.sources import Layer
from lsp_llm.heap import use_one_arena
from lsp_llm.logs import log_bug, log_to_file
from lsp_llm.server.configuration import Configuration
from lsp_llm.server.features import FEATURES
from lsp_llm.server.rpc.connection import Connection
from lsp_llm.server.rpc.dispatcher import dispatch
from lsp_llm.server.rpc.transport import (
    MAX_MESSAGE_BYTES,
    Outbox,
    Skipped,
    claim_stdio,
    read_messages,
)
from lsp_llm.server.session import Session

_SECONDS_TO_CLOSE = 2
_ID_OR_URI = re.compile(rb'"(id|uri)"\s*:\s*(\d{1,18}|"[^"\\]*")')

log = logging.getLogger(__name__)


def serve_stdio(config: Path | None, model: str | None) -> NoReturn:
    use_one_arena()
    incoming, outgoing = claim_stdio()
    launch = undo_repositorys_launch(sys.argv[1:])
    log_to_file()
    logging.getLogger("pygls").setLevel(logging.CRITICAL)  # It logs whole messages.
    log.info("lsp-llm %s is serving.", __version__)
    folder = Path.cwd() if model and is_clearly_a_path(model) else None
    flags = Layer("--model", {"completion": {"model": model}}, folder)
    configuration = Configuration(config and config.absolute(), flags, launch)
    leave_working_directory()
    linecache.clearcache()  # attrs keeps the source that it wrote for each of LSP's types.
    gc.freeze()  # Or a key now and then waits for a walk over all that was imported.
    asyncio.run(_serve(configuration, incoming, outgoing))


async def _serve(configuration: Configuration, incoming: BinaryIO, outgoing: BinaryIO) -> NoReturn:
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    outbox = Outbox(outgoing, on_lost=lambda: loop.call_soon_threadsafe(ended.set))
    session = Session(Connection(outbox), configuration, FEATURES, ended)
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        with contextlib.suppress(AttributeError, NotImplementedError):  # Windows
            loop.add_signal_handler(getattr(signal, name), ended.set)

    def read_all() -> None:
        with contextlib.suppress(OSError):
            for message in read_messages(incoming):
                # Waiting lets a handler start before the next message changes its document.
                asyncio.run_coroutine_threadsafe(_receive(session, message), loop).result()
        loop.call_soon_threadsafe(ended.set)

    threading.Thread(target=read_all, name="lsp-reader", daemon=True).start()
    await ended.wait()
    try:
        await asyncio.wait_for(session.close(), _SECONDS_TO_CLOSE)
    except Exception as error:
        log_bug(error)
    outbox.close()
    # A normal exit would wait for threads that are blocked on a pipe or a download.
    os._exit(0 if session.connection.protocol.shut_down else 1)


async def _receive(session: Session, message: bytes | Skipped) -> None:
    try:
        if isinstance(message, Skipped):
            _refuse_skipped(session, message)
        else:
            dispatch(session.connection, message)
    except Exception as error:
        session.connection.report_server_error(error)


def _refuse_skipped(session: Session, message: Skipped) -> None:
    found = {
        name: json.loads(value.decode(errors="replace"), strict=False)
        for name, value in _ID_OR_URI.findall(message.ends)
    }
    reason = f"A message from the editor is over the limit of {MAX_MESSAGE_BYTES >> 20} MiB."
    remedy, for_document = "Send less.", "Open its document again once it is shorter."
    if message.charset:
        reason = f"A message from the editor is in {message.charset}."
        remedy = for_document = "LSP allows only UTF-8."
    protocol = session.connection.protocol
    if b"id" in found or not protocol.is_initialized:
        protocol.refuse(found.get(b"id"), JsonRpcInvalidRequest(f"{reason} {remedy}"))
        return
    # Having missed a change, we no longer know the document's text.
    session.close_document(uri := found.get(b"uri", ""))
    if not message.charset:
        session.too_large.add(uri)
    session.connection.show_error_once(f"{reason} {for_document}")
