"""The next edit: by Copilot's request, or as a hint with a quick fix in editors that lack it."""

import asyncio
import contextlib
from dataclasses import replace
from typing import Any

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from lsp_llm.config.parameters import Parameters
from lsp_llm.errors import RequestError
from lsp_llm.server import edits
from lsp_llm.server.document import Document
from lsp_llm.server.feature import Argument, Feature, Json, command, handles
from lsp_llm.server.features.code_actions import command_action
from lsp_llm.server.items import ACCEPTED
from lsp_llm.server.session import Session
from lsp_llm.suggest.next_edit.predictor import Predictor, Proposal
from lsp_llm.text.edit import Change
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import line_start, unix_lines
from lsp_llm.workspace.reading import read_text

APPLY, DISMISS = "lsp-llm.nextEdit", "lsp-llm.dismissEdit"
HINT_SOURCE = "lsp-llm"
_SECONDS_TO_END_AN_EDIT = 0.5
_SECONDS_TO_OPEN = 2.0
_REMEMBERED = 32
_QUOTED_CHARACTERS = 60


class _Choice(Parameters):
    id: str | None = None


class NextEdit(Feature):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._predictor = Predictor(session.workspace)
        self._editor_asks = False
        self._last_edit: tuple[Document, int] | None = None
        self._search: asyncio.Task[list[Proposal]] | None = None
        """The latest since the last change, if there was one."""
        self._hinting: asyncio.Task[None] | None = None
        self._pending: Proposal | None = None
        self._offered: list[Proposal] = []
        self._hint: tuple[Document, lsp.Diagnostic] | None = None

    @handles("textDocument/copilotInlineEdit")
    async def inline_edit(self, plain: Json) -> dict[str, Any]:
        """Never fails and is never null: copilot-lsp copes with neither."""
        self._editor_asks = True
        self._withdraw_hint()
        try:
            params = self.connection.protocol.structure(plain, lsp.TextDocumentPositionParams)
        except RequestError:
            return {"edits": []}
        document = self.session.documents.get(params.text_document.uri)
        if not document or plain["textDocument"].get("version") not in (
            None,
            document.snapshot.version,
        ):
            return {"edits": []}
        cursor, other_files = document.offset(params.position), self.session.editor.next_edit
        proposals = await self._propose(document, cursor, other_files=other_files)
        return {"edits": list(map(self._inline_edit_of, proposals))}

    @handles("textDocument/didShowInlineEdit")
    def did_show(self, _params: Json) -> None:
        """Copilot's clients send this, and it tells us nothing new."""

    @handles("textDocument/didFocus")
    def did_focus(self, _params: Json) -> None:
        """Likewise: each request names its document."""

    @command(APPLY)
    async def apply(self, argument: Argument) -> None:
        if self._last_edit and not (self._search and self._search.done()) and not argument:
            await self._propose(*self._last_edit, other_files=True)
        if proposal := self._chosen(argument):
            self._clear()
            # Editors that wait for the command's reply would never get to apply the edit.
            self.session.tasks.spawn(self._make(proposal))
        else:
            self.connection.show("There is no next edit to make.")

    @command(DISMISS)
    async def dismiss(self, argument: Argument) -> None:
        if proposal := self._chosen(argument):
            self._predictor.dismiss(proposal)
            self._offered.remove(proposal)
            if proposal is self._pending:
                self._clear()

    async def code_actions(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        if not (self._hint and (proposal := self._pending)):
            return []
        document, hint = self._hint
        is_here = (
            params.range.start.line <= hint.range.end.line
            and hint.range.start.line <= params.range.end.line
        )
        if params.text_document.uri != document.snapshot.uri or not is_here:
            return []
        choice: dict[str, object] = {"id": proposal.suggestion.id}
        take = command_action(str(hint.message), APPLY, choice, lsp.CodeActionKind.QuickFix)
        take.diagnostics, take.is_preferred = [hint], True
        if proposal.snapshot is document.snapshot:
            name = lsp.OptionalVersionedTextDocumentIdentifier(
                document.snapshot.uri, document.snapshot.version
            )
            edit = lsp.TextEdit(document.range(proposal.suggestion.span), proposal.suggestion.text)
            take.edit = lsp.WorkspaceEdit(document_changes=[lsp.TextDocumentEdit(name, [edit])])
            take.command = None
        return [take, command_action("Dismiss this edit", DISMISS, choice)]

    def document_changed(self, document: Document, change: Change) -> None:
        self._predictor.follow(change)
        self._forget_search()
        if change.edits:
            self._last_edit = document, change.edits[-1].new_end
        shows_them = self._editor_asks or self.session.editor.next_edit
        if self._last_edit and self.session.settings.next_edit.hints and not shows_them:
            self._hinting = self.session.tasks.spawn(self._hint_when_ended(*self._last_edit))

    def document_closed(self, document: Document) -> None:
        is_proposed_in = self._pending and self._pending.snapshot is document.snapshot
        if is_proposed_in or (self._last_edit and self._last_edit[0] is document):
            self._forget_search()
            self._last_edit = None

    def settings_changed(self) -> None:
        settings, pending = self.session.settings.next_edit, self._pending
        if not settings.enabled or (
            pending and self.session.workspace.is_excluded(pending.snapshot)
        ):
            self._forget_search()
        elif not settings.hints:
            self._withdraw_hint()

    async def _propose(
        self, document: Document, cursor: int, *, other_files: bool
    ) -> list[Proposal]:
        """A change, or a newer call, makes this one return nothing."""
        session, snapshot = self.session, document.snapshot
        settings = await session.current_settings()
        is_stale = document.snapshot is not snapshot or not session.is_open(document)
        if is_stale or session.paused or document.being_answered or not settings.next_edit.enabled:
            return []
        if not session.completer.serves(snapshot):
            return []
        engine = session.engines.for_role("completion")
        may_ask = (
            settings.next_edit.use_model
            and settings.completion.automatic
            and engine.status.state == "ready"
        )
        if self._search:
            self._search.cancel()
        search = self._search = session.tasks.spawn(
            self._predictor.propose(
                snapshot,
                cursor,
                settings.next_edit,
                engine if may_ask else None,
                other_files=other_files and settings.next_edit.other_files,
            )
        )
        await asyncio.wait([search])
        if search is not self._search or search.cancelled() or search.exception():
            return []
        proposals = [
            self._remember(each)
            for each in search.result()
            if session.completer.serves(each.snapshot)
        ]
        self._pending = proposals[0] if proposals else None
        return proposals

    def _remember(self, proposal: Proposal) -> Proposal:
        """A proposal that is made again keeps its id."""
        for known in self._offered:
            is_same = replace(known.suggestion, id=proposal.suggestion.id) == proposal.suggestion
            if is_same and known.snapshot == proposal.snapshot:
                return known
        self._offered = [*self._offered[-_REMEMBERED:], proposal]
        return proposal

    def _chosen(self, argument: Argument) -> Proposal | None:
        if (wanted := _Choice.parse(argument or {}).id) is None:
            return self._pending
        return next((each for each in self._offered if each.suggestion.id == wanted), None)

    def _inline_edit_of(self, proposal: Proposal) -> dict[str, Any]:
        suggestion, opened = proposal.suggestion, self._open_document(proposal)
        document = opened or Document(proposal.snapshot, self.session.editor.encoding)
        name = {"uri": document.snapshot.uri, "version": opened and opened.snapshot.version}
        accepted = {
            "title": "Accept",
            "command": ACCEPTED,
            "arguments": [name | {"id": suggestion.id}],
        }
        return {
            "id": suggestion.id,
            "textDocument": name,
            "range": document.range(suggestion.span),
            "old": unix_lines(proposal.old),
            "text": unix_lines(suggestion.text),
            "command": accepted,
        }

    def _open_document(self, proposal: Proposal) -> Document | None:
        with contextlib.suppress(RequestError):
            return self.session.require_open(proposal.snapshot.uri)
        return None

    async def _hint_when_ended(self, document: Document, cursor: int) -> None:
        await asyncio.sleep(_SECONDS_TO_END_AN_EDIT)
        if not (proposals := await self._propose(document, cursor, other_files=True)):
            return
        proposal, message = proposals[0], _described(proposals[0])
        span = proposal.suggestion.span
        if proposal.snapshot is not document.snapshot:
            span = Span(cursor, cursor)
            message += f" in {self.session.workspace.locate(proposal.snapshot)[1]}"
        place = document.range(_visible(document.snapshot.text, span))
        hint = lsp.Diagnostic(place, message, lsp.DiagnosticSeverity.Hint, source=HINT_SOURCE)
        self._hint = document, hint
        self._publish(document, [hint])

    async def _make(self, proposal: Proposal) -> None:
        suggestion, path = proposal.suggestion, proposal.snapshot.path
        document = self._open_document(proposal)
        if not (document and self._last_edit and self._last_edit[0] is document):
            document = await self._show(proposal)
        if document:
            is_made = document.snapshot.text == proposal.snapshot.text and await edits.send_edit(
                self.session, document, suggestion.span, suggestion.text, document.snapshot.version
            )
        else:
            unseen = Document(proposal.snapshot, self.session.editor.encoding)
            saved = await asyncio.to_thread(read_text, path) if path else None
            is_made = saved == proposal.snapshot.text and await edits.send_edit(
                self.session, unseen, suggestion.span, suggestion.text, None
            )
        if not is_made:
            self.connection.warn(
                "Not applied: the text has changed, or the editor refused the edit."
            )

    async def _show(self, proposal: Proposal) -> Document | None:
        """Takes the user to another file. Returns its document once the editor has opened it."""
        place = Document(proposal.snapshot, self.session.editor.encoding).range(
            proposal.suggestion.span
        )
        params = lsp.ShowDocumentParams(proposal.snapshot.uri, take_focus=True, selection=place)
        with contextlib.suppress(JsonRpcException, TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_OPEN):
                await self.connection.window_show_document_async(params)
                await edits.wait_until(
                    lambda: bool(self._open_document(proposal)), _SECONDS_TO_OPEN
                )
        return self._open_document(proposal)

    def _forget_search(self) -> None:
        if self._search:
            self._search.cancel()
        self._search = None
        self._clear()

    def _clear(self) -> None:
        self._pending = None
        self._withdraw_hint()

    def _withdraw_hint(self) -> None:
        if self._hinting:
            self._hinting.cancel()
        if self._hint:
            self._publish(self._hint[0], [])
        self._hinting = self._hint = None

    def _publish(self, document: Document, hints: list[lsp.Diagnostic]) -> None:
        snapshot = document.snapshot
        self.connection.text_document_publish_diagnostics(
            lsp.PublishDiagnosticsParams(snapshot.uri, hints, snapshot.version)
        )


def _described(proposal: Proposal) -> str:
    old, new = _quoted(proposal.old), _quoted(proposal.suggestion.text)
    return f"{old} → {new}" if old and new else f"Add {new}" if new else f"Delete {old}"


def _quoted(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _QUOTED_CHARACTERS else f"{line[:_QUOTED_CHARACTERS]}…"


def _visible(text: str, span: Span) -> Span:
    """A span with something to underline."""
    if span.start < span.end:
        return span
    if span.start > line_start(text, span.start):
        return Span(span.start - 1, span.start)
    return span if text[span.start : span.start + 1] in "\r\n" else Span(span.start, span.start + 1)
