"""Makes a next edit in an editor without our plugin, and takes the user to it."""

import asyncio
from contextlib import suppress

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
    if found.is_jump:
        if not await _show(session, snapshot, edit.span):
            line = session.editor.document(snapshot).position(edit.start).line + 1
            path = session.workspace.locate(snapshot)[1]
            session.connection.show(f"The error is in {path}, line {line}.")
        return
    if not document or document is not current:
        await _show(session, snapshot, edit.span)
    document = await session.relay.document(snapshot.uri)
    if document.snapshot.text != snapshot.text or not await edits.send(session, document, [edit]):
        reason = edits.why_not_made(session, "the text has changed")
        session.connection.warn(f"Not applied: {reason}.")
    elif selection := selection_of(found):
        await _show(session, *selection)


def selection_of(found: NextEdit) -> tuple[Snapshot, Span] | None:
    """The text once the edit is made, and the placeholder in it."""
    if not found.placeholder:
        return None
    after = Snapshot(found.snapshot.uri, found.change.files[0].result)
    return after, Span(*(found.edit.start + at for at in found.placeholder))


async def _show(session: Session, snapshot: Snapshot, span: Span) -> bool:
    """Returns once the editor has opened the file. False if it will not."""
    place = session.editor.document(snapshot).range(span)
    with suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS_TO_OPEN):
            if not await session.connection.show_document(snapshot.uri, place):
                return False
            await edits.wait_until(lambda: bool(session.find_open(snapshot.uri)), _SECONDS_TO_OPEN)
    return True
