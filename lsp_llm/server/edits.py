"""Changes that we make to the user's documents, never at the cost of what the user typed."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from lsp_llm.server.document import Document
from lsp_llm.server.session import Session
from lsp_llm.text.change import FileChange
from lsp_llm.text.snapshot import Span
from lsp_llm.text.tracked import Tracked

SECONDS_TO_REPORT = 30
"""eglot reports changes only when the user pauses."""
SECONDS_TO_SETTLE = 1.0
_POLL_SECONDS = 0.01


async def replace(
    session: Session, document: Document, place: Tracked, text: str, guard: Tracked | None = None
) -> Span | None:
    """Puts `text` in `place` as one undo step, and returns where it is now.

    None if the editor refuses, or if `place` or `guard` has been changed.
    """
    while session.is_open(document) and not (place.touched or (guard and guard.touched)):
        version = document.snapshot.version
        change = FileChange.replacing(document.snapshot, place.span, text)
        if written := await make(session, document, change, place.span):
            return written
        if document.snapshot.version == version:
            break
    return None


async def make(session: Session, document: Document, change: FileChange, span: Span) -> Span | None:
    """Sends a change to the current version, and returns where its `span` is afterwards.

    It looks for the new text, since Neovim says "applied" of an edit that it dropped.
    """
    before, place = change.base, document.track(span)
    text = change.result[span.start : span.end + len(change.result) - len(before.text)]
    if span.of(before.text) == text:
        return span
    was_there = before.text.startswith(text, span.start)

    def changed() -> bool:
        return document.snapshot is not before or not session.is_open(document)

    def written() -> Span | None:
        now = document.snapshot.text
        # Text that only adds to the start of the old pushes the place along.
        stayed = now.startswith(before.text[: span.start])
        start = span.start if stayed else place.span.start
        is_new = not was_there or span.start == span.end or place.touched
        if now != before.text and is_new and now.startswith(text, start):
            return Span(start, start + len(text))
        return None

    parts = [(edit.span, edit.new) for edit in change.edits]
    if not await _send(session, document, parts, before.version):
        await wait_until(changed, SECONDS_TO_SETTLE)
        return None
    await wait_until(changed, SECONDS_TO_REPORT)
    await wait_until(lambda: written() is not None, SECONDS_TO_SETTLE)
    return written()


async def send_edit(
    session: Session, document: Document, span: Span, text: str, version: int | None
) -> bool:
    """Asks the editor for one edit, and returns whether it says that it applied it."""
    return await _send(session, document, [(span, text)], version)


async def _send(
    session: Session, document: Document, parts: list[tuple[Span, str]], version: int | None
) -> bool:
    edits = [lsp.TextEdit(document.range(span), text) for span, text in parts]
    name = lsp.OptionalVersionedTextDocumentIdentifier(document.snapshot.uri, version)
    change = lsp.WorkspaceEdit(document_changes=[lsp.TextDocumentEdit(name, edits)])
    with suppress(JsonRpcException, TimeoutError):
        async with asyncio.timeout(SECONDS_TO_REPORT):
            reply: object = await session.connection.workspace_apply_edit_async(
                lsp.ApplyWorkspaceEditParams(change, label="lsp-llm")
            )
        return isinstance(reply, dict) and reply.get("applied") is True
    return False


async def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(_POLL_SECONDS)
    return condition()
