"""Brings a model's edit to the user: into their file, or as a diff if it was refused."""

import asyncio
from pathlib import Path

from lsp_llm.chat.document import new_document
from lsp_llm.chat.markdown import fenced
from lsp_llm.chat.new_tests import Destination
from lsp_llm.chat.proposal import ProposedEdit
from lsp_llm.errors import UserError
from lsp_llm.server import chats, edits
from lsp_llm.server.document import Document
from lsp_llm.server.session import Session
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import shared_length, unix_lines
from lsp_llm.text.tracked import Tracked


async def apply(
    session: Session, document: Document, proposal: ProposedEdit, selected: Span, seen: Tracked
) -> bool:
    """Makes the edit, if all from the selection to its place is as it was.

    It may have moved: `seen` has followed the selection since.
    """
    start, end = min(selected.start, proposal.span.start), max(selected.end, proposal.span.end)
    moved = seen.span.start - selected.start
    now, then = document.snapshot.text, proposal.snapshot.text
    # Text typed right after the selection is beside the span, yet changes its last line.
    if start + moved < 0 or now[start + moved : end + moved + 1] != then[start : end + 1]:
        return False
    place = document.track(Span(proposal.span.start + moved, proposal.span.end + moved))
    guard = document.track(Span(start + moved, end + moved))
    return await edits.replace(session, document, place, proposal.text, guard) is not None


async def add_tests(session: Session, proposal: ProposedEdit, destination: Destination) -> bool:
    """Shows the test file with its new tests. One that exists is only changed in the editor."""
    path, old = proposal.snapshot.path, unix_lines(proposal.snapshot.text)
    document = session.documents.get(proposal.snapshot.uri)
    if (
        path
        and not destination.exists
        and not await asyncio.to_thread(_create, path, proposal.text)
    ):
        return False
    if path:
        line = old.count("\n", 0, shared_length(old, proposal.text))
        session.tasks.spawn(chats.show(session, path, line, "The tests are"))
        if not destination.exists:
            return True
        document = document or await chats.opened(session, path)
    if not document or unix_lines(document.snapshot.text) != old:
        return False
    whole = document.track(Span(0, len(document.snapshot.text)))
    return await edits.replace(session, document, whole, proposal.text) is not None


async def show_refused(session: Session, proposal: ProposedEdit, title: str, path: str) -> None:
    verdict = f"Not applied: {proposal.objection}."
    session.connection.warn(verdict)
    diff = await asyncio.to_thread(proposal.diff, path)
    text = new_document(f"{title}, in `{path}`.", f"{verdict}\n\n{fenced(diff, 'diff')}")
    await chats.create_chat(session, text, proposal.snapshot.path)


def _create(path: Path, text: str) -> bool:
    """Writes a new file. False if one has appeared there."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(text.encode(errors="replace"))
    except FileExistsError:
        return False
    except OSError as error:
        raise UserError(f"Cannot write the tests to {path}: {error.strerror}.") from None
    return True
