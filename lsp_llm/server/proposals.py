"""Brings a model's edit to the user: into their file, as a preview, or as a refused diff."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp

from lsp_llm.chat.document import new_document
from lsp_llm.chat.storage import create_file
from lsp_llm.edit.actions import Target
from lsp_llm.edit.new_tests import Destination
from lsp_llm.edit.proposed_edit import ProposedEdit
from lsp_llm.errors import UserError
from lsp_llm.server import chats, edits
from lsp_llm.server.document import Document
from lsp_llm.server.session import Session
from lsp_llm.text.delta import Delta
from lsp_llm.text.diff import edits_between
from lsp_llm.text.markdown import fenced
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import shared_length, unix_lines, with_line_ends
from lsp_llm.text.tracked import Tracked

CHANGED = "the code changed meanwhile"


@dataclass(frozen=True)
class Watched:
    """The code of an action, followed through its document's changes while the model runs."""

    document: Document
    target: Target
    seen: Tracked

    def stretch(self, proposal: ProposedEdit) -> Span:
        """All from the target to the edit's place, as it was at first."""
        one, other = self.target.span, proposal.span
        if not self.target.code and other.start < other.end:  # A cursor that the edit is far from.
            return other
        return Span(min(one.start, other.start), max(one.end, other.end))

    def shift(self, proposal: ProposedEdit) -> int | None:
        """How far the edit's place has moved. None if the code there has changed."""
        start, end = self.stretch(proposal)
        now, then = self.document.snapshot.text, proposal.snapshot.text
        moved = self.seen.span.start - self.target.span.start
        # Text typed right after the selection is beside the span, yet changes its last line.
        if start + moved < 0 or now[start + moved : end + moved + 1] != then[start : end + 1]:
            return None
        return moved


async def apply(session: Session, code: Watched, proposal: ProposedEdit) -> bool:
    """Makes the edit, if all from the selection to its place is as it was."""
    if (moved := code.shift(proposal)) is None:
        return False
    place, guard = (
        code.document.track(Span(span.start + moved, span.end + moved))
        for span in (proposal.span, code.stretch(proposal))
    )
    return await edits.replace(session, code.document, place, proposal.text, guard) is not None


def preview(
    session: Session, code: Watched, proposal: ProposedEdit, destination: Destination | None
) -> dict[str, Any]:
    """The edit for a client to show, in the current version of its document."""
    then, span = proposal.snapshot, proposal.span
    if destination:
        opened = session.find_open(then.uri)
        document = opened or Document(then, session.editor.encoding)
        span = Span(0, len(document.snapshot.text))
        is_intact = unix_lines(document.snapshot.text) == unix_lines(then.text)
    else:
        opened = document = code.document
        moved = code.shift(proposal)
        is_intact = moved is not None and session.is_open(document)
        span = (
            _now(proposal, document)
            if moved is None
            else Span(span.start + moved, span.end + moved)
        )
    now = document.snapshot
    new = with_line_ends(proposal.text, now.text)
    parts = (
        edits.smallest(now.text, span, new)
        if unix_lines(span.of(now.text)) != proposal.text
        else []
    )
    result = {
        "uri": now.uri,
        "version": now.version if opened else None,
        "range": document.range(span),
        "text": proposal.text,
        "edits": [lsp.TextEdit(document.range(place), text) for place, text in parts],
        "objection": (proposal.objection or None) if is_intact else CHANGED,
    }
    return (
        result | {"create": True} if destination and not (destination.exists or opened) else result
    )


def _now(proposal: ProposedEdit, document: Document) -> Span:
    """What has become of the edit's place."""
    then, now = proposal.snapshot, document.snapshot
    delta = Delta(then, now, tuple(edits_between(then.text, now.text)))
    return delta.moved(proposal.span)


def draft_sender(
    session: Session, target: Target, token: int | str
) -> Callable[[ProposedEdit], None]:
    """Streams drafts, in the positions of the document as it was at first."""
    at_first = Document(target.snapshot, session.editor.encoding)
    last: ProposedEdit | None = None

    def send(draft: ProposedEdit) -> None:
        nonlocal last
        if draft != last and not session.connection.outbox.behind:
            last, value = draft, {"range": at_first.range(draft.span), "text": draft.text}
            session.connection.progress(lsp.ProgressParams(token, value))

    return send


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
        return create_file(path, text)
    except OSError as error:
        raise UserError(f"Cannot write the tests to {path}: {error.strerror}.") from None
