"""The next edit: by Copilot's request, or as a hint with a quick fix in editors that lack it."""

import asyncio
from dataclasses import replace
from typing import Any

from lsprotocol import types as lsp

from lsp_llm.config.parameters import Parameters
from lsp_llm.errors import RequestError
from lsp_llm.server.document import Document
from lsp_llm.server.feature import Argument, Feature, Json, command, handles
from lsp_llm.server.features.code_actions import command_action
from lsp_llm.server.items import ACCEPTED
from lsp_llm.server.next_edit_hint import Hint
from lsp_llm.server.next_edit_making import make
from lsp_llm.server.session import Session
from lsp_llm.suggest.next_edit.predictor import Predictor, Proposal
from lsp_llm.text.delta import Delta
from lsp_llm.text.strings import unix_lines

APPLY, DISMISS = "lsp-llm.nextEdit", "lsp-llm.dismissEdit"
_SECONDS_TO_END_AN_EDIT = 0.5
_REMEMBERED = 32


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
        self._hint: Hint | None = None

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
            current = self._last_edit[0] if self._last_edit else None
            self.session.tasks.spawn(make(self.session, proposal, current))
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
        hint, proposal = self._hint, self._pending
        if not (hint and proposal and hint.is_at(params.text_document.uri, params.range)):
            return []
        choice: dict[str, object] = {"id": proposal.suggestion.id}
        title = str(hint.diagnostic.message)
        take = command_action(title, APPLY, choice, lsp.CodeActionKind.QuickFix)
        take.diagnostics, take.is_preferred = [hint.diagnostic], True
        if edit := hint.edit_for(proposal):
            take.edit, take.command = edit, None
        return [take, command_action("Dismiss this edit", DISMISS, choice)]

    def document_changed(self, document: Document, delta: Delta) -> None:
        self._predictor.follow(delta)
        self._forget_search()
        if delta.edits:
            self._last_edit = document, delta.edits[-1].new_end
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
        suggestion, opened = proposal.suggestion, self.session.find_open(proposal.snapshot.uri)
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

    async def _hint_when_ended(self, document: Document, cursor: int) -> None:
        await asyncio.sleep(_SECONDS_TO_END_AN_EDIT)
        if not (proposals := await self._propose(document, cursor, other_files=True)):
            return
        self._hint = Hint(self.session, document, cursor, proposals[0])
        self._hint.show()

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
            self._hint.withdraw()
        self._hinting = self._hint = None
