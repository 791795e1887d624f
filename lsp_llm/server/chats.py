"""Opening chat documents in the editor, and streaming answers into them."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from lsprotocol import types as lsp

from lsp_llm.chat import document as chat_document
from lsp_llm.chat.briefing import Briefing, Origin, briefed
from lsp_llm.chat.document import Opening, Turn
from lsp_llm.chat.request import caveats, chat_request, with_system
from lsp_llm.chat.storage import save_chat
from lsp_llm.context.files import Files
from lsp_llm.engine.loops import Answer, answer_without_loop
from lsp_llm.engine.parameters import GenerationParameters
from lsp_llm.engine.protocol import Conversation, Engine, Generation, Message
from lsp_llm.errors import RequestError, UserError
from lsp_llm.server import edits
from lsp_llm.server.document import Document
from lsp_llm.server.progress import ProgressBar
from lsp_llm.server.session import Session
from lsp_llm.text.change import FileChange
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import with_line_ends
from lsp_llm.text.tracked import Tracked

SECONDS_BETWEEN_EDITS = 0.1
SECONDS_TO_ATTACH = 3.0


async def create_chat(session: Session, text: str, beside: Path | None = None) -> Path:
    """Saves a new document in the workspace folder that holds `beside`, and shows it."""
    roots = [root for root in session.roots if beside and beside.is_relative_to(root)]
    path = await asyncio.to_thread(save_chat, text, next(iter(roots + session.roots), None))
    session.tasks.spawn(show(session, path, text.count("\n") - 1, "The chat is"))
    return path


async def show(session: Session, path: Path, line: int, subject: str) -> None:
    """Opens a file in any editor that will, or else says where the subject is."""
    cursor = lsp.Position(line, 0)
    if not await session.connection.show_document(path.as_uri(), lsp.Range(cursor, cursor)):
        session.connection.show(f"{subject} in {path}.")


async def opened(session: Session, path: Path) -> Document | None:
    """The document of a file that is being shown. None if the editor does not send it to us."""

    def find() -> Document | None:
        return next((d for d in session.documents.values() if d.snapshot.path == path), None)

    await edits.wait_until(lambda: find() is not None, SECONDS_TO_ATTACH)
    return find()


def files_of(session: Session, *, remote: bool = True) -> Files:
    """The workspace's files as the editor has them now, for use on another thread."""
    snapshots = [document.snapshot for document in session.documents.values()]
    return Files(list(session.roots), snapshots, session.workspace, remote)


async def ask_in_new_chat(
    session: Session, question: str, engine: Engine, beside: Path | None
) -> None:
    text = chat_document.new_document(question)
    path = await create_chat(session, text, beside) if session.editor.applies_edits else None
    if path and (document := await opened(session, path)):
        start_answer(session, document, engine, mentions_only=True)
        return
    request, briefing = await first_request(session, question, engine)
    _warn(session, briefing.warnings)
    chat = Snapshot(path.as_uri() if path else "", text, path=path or beside)
    opening = chat_document.opening(text, chat_document.turns(text)[-1])
    await _deliver_whole(session, chat, opening, await answer_without_loop(engine, request))


async def _deliver_whole(
    session: Session, chat: Snapshot, opening: Opening, answer: Answer
) -> None:
    """For an editor that does not send us Markdown, or takes no edits: one edit, or a new file."""
    new = with_line_ends(opening.markdown(answer.text, whole=True) + opening.after, chat.text)
    change = FileChange(chat, (Edit(opening.offset, "", new),))
    if not await edits.send(session, session.editor.document(chat), change.edits):
        await create_chat(session, change.result, chat.path)
    _warn(session, caveats(answer))


async def first_request(
    session: Session, question: str, engine: Engine
) -> tuple[Generation, Briefing]:
    """That of a new chat which starts with an action's question."""
    spoken = chat_document.messages(chat_document.turns(chat_document.new_document(question)))
    return await briefed_request(session, spoken, engine, mentions_only=True)


def turns_to_answer(session: Session, document: Document) -> list[Turn]:
    """Fails if there is nothing to answer."""
    if document.being_answered:
        raise RequestError("This chat is being answered. Wait, or run lsp-llm.stop.")
    session.require_readable(document.snapshot)
    turns = chat_document.turns(document.snapshot.text)
    if not any(turn.role == "user" for turn in turns):
        raise RequestError("There is no question yet. Write one under `## User`.")
    return turns


