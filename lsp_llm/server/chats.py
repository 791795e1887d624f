"""Opening chat documents in the editor, and streaming answers into them."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from lsp_llm.chat import document as chat_document
from lsp_llm.chat.document import Opening
from lsp_llm.chat.mentions import Files, attach_files
from lsp_llm.chat.request import caveats, chat_request, with_system
from lsp_llm.chat.storage import save_chat
from lsp_llm.engine.parameters import GenerationParameters
from lsp_llm.engine.protocol import Engine, Generated, Generation, Message
from lsp_llm.errors import RequestError, UserError
from lsp_llm.server import edits
from lsp_llm.server.core import Server
from lsp_llm.server.document import Document, Tracked
from lsp_llm.server.progress import Progress
from lsp_llm.server.stopping import stoppable
from lsp_llm.text.snapshot import Snapshot

SECONDS_BETWEEN_EDITS = 0.1
SECONDS_TO_ATTACH = 3.0

answering: set[str] = set()
"""The URIs of the documents that an answer is being written to."""


async def create_chat(server: Server, text: str, beside: Path | None = None) -> Path:
    """Saves a new document in the workspace folder that holds `beside`, and shows it."""
    roots = [root for root in server.roots if beside and beside.is_relative_to(root)]
    path = await asyncio.to_thread(save_chat, text, next(iter(roots + server.roots), None))
    server.spawn(_show(server, path, last_line=text.count("\n") - 1))
    return path


async def _show(server: Server, path: Path, last_line: int) -> None:
    """Helix does not advertise `window/showDocument`, yet has it."""
    cursor = lsp.Position(last_line, 0)
    params = lsp.ShowDocumentParams(
        path.as_uri(), take_focus=True, selection=lsp.Range(cursor, cursor)
    )
    with suppress(JsonRpcException):
        reply: object = await server.window_show_document_async(params)
        if isinstance(reply, dict) and reply.get("success"):
            return
    server.show(f"The chat is in {path}.")


async def ask_in_new_chat(
    server: Server, question: str, engine: Engine, beside: Path | None
) -> None:
    text = chat_document.new_document(question)
    path = await create_chat(server, text, beside)

    def opened() -> list[Document]:
        return [each for each in server.documents.values() if each.snapshot.path == path]

    if await edits.wait_until(lambda: bool(opened()), SECONDS_TO_ATTACH):
        start_answer(server, opened()[0], engine)
        return
    # The editor does not send us Markdown. We cannot follow its edits, so we make just one.
    turns = chat_document.turns(text)
    request = await _request(server, chat_document.messages(turns))
    answer = await engine.generate(request)
    opening = chat_document.opening(text, turns[-1])
    new = opening.markdown(answer.text, whole=True) + opening.after
    unseen = Document(Snapshot(path.as_uri(), text), server.editor.encoding)
    if not await edits.send_edit(server, unseen, opening.offset, opening.offset, new, None):
        whole = text[: opening.offset] + new + text[opening.offset :]
        await create_chat(server, whole, beside)
    _tell(server, answer)


def start_answer(
    server: Server,
    document: Document,
    engine: Engine,
    parameters: GenerationParameters | None = None,
) -> None:
    """Fails at once if there is nothing to answer. The answer comes in the background."""
    uri, text = document.snapshot.uri, document.snapshot.text
    if uri in answering:
        raise RequestError("This chat is being answered. Wait, or run lsp-llm.stop.")
    server.require_readable(document.snapshot)
    turns = chat_document.turns(text)
    if not any(turn.role == "user" for turn in turns):
        raise RequestError("There is no question yet. Write one under `## User`.")
    opening = chat_document.opening(text, turns[-1])
    # From this moment, since the user may type before the task starts.
    place = document.track(opening.offset, opening.offset)

    async def answer() -> None:
        with stoppable(), Progress(server, "Answering"):
            request = await _request(server, chat_document.messages(turns), parameters)
            await _Stream(server, document, opening, place).run(engine, request)

    answering.add(uri)
    server.spawn(answer()).add_done_callback(lambda _: answering.discard(uri))


async def _request(
    server: Server, messages: Sequence[Message], parameters: GenerationParameters | None = None
) -> Generation:
    snapshots = [document.snapshot for document in server.documents.values()]
    files = Files(server.roots, snapshots, server.files.is_excluded)
    messages, warnings = await asyncio.to_thread(attach_files, messages, files)
    for warning in warnings:
        server.show(warning, lsp.MessageType.Warning)
    settings = server.settings.chat
    return chat_request(with_system(messages, settings.system), settings, parameters)


def _tell(server: Server, answer: Generated) -> None:
    for caveat in caveats(answer):
        server.show(caveat, lsp.MessageType.Warning)


class _Stream:
    """One edit is under way at a time, with all that the model wrote since the last one."""

    def __init__(self, server: Server, document: Document, opening: Opening, place: Tracked):
        self._server = server
        self._document = document
        self._opening = opening
        self._place = place
        self._pieces: list[str] = []
        self._written = ""

    async def run(self, engine: Engine, request: Generation) -> None:
        writing = asyncio.create_task(engine.generate(request, self._pieces.append))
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
            _tell(self._server, answer := writing.result())
            if not self._written and answer.finish_reason == "stop":
                self._server.show("The model has nothing to add. Write a question under `## User`.")

    async def _relay(self, writing: asyncio.Task[Generated]) -> bool:
        """False if the document was closed."""
        while True:
            await asyncio.wait([writing], timeout=SECONDS_BETWEEN_EDITS)
            whole = writing.done()
            delivered = await self._write(
                self._opening.markdown("".join(self._pieces), whole=whole)
            )
            if self._server.documents.get(self._document.snapshot.uri) is not self._document:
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
        if not await edits.replace(self._server, self._document, self._place, new + after):
            return False
        end = self._place.start + len(edits.with_line_ends(new, self._document.snapshot.text))
        self._written, self._place = markdown, self._document.track(end, end)
        return True
