"""Changes that we make to the user's documents, never at the cost of what the user typed."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from lsp_llm.server.document import Document
from lsp_llm.server.session import Session
from lsp_llm.text.change import FileChange
from lsp_llm.text.edit import Edit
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

    if not await send(session, document, change.edits):
        await wait_until(changed, SECONDS_TO_SETTLE)
        return None
    await wait_until(changed, SECONDS_TO_REPORT)
    await wait_until(lambda: written() is not None, SECONDS_TO_SETTLE)
    return written()


async def send(session: Session, document: Document, edits: Iterable[Edit]) -> bool:
    """Asks the editor to make the edits, and returns whether it says that it did."""
    if not session.editor.applies_edits:
        return False
    params = lsp.ApplyWorkspaceEditParams(workspace_edit(session, document, edits), label="lsp-llm")
    with suppress(JsonRpcException, TimeoutError):
        async with asyncio.timeout(SECONDS_TO_REPORT):
            reply: object = await session.connection.workspace_apply_edit_async(params)
        return isinstance(reply, dict) and reply.get("applied") is True
    return False


def workspace_edit(
    session: Session, document: Document, edits: Iterable[Edit]
) -> lsp.WorkspaceEdit:
    """Edits to the document as it is now, with its version if the editor can check that."""
    snapshot = document.snapshot
    parts = [lsp.TextEdit(document.range(edit.span), edit.new) for edit in edits]
    if not session.editor.versioned_edits:
        return lsp.WorkspaceEdit(changes={snapshot.uri: parts})
    version = snapshot.version if session.is_open(document) else None
    name = lsp.OptionalVersionedTextDocumentIdentifier(snapshot.uri, version)
    return lsp.WorkspaceEdit(document_changes=[lsp.TextDocumentEdit(name, parts)])


def why_not_made(session: Session, changed: str) -> str:
    """`changed` names what the user may have done to keep an edit from being made."""
    if not session.editor.applies_edits:
        return "this editor takes no edits from a language server"
    return f"{changed}, or the editor refused the edit"


async def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(_POLL_SECONDS)
    return condition()
