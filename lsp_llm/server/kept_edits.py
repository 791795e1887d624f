"""Tells the user when an edit that they kept brings new errors, and offers to fix or undo it."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from pygls.exceptions import JsonRpcException

from lsp_llm.semantics.errors import Error
from lsp_llm.server import chats, edits
from lsp_llm.server.document import Document
from lsp_llm.server.live_proposal import CHANGED, LiveProposal
from lsp_llm.server.session import Session
from lsp_llm.text.change import Change, FileChange
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import unix_lines

_SECONDS_TO_CHECK = 10.0
_LONGEST_MESSAGE = 160
_FIX, _UNDO = "Fix", "Undo"

FixErrors = Callable[[Document, list[Error]], Awaitable[None]]


async def review(session: Session, live: LiveProposal, fix: FixErrors) -> None:
    """The answer may come much later, so the errors and the text are looked up again then."""
    log, made, edits_before = session.facts.errors, live.latest.file, live.edits_before
    edits_after = log.edits
    await log.settle(_SECONDS_TO_CHECK)
    if not (errors := log.brought_by(edits_before, edits_after)):
        return
    first = errors[0]
    count = "a new error" if len(errors) == 1 else f"{len(errors)} new errors"
    where = session.workspace.locate(first.snapshot)[1]
    line = unix_lines(first.snapshot.text[: first.line.start]).count("\n") + 1
    said = first.diagnostic.message.partition("\n")[0][:_LONGEST_MESSAGE]
    question = f"The edit brought {count}. {where}:{line}: {said}"
    try:
        choice = await session.connection.choose(question, _FIX, _UNDO)
    except JsonRpcException:
        session.connection.warn(question)
        return
    if choice == _UNDO and not await _undo(session, made):
        session.connection.warn(f"Not undone: {CHANGED}. Use the editor's undo.")
    elif choice == _FIX:
        await _fix_first(session, log.brought_by(edits_before, edits_after), fix)


async def _fix_first(session: Session, errors: list[Error], fix: FixErrors) -> None:
    if not errors:
        session.connection.show("Those errors are gone.")
        return
    file, line = errors[0].snapshot, errors[0].line
    document = session.find_open(file.uri)
    if not document and file.path:
        session.tasks.spawn(chats.show(session, file.path, 0, "The error is"))
        document = await chats.opened(session, file.path)
    if document and document.snapshot.text == file.text:
        await fix(document, [each for each in errors if (each.snapshot, each.line) == (file, line)])


async def _undo(session: Session, made: FileChange) -> bool:
    """What the user has typed elsewhere since then stays."""
    if not (document := session.find_open(made.base.uri)):
        return False
    after = replace(made.base, text=made.result)
    back = FileChange.replacing(after, Span(0, len(after.text)), made.base.text)
    change = Change.of(after, *back.edits).rebased(document.snapshot)
    if not change or not (file := change.files[0]).edits:
        return False
    span = Span(file.edits[0].start, file.edits[-1].old_end)
    return await edits.make(session, document, file, span) is not None
