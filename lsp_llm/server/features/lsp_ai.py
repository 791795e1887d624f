"""The requests of an editor that is configured for lsp-ai."""

import asyncio
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from lsprotocol import types as lsp

from lsp_llm.engine.protocol import Anchor, Excerpt
from lsp_llm.engine.remote.gate import Pace
from lsp_llm.errors import RequestError, UserError
from lsp_llm.server.code_actions import ActionSource, open_document, sources
from lsp_llm.server.core import Json, Server
from lsp_llm.server.document import Document, line_start
from lsp_llm.server.edits import with_line_ends
from lsp_llm.server.stopping import stoppable
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import unix_lines

if TYPE_CHECKING:
    from lsp_llm.compat.lsp_ai.shape import Message
    from lsp_llm.compat.lsp_ai.tasks import Task
    from lsp_llm.compat.lsp_ai.translation import Translation

_EXCERPTS = 3


def register(server: Server) -> None:
    _take_over_the_popup(server)

    @server.feature("textDocument/generation")
    async def generation(params: Json) -> dict[str, str]:
        from lsp_llm.compat.lsp_ai.shape import Use
        from lsp_llm.compat.lsp_ai.tasks import task_for

        place = server.protocol.structure(params, lsp.TextDocumentPositionParams)
        document = open_document(server, place.text_document.uri)
        snapshot, offset = document.snapshot, document.offset(place.position)
        if not (setup := await _setup(server)):
            raise RequestError("This request needs lsp-ai's options. Use lsp-llm/generate.")
        fields = {name: params.get(name) for name in ("model", "parameters")}
        use = Use.at("generation", fields | {"post_process": params.get("postProcess")})
        task = task_for("generation", use, setup.models)
        if task.ignored:
            _warn_once(server, f"These keys have no effect: {', '.join(task.ignored)}.")
        # The VS Code plugin asks at every pause, in any file.
        if server.paused or server.files.is_excluded(snapshot):
            return {"generatedText": ""}
        return {"generatedText": await _answer(server, task, snapshot, offset, offset)}

    async def offer(params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        setup = await _setup(server)
        if not setup or not (document := server.documents.get(params.text_document.uri)):
            return []
        data = {"text_document": params.text_document, "range": params.range}
        return [
            lsp.CodeAction(title, data=data)
            for title, task in setup.menu.items()
            if getattr(task.use, "trigger", "") in document.snapshot.text
        ]

    async def resolve(action: lsp.CodeAction) -> lsp.CodeAction | None:
        setup = await _setup(server)
        if not setup or not (task := setup.menu.get(action.title)):
            return None
        data = action.data if isinstance(action.data, dict) else {}
        name = server.protocol.structure(data.get("text_document"), lsp.TextDocumentIdentifier)
        span = server.protocol.structure(data.get("range"), lsp.Range)
        with stoppable():
            edit = await _edit(server, task, open_document(server, name.uri), span)
        action.edit = lsp.WorkspaceEdit(changes={name.uri: [edit]})
        return action

    sources(server).append(ActionSource(offer, resolve))


def _take_over_the_popup(server: Server) -> None:
    """lsp-ai's popup waits for the whole answer, and its users' editors are set up for that."""
    handlers = server.protocol.fm.features
    usual = handlers[lsp.TEXT_DOCUMENT_COMPLETION]
    newest: asyncio.Task[list[lsp.CompletionItem]] | None = None
    pace_for = cache(lambda per_second: Pace(0, per_second))

    async def popup(params: lsp.CompletionParams) -> object:
        nonlocal newest
        if not server.settings_known.is_set() and server.configuration.is_for_lsp_ai:
            await server.settings_known.wait()
        if not (setup := server.configuration.lsp_ai):
            return await usual(params)
        document, task = server.documents.get(params.text_document.uri), setup.completion
        if not document or not task or server.paused or not server.settings.completion.popup:
            return lsp.CompletionList(is_incomplete=False, items=[])
        if newest:
            newest.cancel()
        pace = pace_for(task.requests_per_second)
        newest = ours = asyncio.create_task(_items(server, task, document, params.position, pace))
        try:
            await asyncio.wait([ours])
        finally:
            ours.cancel()
        return lsp.CompletionList(False, [] if ours.cancelled() else ours.result())

    handlers[lsp.TEXT_DOCUMENT_COMPLETION] = popup


async def _items(
    server: Server, task: "Task", document: Document, position: lsp.Position, pace: Pace
) -> list[lsp.CompletionItem]:
    snapshot, offset = document.snapshot, document.offset(position)
    if server.files.is_excluded(snapshot):
        return []
    await pace.turn()
    try:
        if task.messages or "post_process" in task.use.model_fields_set:
            text = await _answer(server, task, snapshot, offset, offset)
        else:
            text = await server.completer.suggest(snapshot, offset, invoked=True)
    except UserError as error:
        server.show_error_once(str(error))
        return []
    item = lsp.CompletionItem(
        label=f"ai - {text}",
        kind=lsp.CompletionItemKind.Text,
        filter_text=snapshot.text[line_start(snapshot.text, offset) : offset],
        text_edit=lsp.TextEdit(lsp.Range(position, position), text),
    )
    return [item] if text else []


async def _edit(server: Server, task: "Task", document: Document, span: lsp.Range) -> lsp.TextEdit:
    from lsp_llm.compat.lsp_ai import prompts as lsp_ai
    from lsp_llm.compat.lsp_ai.shape import Chat

    snapshot = document.snapshot
    server.require_readable(snapshot)
    start, end = sorted((document.offset(span.start), document.offset(span.end)))
    if isinstance(task.use, Chat):
        turns = lsp_ai.turns_after(task.use.trigger, snapshot.text)
        text = await _answer(server, task, snapshot, start, end, turns)
        start = end = len(document.snapshot.text)
    else:
        selection = document.track(start, end)
        text = await _answer(server, task, snapshot, start, end)
        if selection.touched:
            raise RequestError("The selection changed while the model was answering. Try again.")
        if not text:
            raise UserError("The answer was empty, so nothing was changed. Check the extractor.")
        start, end = selection.start, selection.end
    return lsp.TextEdit(lsp.Range(document.position(start), document.position(end)), text)


async def _answer(
    server: Server,
    task: "Task",
    snapshot: Snapshot,
    start: int,
    end: int,
    turns: Sequence["Message"] = (),
) -> str:
    from lsp_llm.compat.lsp_ai import prompts as lsp_ai

    setup, chunks = server.configuration.lsp_ai, []
    if setup and setup.searches:
        server.files.start()
        chunks = server.files.similar(snapshot, start, limit=_EXCERPTS)
    excerpts = tuple(Excerpt(chunk.path, chunk.text) for chunk in chunks)
    before, after = lsp_ai.window(task, snapshot.text, start)
    anchor = Anchor(*server.files.locate(snapshot), before, after, excerpts)
    engine = server.engines.running(task.use.model, task.model, "completion")
    reply = await lsp_ai.answer(engine, task, anchor, snapshot.text[start:end], turns)
    if turns:
        return with_line_ends(lsp_ai.as_turn(reply), snapshot.text)
    following = unix_lines(snapshot.text[end : end + 2 * len(reply)])
    return with_line_ends(lsp_ai.post_processed(task, reply, before, following), snapshot.text)


async def _setup(server: Server) -> "Translation | None":
    await server.current_settings()
    return server.configuration.lsp_ai


@cache
def _warn_once(server: Server, message: str) -> None:
    server.show(message, lsp.MessageType.Warning)
