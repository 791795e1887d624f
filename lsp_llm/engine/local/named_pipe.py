"""A client's end of the daemon's named pipe, on Windows."""

import asyncio
import sys

from lsp_llm.engine.local.codec import MAX_MESSAGE_BYTES

assert sys.platform == "win32"


async def open_pipe(address: str) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    loop = asyncio.get_running_loop()
    assert isinstance(loop, asyncio.ProactorEventLoop)
    reader = asyncio.StreamReader(MAX_MESSAGE_BYTES)
    transport, protocol = await loop.create_pipe_connection(
        lambda: asyncio.StreamReaderProtocol(reader), address
    )
    return reader, asyncio.StreamWriter(transport, protocol, reader, loop)
