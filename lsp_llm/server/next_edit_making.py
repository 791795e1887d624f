"""Makes a next edit in the editor, after taking the user to its file."""

import asyncio
from contextlib import suppress

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from lsp_llm.files.reading import read_text
from lsp_llm.server import edits
from lsp_llm.server.document import Document
from lsp_llm.server.session import Session
from lsp_llm.suggest.next_edit.predictor import Proposal

_SECONDS_TO_OPEN = 2.0


async def make(session: Session, proposal: Proposal, current: Document | None) -> None:
    """`current` is the document that the user is in. Text that has changed is left alone."""
    suggestion, snapshot = proposal.suggestion, proposal.snapshot
    document = session.find_open(snapshot.uri)
    if not document or document is not current:
        document = await _show(session, proposal)
    text: str | None
    version: int | None
    if document:
        text, version = document.snapshot.text, document.snapshot.version
    else:
        document, version = Document(snapshot, session.editor.encoding), None
        text = await asyncio.to_thread(read_text, snapshot.path) if snapshot.path else None
    if text != snapshot.text or not await edits.send_edit(
        session, document, suggestion.span, suggestion.text, version
    ):
        session.connection.warn(
            "Not applied: the text has changed, or the editor refused the edit."
        )


async def _show(session: Session, proposal: Proposal) -> Document | None:
    """Returns the file's document once the editor has opened it."""
    uri = proposal.snapshot.uri
    place = Document(proposal.snapshot, session.editor.encoding).range(proposal.suggestion.span)
    params = lsp.ShowDocumentParams(uri, take_focus=True, selection=place)
    with suppress(JsonRpcException, TimeoutError):
        async with asyncio.timeout(_SECONDS_TO_OPEN):
            await session.connection.window_show_document_async(params)
            await edits.wait_until(lambda: bool(session.find_open(uri)), _SECONDS_TO_OPEN)
    return session.find_open(uri)
