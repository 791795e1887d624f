"""The server process: it lives as long as its editor, and no longer."""

import asyncio
import contextlib
import json
import logging
import os
import re
import signal
import threading
from pathlib import Path
from typing import BinaryIO, NoReturn

from pygls.exceptions import JsonRpcInvalidRequest

from lsp_llm import __version__
from lsp_llm.config.layers import is_clearly_a_path, leave_working_directory
from lsp_llm.config.sources import Layer
from lsp_llm.logs import log_bug, log_to_file
from lsp_llm.server.configuration import Configuration
from lsp_llm.server.core import Server
from lsp_llm.server.features import (
    actions,
    chat,
    completion,
    generate,
    learning,
    lsp_ai,
    session,
    status,
    sync,
)
from lsp_llm.server.transport import (
    MAX_MESSAGE_BYTES,
    Outbox,
    Oversized,
    claim_stdio,
    read_messages,
)

FEATURES = (session, sync, completion, generate, status, chat, actions, learning, lsp_ai)

_SECONDS_TO_CLOSE = 2
_ID_OR_URI = re.compile(rb'"(id|uri)"\s*:\s*(\d{1,18}|"[^"\\]*")')

log = logging.getLogger(__name__)


def serve_stdio(config: Path | None, model: str | None) -> NoReturn:
    incoming, outgoing = claim_stdio()
    log_to_file()
    logging.getLogger("pygls").setLevel(logging.CRITICAL)  # It logs whole messages.
    log.info("lsp-llm %s is serving.", __version__)
    folder = Path.cwd() if model and is_clearly_a_path(model) else None
    flags = Layer("--model", {"completion": {"model": model}}, folder)
    configuration = Configuration(config and config.absolute(), flags)
    leave_working_directory()
    asyncio.run(_serve(configuration, incoming, outgoing))


async def _serve(configuration: Configuration, incoming: BinaryIO, outgoing: BinaryIO) -> NoReturn:
    loop = asyncio.get_running_loop()
    server = Server(configuration)
    stop = server.stopping
    for feature in FEATURES:
        feature.register(server)

    outbox = Outbox(outgoing, on_lost=lambda: loop.call_soon_threadsafe(stop.set))
    server.protocol.set_writer(outbox)
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        with contextlib.suppress(AttributeError, NotImplementedError):  # Windows
            loop.add_signal_handler(getattr(signal, name), stop.set)

    def read_all() -> None:
        with contextlib.suppress(OSError):
            for message in read_messages(incoming):
                # Waiting lets a handler start before the next message changes its document.
                asyncio.run_coroutine_threadsafe(_receive(server, message), loop).result()
        loop.call_soon_threadsafe(stop.set)

    threading.Thread(target=read_all, name="lsp-reader", daemon=True).start()
    await stop.wait()
    try:
        await asyncio.wait_for(server.close(), _SECONDS_TO_CLOSE)
    except Exception as error:
        log_bug(error)
    outbox.close()
    # A normal exit would wait for threads that are blocked on a pipe or a download.
    os._exit(0 if server.protocol.shut_down else 1)


async def _receive(server: Server, message: bytes | Oversized) -> None:
    try:
        if isinstance(message, Oversized):
            _refuse_oversized(server, message)
        else:
            server.protocol.receive(message)
    except Exception as error:
        server.report_server_error(error)


def _refuse_oversized(server: Server, message: Oversized) -> None:
    found = {
        name: json.loads(value.decode(errors="replace"), strict=False)
        for name, value in _ID_OR_URI.findall(message.ends)
    }
    reason = f"A message from the editor is over the limit of {MAX_MESSAGE_BYTES >> 20} MiB."
    if b"id" in found:
        server.protocol.refuse(found[b"id"], JsonRpcInvalidRequest(f"{reason} Send less."))
        return
    # Having missed a change, we no longer know the document's text.
    sync.close_document(server, found.get(b"uri", ""))
    server.show_error_once(f"{reason} Open its document again once it is shorter.")
