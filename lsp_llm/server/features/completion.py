"""One suggestion, as ghost text or as an item in the completion popup."""

import asyncio
import contextlib
import time
from dataclasses import dataclass, replace

from lsprotocol import types as lsp

from lsp_llm.errors import UserError
from lsp_llm.server.document import Document
from lsp_llm.server.feature import Argument, Feature, command, handles
from lsp_llm.server.items import ACCEPTED, extending_item, inline_item, popup_item
from lsp_llm.server.session import Session
from lsp_llm.text.edit import Change

# Without options, pygls advertises `{}`, which the multiplexer rass takes for "no completion".
_POPUP_OPTIONS = lsp.CompletionOptions(trigger_characters=list(".([{,:= "), resolve_provider=False)
_MODELS_SHARE_OF_DEADLINE = 0.9


@dataclass(frozen=True)
class _Found:
    document: Document
    offset: int
    text: str


class Completion(Feature):
    @handles(lsp.TEXT_DOCUMENT_INLINE_COMPLETION, lsp.InlineCompletionOptions())
    async def inline(self, params: lsp.InlineCompletionParams) -> list[lsp.InlineCompletionItem]:
        invoked = params.context.trigger_kind == lsp.InlineCompletionTriggerKind.Invoked
        selected = params.context.selected_completion_info
        found = await _suggest(self.session, params, invoked=invoked, selected=selected)
        if found and selected:
            return [extending_item(found.document, selected, found.text)]
        # Never null: on null, Neovim keeps showing the old suggestion.
        return [inline_item(found.document, found.offset, found.text)] if found else []

    @handles(lsp.TEXT_DOCUMENT_COMPLETION, _POPUP_OPTIONS)
    async def popup(self, params: lsp.CompletionParams) -> lsp.CompletionList:
        session = self.session
        for feature in session.features:
            if own := await feature.own_popup(params):
                return own
        found = None
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(session.settings.completion.popup_deadline_ms / 1000):
                found = await _suggest(session, params, invoked=False)
        if not found:
            return lsp.CompletionList(is_incomplete=True, items=[])
        item = popup_item(found.document, found.offset, found.text, session.editor.snippets)
        return lsp.CompletionList(is_incomplete=True, items=[item])

    @command(ACCEPTED)
    async def accepted(self, argument: Argument) -> None:
        if argument and isinstance(uri := argument.get("uri"), str):
            self.session.recorder.confirmed(uri, argument.get("version"))

    def document_changed(self, document: Document, change: Change) -> None:
        if change.cursor is not None and self._may_work_ahead() and not document.being_answered:
            self.session.completer.typed(change.after, change.cursor)

    def cursor_rested(self, document: Document, offset: int) -> None:
        if self._may_work_ahead():
            self.session.completer.rested(document.snapshot, offset)

    def _may_work_ahead(self) -> bool:
        return self.session.settings_known.is_set() and not self.session.paused


async def _suggest(
    session: Session,
    params: lsp.InlineCompletionParams | lsp.CompletionParams,
    *,
    invoked: bool,
    selected: lsp.SelectedCompletionInfo | None = None,
) -> _Found | None:
    """The text for the cursor, or what would follow the item `selected` in the editor's popup."""
    asked_at = time.monotonic()
    document = session.documents.get(params.text_document.uri)
    if document is None or session.paused or document.being_answered:
        return None
    snapshot, offset = document.snapshot, document.offset(params.position)
    assumed = snapshot
    if selected:
        start, end = document.span(selected.range)
        assumed = replace(
            snapshot, text=snapshot.text[:start] + selected.text + snapshot.text[end:]
        )
        offset = start + len(selected.text)

    def is_current() -> bool:
        return session.is_open(document) and document.snapshot is snapshot

    settings = (await session.current_settings()).completion
    in_popup = isinstance(params, lsp.CompletionParams)
    if not is_current() or (in_popup and not settings.popup):
        return None
    if not (settings.automatic or _is_asked_for(params)):
        return None
    deadline = _MODELS_SHARE_OF_DEADLINE * settings.popup_deadline_ms / 1000 if in_popup else None
    session.counters["requests"] += 1
    try:
        text = await session.completer.suggest(assumed, offset, invoked=invoked, deadline=deadline)
    except UserError as error:
        session.connection.show_error_once(str(error))
        return None
    if not text or not is_current() or session.paused:
        return None
    session.counters["shown"] += 1
    session.recorder.offered(snapshot, offset, text, time.monotonic() - asked_at)
    return _Found(document, offset, text)


def _is_asked_for(params: lsp.InlineCompletionParams | lsp.CompletionParams) -> bool:
    """Whether the user asked. A popup that opens by itself after a word looks the same."""
    if isinstance(params, lsp.InlineCompletionParams):
        return params.context.trigger_kind == lsp.InlineCompletionTriggerKind.Invoked
    return not params.context or params.context.trigger_kind == lsp.CompletionTriggerKind.Invoked
