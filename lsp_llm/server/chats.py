"""Opening chat documents in the editor, and streaming answers into them."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from lsp_llm.chat import document as chat_document
from lsp_llm.chat.briefing import MOST_CHARACTERS, briefed
from lsp_llm.chat.document import Opening
from lsp_llm.chat.loops import Answer, answer_without_loop
from lsp_llm.chat.mentions import Files, attach_files
from lsp_llm.chat.proposal import CHARACTERS_PER_TOKEN
from lsp_llm.chat.request import caveats, chat_request, with_system
from lsp_llm.chat.storage import save_chat
from lsp_llm.engine.parameters import GenerationParameters
from lsp_llm.engine.protocol import Conversation, Engine, Generation, Message
from lsp_llm.errors import RequestError, UserError
from lsp_llm.server import edits
from lsp_llm.server.document import Document
from lsp_llm.server.progress import ProgressBar
from lsp_llm.server.session import Session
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
    """Opens a file in any editor that will, or else says where the subject is.

    Every editor is asked, since Helix does not advertise that it can.
    """
    cursor = lsp.Position(line, 0)
    params = lsp.ShowDocumentParams(
        path.as_uri(), take_focus=True, selection=lsp.Range(cursor, cursor)
    )
    with suppress(JsonRpcException):
        reply: object = await session.connection.window_show_document_async(params)
        if isinstance(reply, dict) and reply.get("success"):
            return
    session.connection.show(f"{subject} in {path}.")


async def opened(session: Session, path: Path) -> Document | None:
    """The document of a file that is being shown. None if the editor does not send it to us."""

    def find() -> Document | None:
        return next((d for d in session.documents.values() if d.snapshot.path == path), None)

    await edits.wait_until(lambda: find() is not None, SECONDS_TO_ATTACH)
    return find()


def files_of(session: Session) -> Files:
    """The workspace's files as the editor has them now, for use on another thread."""
    snapshots = [document.snapshot for document in session.documents.values()]
    return Files(session.roots, snapshots, session.workspace.is_excluded)


async def ask_in_new_chat(
    session: Session, question: str, engine: Engine, beside: Path | None
) -> None:
    text = chat_document.new_document(question)
    path = await create_chat(session, text, beside)
    if document := await opened(session, path):
        start_answer(session, document, engine, brief=False)
        return
    # The editor does not send us Markdown. We cannot follow its edits, so we make just one.
    turns = chat_document.turns(text)
    request = await _request(session, chat_document.messages(turns))
    answer = await answer_without_loop(engine, request)
    opening = chat_document.opening(text, turns[-1])
    new = opening.markdown(answer.text, whole=True) + opening.after
    unseen = Document(Snapshot(path.as_uri(), text), session.editor.encoding)
    if not await edits.send_edit(session, unseen, Span(opening.offset, opening.offset), new, None):
        whole = text[: opening.offset] + new + text[opening.offset :]
        await create_chat(session, whole, beside)
    _tell(session, answer)


def start_answer(
    session: Session,
    document: Document,
    engine: Engine,
    parameters: GenerationParameters | None = None,
    origin: tuple[Snapshot, int] | None = None,
    *,
    brief: bool = True,
) -> None:
    """Answers a chat document in the background. Fails at once if there is nothing to answer.

    With `brief`, the model is told of the project, and of `origin`: where the user came from.
    """
    text = document.snapshot.text
    if document.being_answered:
        raise RequestError("This chat is being answered. Wait, or run lsp-llm.stop.")
    session.require_readable(document.snapshot)
    turns = chat_document.turns(text)
    if not any(turn.role == "user" for turn in turns):
        raise RequestError("There is no question yet. Write one under `## User`.")
    opening = chat_document.opening(text, turns[-1])
    # From this moment, since the user may type before the task starts.
    place = document.track(Span(opening.offset, opening.offset))

    async def answer() -> None:
        with session.tasks.stoppable(), ProgressBar(session, "Answering"):
            spoken = chat_document.messages(turns)
            request = await _request(session, spoken, parameters)
            links: list[str] = []
            if brief:
                request, links = await _with_briefing(session, request, engine, origin)
            await _Stream(session, document, opening.with_links(links), place).run(engine, request)

    def ended(_task: object) -> None:
        document.being_answered = False

    document.being_answered = True
    session.tasks.spawn(answer()).add_done_callback(ended)


async def _request(
    session: Session, messages: Sequence[Message], parameters: GenerationParameters | None = None
) -> Generation:
    messages, warnings = await asyncio.to_thread(attach_files, messages, files_of(session))
    for warning in warnings:
        session.connection.warn(warning)
    settings = session.settings.chat
    return chat_request(with_system(messages, settings.system), settings, parameters)


async def _with_briefing(
    session: Session, request: Generation, engine: Engine, origin: tuple[Snapshot, int] | None
) -> tuple[Generation, list[str]]:
    """The request with what fits of the project, and a link to each passage of that."""
    assert isinstance(request.prompt, Conversation)
    messages = request.prompt.messages
    half = (await engine.load()).n_ctx * CHARACTERS_PER_TOKEN // 2
    room = min(half - len(messages[-1].content), MOST_CHARACTERS)
    session.workspace.start()
    told, given = await asyncio.to_thread(
        briefed, messages, session.workspace, files_of(session), origin, room
    )
    return replace(request, prompt=Conversation(tuple(told))), [each.link() for each in given]


def _tell(session: Session, answer: Answer) -> None:
    for caveat in caveats(answer):
        session.connection.warn(caveat)


class _Stream:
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
            _tell(self._session, answer := writing.result())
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
