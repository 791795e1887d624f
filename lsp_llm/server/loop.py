"""The server process: it lives as long as its editor, and no longer."""

import asyncio
import contextlib
import json
import os
import re
import signal
import threading
from collections.abc import Iterator
from typing import Any, BinaryIO, NoReturn

from pygls.exceptions import JsonRpcInvalidRequest

from lsp_llm.logs import log_bug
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
)

FEATURES = (session, sync, completion, generate, status, chat, actions, learning, lsp_ai)

_SECONDS_TO_CLOSE = 2
_ID_OR_URI = re.compile(rb'"(id|uri)"\s*:\s*(\d{1,18}|"[^"\\]*")')


async def serve(
    configuration: Configuration,
    answered: dict[str, Any] | None,
    messages: Iterator[bytes | Oversized],
    outgoing: BinaryIO,
) -> NoReturn:
    """`answered` has the parameters of an `initialize` that needs no reply any more."""
    loop = asyncio.get_running_loop()
    server = Server(configuration)
    stop = server.stopping
    for feature in FEATURES:
        feature.register(server)

    outbox = Outbox(outgoing, on_lost=lambda: loop.call_soon_threadsafe(stop.set))
    server.protocol.set_writer(outbox)
    if answered:
        server.protocol.take_in_handshake(answered)
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        with contextlib.suppress(AttributeError, NotImplementedError):  # Windows
            loop.add_signal_handler(getattr(signal, name), stop.set)

    def read_all() -> None:
        with contextlib.suppress(OSError):
            for message in messages:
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
