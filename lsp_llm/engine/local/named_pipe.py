"""A client's end of the daemon's named pipe, on Windows."""

import asyncio
import sys

from lsp_llm.engine.local import windows_security
from lsp_llm.engine.local.codec import MAX_MESSAGE_BYTES

assert sys.platform == "win32"


async def open_pipe(address: str) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """Any user can take a pipe's name, so nothing is sent to one that is not our own."""
    loop = asyncio.get_running_loop()
    assert isinstance(loop, asyncio.ProactorEventLoop)
    reader = asyncio.StreamReader(MAX_MESSAGE_BYTES)
    transport, protocol = await loop.create_pipe_connection(
        lambda: asyncio.StreamReaderProtocol(reader), address
    )
    try:
        owner = windows_security.owner_of(transport.get_extra_info("pipe").handle)
        if owner != windows_security.this_user():
            raise PermissionError(f"{address} belongs to another user")
    except OSError:
        transport.close()
        raise
    return reader, asyncio.StreamWriter(transport, protocol, reader, loop)
