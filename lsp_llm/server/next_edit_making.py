"""Makes a next edit in an editor without our plugin, and takes the user to it."""

import asyncio
from contextlib import suppress

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from lsp_llm.server import edits
from lsp_llm.server.document import Document
from lsp_llm.server.session import Session
from lsp_llm.suggest.next_edit.next_edit import NextEdit
from lsp_llm.text.snapshot import Snapshot, Span

_SECONDS_TO_OPEN = 2.0


async def make(session: Session, found: NextEdit, current: Document | None) -> None:
    """`current` is the document that the user is in. Text that has changed is left alone."""
    snapshot, edit = found.snapshot, found.edit
    document = session.find_open(snapshot.uri)
    if found.is_jump or not document or document is not current:
        await _show(session, snapshot, edit.span)
    if found.is_jump:
        return
    document = await session.relay.document(snapshot.uri)
    version = document.snapshot.version if session.is_open(document) else None
    if document.snapshot.text != snapshot.text or not await edits.send_edit(
        session, document, edit.span, edit.new, version
    ):
        session.connection.warn(
            "Not applied: the text has changed, or the editor refused the edit."
        )
    elif selection := selection_of(found):
        await _show(session, *selection)


def selection_of(found: NextEdit) -> tuple[Snapshot, Span] | None:
    """The text once the edit is made, and the placeholder in it."""
    if not found.placeholder:
        return None
    after = Snapshot(found.snapshot.uri, found.change.files[0].result)
    return after, Span(*(found.edit.start + at for at in found.placeholder))


async def _show(session: Session, snapshot: Snapshot, span: Span) -> None:
    """Returns once the editor has opened the file."""
    place = Document(snapshot, session.editor.encoding).range(span)
    params = lsp.ShowDocumentParams(snapshot.uri, take_focus=True, selection=place)
    with suppress(JsonRpcException, TimeoutError):
        async with asyncio.timeout(_SECONDS_TO_OPEN):
            await session.connection.window_show_document_async(params)
            await edits.wait_until(lambda: bool(session.find_open(snapshot.uri)), _SECONDS_TO_OPEN)
