"""Changes that we make to the user's documents, never at the cost of what the user typed."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from lsp_llm.server.core import Server
from lsp_llm.server.document import Document, Tracked

SECONDS_TO_REPORT = 30
"""eglot reports changes only when the user pauses."""
SECONDS_TO_SETTLE = 1.0
_POLL_SECONDS = 0.01


async def replace(
    server: Server, document: Document, span: Tracked, text: str, guard: Tracked | None = None
) -> bool:
    """One edit. False if the editor refuses, or if `span` or `guard` has been changed."""
    text = with_line_ends(text, document.snapshot.text)
    uri = document.snapshot.uri
    while server.documents.get(uri) is document and not (span.touched or (guard and guard.touched)):
        version = document.snapshot.version
        if await _try(server, document, span, text):
            return True
        if document.snapshot.version == version:
            break
    return False


async def _try(server: Server, document: Document, span: Tracked, text: str) -> bool:
    """An editor's reply proves nothing: Neovim says "applied" of an edit that it dropped."""
    before = document.snapshot
    if before.text[span.start : span.end] == text:
        return True

    inserts = span.start == span.end

    def changed() -> bool:
        return document.snapshot is not before or before.uri not in server.documents

    def arrived() -> bool:
        now = document.snapshot.text
        # The old text may start with the new.
        return now != before.text and now.startswith(text, span.start) and (inserts or span.touched)

    if not await send_edit(server, document, span.start, span.end, text, before.version):
        await wait_until(changed, SECONDS_TO_SETTLE)
        return False
    await wait_until(changed, SECONDS_TO_REPORT)
    return await wait_until(arrived, SECONDS_TO_SETTLE)


async def send_edit(
    server: Server, document: Document, start: int, end: int, text: str, version: int | None
) -> bool:
    """Whether the editor says that it applied the edit."""
    edit = lsp.TextEdit(lsp.Range(document.position(start), document.position(end)), text)
    name = lsp.OptionalVersionedTextDocumentIdentifier(document.snapshot.uri, version)
    change = lsp.WorkspaceEdit(document_changes=[lsp.TextDocumentEdit(name, [edit])])
    with suppress(JsonRpcException, TimeoutError):
        async with asyncio.timeout(SECONDS_TO_REPORT):
            reply: object = await server.workspace_apply_edit_async(
                lsp.ApplyWorkspaceEditParams(change, label="lsp-llm")
            )
        return isinstance(reply, dict) and reply.get("applied") is True
    return False


def with_line_ends(text: str, document_text: str) -> str:
    """`text` has `\\n`, and gets the document's line end."""
    line_end = re.search(r"\r\n|\r|\n", document_text)
    return text.replace("\n", line_end[0]) if line_end else text


async def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(_POLL_SECONDS)
    return condition()
