"""One suggestion, as ghost text or as an item in the completion popup."""

import asyncio
import contextlib
import time
from dataclasses import dataclass, replace

from lsprotocol import types as lsp

from lsp_llm.errors import UserError
from lsp_llm.server.chats import answering
from lsp_llm.server.core import Argument, Server
from lsp_llm.server.document import Document
from lsp_llm.server.handshake import TRIGGER_CHARACTERS
from lsp_llm.server.items import ACCEPTED, extending_item, inline_item, popup_item

# Without options, pygls advertises `{}`, which the multiplexer rass takes for "no completion".
_POPUP_OPTIONS = lsp.CompletionOptions(
    trigger_characters=TRIGGER_CHARACTERS, resolve_provider=False
)
_MODELS_SHARE_OF_DEADLINE = 0.9


@dataclass(frozen=True)
class _Suggestion:
    document: Document
    offset: int
    text: str


def register(server: Server) -> None:
    @server.feature(lsp.TEXT_DOCUMENT_INLINE_COMPLETION, lsp.InlineCompletionOptions())
    async def inline(params: lsp.InlineCompletionParams) -> list[lsp.InlineCompletionItem]:
        invoked = params.context.trigger_kind == lsp.InlineCompletionTriggerKind.Invoked
        selected = params.context.selected_completion_info
        found = await _suggest(server, params, invoked=invoked, selected=selected)
        if found and selected:
            return [extending_item(found.document, selected, found.text)]
        # Never null: on null, Neovim keeps showing the old suggestion.
        return [inline_item(found.document, found.offset, found.text)] if found else []

    @server.feature(lsp.TEXT_DOCUMENT_COMPLETION, _POPUP_OPTIONS)
    async def popup(params: lsp.CompletionParams) -> lsp.CompletionList:
        found = None
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(server.settings.completion.popup_deadline_ms / 1000):
                found = await _suggest(server, params, invoked=False)
        if not found:
            return lsp.CompletionList(is_incomplete=True, items=[])
        item = popup_item(found.document, found.offset, found.text, server.editor.snippets)
        return lsp.CompletionList(is_incomplete=True, items=[item])

    @server.command(ACCEPTED)
    async def accepted(argument: Argument) -> None:
        if argument and isinstance(uri := argument.get("uri"), str):
            server.recorder.confirmed(uri, argument.get("version"))


async def _suggest(
    server: Server,
    params: lsp.InlineCompletionParams | lsp.CompletionParams,
    *,
    invoked: bool,
    selected: lsp.SelectedCompletionInfo | None = None,
) -> _Suggestion | None:
    """With an item `selected` in the editor's own popup, suggests what would follow that item."""
    asked_at = time.monotonic()
    uri = params.text_document.uri
    document = server.documents.get(uri)
    if document is None or server.paused or uri in answering:
        return None
    snapshot, offset = document.snapshot, document.offset(params.position)
    assumed = snapshot
    if selected:
        start, end = sorted(map(document.offset, (selected.range.start, selected.range.end)))
        assumed = replace(
            snapshot, text=snapshot.text[:start] + selected.text + snapshot.text[end:]
        )
        offset = start + len(selected.text)

    def is_current() -> bool:
        return server.documents.get(uri) is document and document.snapshot is snapshot

    settings = (await server.current_settings()).completion
    in_popup = isinstance(params, lsp.CompletionParams)
    if not is_current() or (in_popup and not settings.popup):
        return None
    if not (settings.automatic or _is_asked_for(params)):
        return None
    deadline = _MODELS_SHARE_OF_DEADLINE * settings.popup_deadline_ms / 1000 if in_popup else None
    server.counters["requests"] += 1
    try:
        text = await server.completer.suggest(assumed, offset, invoked=invoked, deadline=deadline)
    except UserError as error:
        server.show_error_once(str(error))
        return None
    if not text or not is_current() or server.paused:
        return None
    server.counters["shown"] += 1
    server.recorder.offered(snapshot, offset, text, time.monotonic() - asked_at)
    return _Suggestion(document, offset, text)


def _is_asked_for(params: lsp.InlineCompletionParams | lsp.CompletionParams) -> bool:
    """A popup that an editor opens by itself after a word cannot be told from one asked for."""
    if isinstance(params, lsp.InlineCompletionParams):
        return params.context.trigger_kind == lsp.InlineCompletionTriggerKind.Invoked
    return not params.context or params.context.trigger_kind == lsp.CompletionTriggerKind.Invoked
