"""One suggestion, as ghost text or as an item in the completion popup."""

import asyncio
import contextlib
import time
from dataclasses import replace

from lsprotocol import types as lsp

from lsp_llm.errors import UserError
from lsp_llm.server.document import Document
from lsp_llm.server.feature import Argument, Feature, command, handles
from lsp_llm.server.items import ACCEPTED, extending_item, helix_item, inline_item, popup_item
from lsp_llm.server.session import Session
from lsp_llm.suggest.suggestion import Suggestion
from lsp_llm.text.delta import Delta

# Without options, pygls advertises `{}`, which the multiplexer rass takes for "no completion".
_POPUP_OPTIONS = lsp.CompletionOptions(trigger_characters=list(".([{,:= @"), resolve_provider=False)
_POPUP_IS_OPEN = lsp.CompletionTriggerKind.TriggerForIncompleteCompletions
_MODELS_SHARE_OF_DEADLINE = 0.9


class Completion(Feature):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._next_change = asyncio.Event()

    @handles(lsp.TEXT_DOCUMENT_INLINE_COMPLETION, lsp.InlineCompletionOptions())
    async def inline(self, params: lsp.InlineCompletionParams) -> list[lsp.InlineCompletionItem]:
        for feature in self.session.features:
            if (own := await feature.own_inline(params)) is not None:
                return own
        invoked = params.context.trigger_kind == lsp.InlineCompletionTriggerKind.Invoked
        selected = params.context.selected_completion_info
        # Never null: on null, Neovim keeps showing the old suggestion.
        if not (document := self.session.documents.get(params.text_document.uri)):
            return []
        found = await _suggest(self.session, document, params, invoked=invoked, selected=selected)
        if selected:
            return [extending_item(document, selected, suggestion) for suggestion in found]
        return [inline_item(document, suggestion) for suggestion in found]

    @handles(lsp.TEXT_DOCUMENT_COMPLETION, _POPUP_OPTIONS)
    async def popup(self, params: lsp.CompletionParams) -> lsp.CompletionList:
        session = self.session
        for feature in session.features:
            if own := await feature.own_popup(params):
                return own
        items = []
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(session.settings.completion.popup_deadline_ms / 1000):
                if document := session.documents.get(params.text_document.uri):
                    if session.editor.is_helix:
                        return await self._helix_popup(document, params)
                    found = await _suggest(session, document, params, invoked=False)
                    items = [popup_item(document, each, session.editor) for each in found]
        return lsp.CompletionList(is_incomplete=True, items=items)

    async def _helix_popup(
        self, document: Document, params: lsp.CompletionParams
    ) -> lsp.CompletionList:
        """Helix opens its popup 100 ms after the first list that has items or is incomplete. If it
        has no items by then, it drops the other servers' answers. Yet as a word grows it asks
        again only for incomplete lists, so an empty one comes as late as it may.
        """
        session, change = self.session, self._next_change
        if found := await _suggest(session, document, params, invoked=False):
            return lsp.CompletionList(True, [helix_item(document, each) for each in found])
        is_on = session.settings.completion.popup and not session.paused
        if not (is_on and session.completer.serves(document.snapshot)):
            return lsp.CompletionList(is_incomplete=False, items=[])
        if not params.context or params.context.trigger_kind != _POPUP_IS_OPEN:
            await change.wait()
        return lsp.CompletionList(is_incomplete=True, items=[])

    @command(ACCEPTED)
    async def accepted(self, argument: Argument) -> None:
        if argument and isinstance(uri := argument.get("uri"), str):
            self.session.recorder.confirmed(uri, argument.get("id"), argument.get("version"))

    def document_changed(self, document: Document, delta: Delta) -> None:
        self._next_change.set()
        self._next_change = asyncio.Event()
        may_start = self._may_work_ahead() and not document.being_answered
        self.session.completer.changed(delta, may_start=may_start)

    def suggestion_ready(self, document: Document, offset: int) -> None:
        if self.session.editor.suggestion_ready and not self.session.paused:
            name = {"uri": document.snapshot.uri, "version": document.snapshot.version}
            params = {"textDocument": name, "position": document.position(offset)}
            self.connection.protocol.notify("lsp-llm/suggestionReady", params)

    def cursor_rested(self, document: Document, offset: int) -> None:
        if self._may_work_ahead():
            self.session.completer.rested(document.snapshot, offset)

    def _may_work_ahead(self) -> bool:
        return self.session.settings_known.is_set() and not self.session.paused


async def _suggest(
    session: Session,
    document: Document,
    params: lsp.InlineCompletionParams | lsp.CompletionParams,
    *,
    invoked: bool,
    selected: lsp.SelectedCompletionInfo | None = None,
) -> list[Suggestion]:
    """The text for the cursor, or what would follow the item `selected` in the editor's popup."""
    asked_at = time.monotonic()
    if session.paused or document.being_answered:
        return []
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
        return []
    if not (settings.automatic or _is_asked_for(params)):
        return []
    deadline = _MODELS_SHARE_OF_DEADLINE * settings.popup_deadline_ms / 1000 if in_popup else None
    session.counters["requests"] += 1
    try:
        if invoked:
            found = await session.completer.on_request(assumed, offset, alternatives=True)
        else:
            listens = session.editor.suggestion_ready and not (in_popup or selected)
            found = await session.completer.suggest(
                assumed, offset, deadline=deadline, listens=listens
            )
    except UserError as error:
        session.connection.show_error_once(str(error))
        return []
    if not found or not is_current() or session.paused:
        return []
    session.counters["shown"] += 1
    seconds = time.monotonic() - asked_at
    for each in reversed(found):
        session.recorder.offered(snapshot, offset, each.text, seconds, each.id, each.predicted)
    return found


def _is_asked_for(params: lsp.InlineCompletionParams | lsp.CompletionParams) -> bool:
    """Whether the user asked. A popup that opens by itself after a word looks the same."""
    if isinstance(params, lsp.InlineCompletionParams):
        return params.context.trigger_kind == lsp.InlineCompletionTriggerKind.Invoked
    return not params.context or params.context.trigger_kind == lsp.CompletionTriggerKind.Invoked