def start_answer(
    session: Session,
    document: Document,
    engine: Engine,
    parameters: GenerationParameters | None = None,
    origin: Origin | None = None,
    *,
    mentions_only: bool = False,
) -> None:
    """Answers a chat document in the background. Fails at once if there is nothing to answer.

    The model is told of the project and of `origin`, unless it is to get the mentions only.
    """
    turns = turns_to_answer(session, document)
    asked = document.snapshot
    opening = chat_document.opening(asked.text, turns[-1])
    # From this moment, since the user may type before the task starts.
    place = document.track(Span(opening.offset, opening.offset))

    async def answer() -> None:
        with session.tasks.stoppable(), ProgressBar(session, "Answering"):
            spoken = chat_document.messages(turns)
            request, briefing = await briefed_request(
                session, spoken, engine, parameters, origin, mentions_only=mentions_only
            )
            _warn(session, briefing.warnings)
            linked = opening.with_links([each.link() for each in briefing.given])
            if session.editor.applies_edits:
                await _AnswerWriter(session, document, linked, place).run(engine, request)
            else:
                whole = await answer_without_loop(engine, request)
                await _deliver_whole(session, asked, linked, whole)

    def ended(_task: object) -> None:
        document.being_answered = False

    document.being_answered = True
    session.tasks.spawn(answer()).add_done_callback(ended)


async def briefed_request(
    session: Session,
    messages: Sequence[Message],
    engine: Engine,
    parameters: GenerationParameters | None = None,
    origin: Origin | None = None,
    *,
    mentions_only: bool = False,
) -> tuple[Generation, Briefing]:
    """The request with what fits of the project, and what that is."""
    settings = session.settings.chat
    request = chat_request(messages := with_system(messages, settings.system), settings, parameters)
    model = await engine.load()
    session.workspace.start()
    files = files_of(session, remote=model.remote)
    briefing = await briefed(
        messages, files, model.n_ctx, origin, session.facts, mentions_only=mentions_only
    )
    return replace(request, prompt=Conversation(tuple(briefing.messages))), briefing


def _warn(session: Session, warnings: Iterable[str]) -> None:
    for warning in warnings:
        session.connection.warn(warning)


class _AnswerWriter:
    """Writes an answer into a document, one edit at a time, with all the text since the last."""

    def __init__(self, session: Session, document: Document, opening: Opening, place: Tracked):
        self._session = session
        self._document = document
        self._opening = opening
        self._place = place
        self._pieces: list[str] = []
        self._written = ""

    async def run(self, engine: Engine, request: Generation) -> None:
        writing = asyncio.create_task(answer_without_loop(engine, request, self._pieces.append))
        relay = asyncio.create_task(self._relay(writing))
        try:
            await asyncio.wait([relay])
        except asyncio.CancelledError:
            # What was written before a stop still arrives, and is closed properly.
            writing.cancel()
            await relay
            raise
        finally:
            writing.cancel()
        if relay.result():
            _warn(self._session, caveats(answer := writing.result()))
            if not self._written and answer.finish_reason == "stop":
                self._session.connection.show(
                    "The model has nothing to add. Write a question under `## User`."
                )

    async def _relay(self, writing: asyncio.Task[Answer]) -> bool:
        """Passes the text on until it is whole. False if the document was closed."""
        while True:
            await asyncio.wait([writing], timeout=SECONDS_BETWEEN_EDITS)
            whole = writing.done()
            delivered = await self._write(
                self._opening.markdown("".join(self._pieces), whole=whole)
            )
            if not self._session.is_open(self._document):
                return False
            if not delivered:
                raise UserError(
                    "The answer was stopped: its place was deleted, or the editor refused the edit."
                )
            if whole:
                return True

    async def _write(self, markdown: str) -> bool:
        if not (new := markdown[len(self._written) :]):
            return True
        after = "" if self._written else self._opening.after
        span = await edits.replace(self._session, self._document, self._place, new + after)
        if not span:
            return False
        end = span.start + len(with_line_ends(new, self._document.snapshot.text))
        self._written, self._place = markdown, self._document.track(Span(end, end))
        return True
