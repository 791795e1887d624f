"""The next edit: by Copilot's request, or as a hint with a quick fix in editors that lack it."""

import asyncio
from typing import Any

from lsprotocol import types as lsp

from lsp_llm.config.parameters import Parameters
from lsp_llm.errors import RequestError
from lsp_llm.learning.history import NEXT_EDITS_SHOWN, NEXT_EDITS_TAKEN
from lsp_llm.server.document import Document
from lsp_llm.server.feature import Argument, Feature, Json, command, handles
from lsp_llm.server.features.code_actions import command_action
from lsp_llm.server.items import ACCEPTED
from lsp_llm.server.next_edit_hint import Hint
from lsp_llm.server.next_edit_making import make, selection_of
from lsp_llm.server.session import Session
from lsp_llm.suggest.next_edit.next_edit import NextEdit
from lsp_llm.suggest.next_edit.predictor import Predictor, Wanted
from lsp_llm.suggest.next_edit.rewrite.rewriter import LAYOUTS, EditModel, layout_name
from lsp_llm.text.delta import Delta
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import unix_lines

APPLY, DISMISS, JUMPED = "lsp-llm.nextEdit", "lsp-llm.dismissEdit", "lsp-llm.jumped"
_SECONDS_TO_END_AN_EDIT = 0.5
_SECONDS_FOR_ERRORS = 1.5
_REMEMBERED = 32


class _Choice(Parameters):
    id: str | None = None


class NextEdits(Feature):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._predictor = Predictor(session.workspace, session.facts)
        self._editor_asks = False
        self._last_edit: tuple[Document, int] | None = None
        self._search: asyncio.Task[list[NextEdit]] | None = None
        """The latest since the last change, if there was one."""
        self._hinting: asyncio.Task[None] | None = None
        self._pending: NextEdit | None = None
        self._offered: list[NextEdit] = []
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
        cursor, moves_cursor = document.offset(params.position), self.session.editor.next_edit
        proposals = await self._propose(document, cursor, moves_cursor=moves_cursor)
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
            await self._propose(*self._last_edit, moves_cursor=True)
        if proposal := self._chosen(argument):
            self._clear()
            self._jumped(proposal)
            # Editors that wait for the command's reply would never get to apply the edit.
            current = self._last_edit[0] if self._last_edit else None
            self.session.tasks.spawn(make(self.session, proposal, current))
        else:
            self.connection.show("There is no next edit to make.")

    @command(JUMPED)
    async def jumped(self, argument: Argument) -> None:
        if proposal := self._chosen(argument):
            self._jumped(proposal)
            self._clear()

    @command(DISMISS)
    async def dismiss(self, argument: Argument) -> None:
        if proposal := self._chosen(argument):
            self._predictor.feedback.dismiss(proposal)
            self._offered.remove(proposal)
            if proposal is self._pending:
                self._clear()

    async def code_actions(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        hint, proposal = self._hint, self._pending
        if not (hint and proposal and hint.is_at(params.text_document.uri, params.range)):
            return []
        choice: dict[str, object] = {"id": proposal.change.id}
        title = str(hint.diagnostic.message)
        take = command_action(title, APPLY, choice, lsp.CodeActionKind.QuickFix)
        editor = self.session.editor
        take.diagnostics, take.is_preferred = [hint.diagnostic], editor.preferred_actions or None
        if editor.action_literals and (edit := hint.edit_for(proposal)):
            take.edit, take.command = edit, None
        return [take, command_action("Dismiss this edit", DISMISS, choice)]

    def document_changed(self, document: Document, delta: Delta) -> None:
        if self._predictor.feedback.follow(delta):
            self.session.recorder.count(NEXT_EDITS_TAKEN, delta.after)
        self._forget_search()
        if delta.edits:
            self._last_edit = document, delta.edits[-1].new_end
        self._hint_soon()

    def cursor_rested(self, document: Document, offset: int) -> None:
        if self.session.settings.next_edit.enabled and not self.session.paused:
            self.session.facts.references.cursor_rested(document.snapshot, offset)

    def errors_reported(self) -> None:
        if self._pending or (self._search and not self._search.done()):
            return
        if self.session.editor.next_edit:
            self.connection.notify("lsp-llm/nextEditReady", {})
        else:
            self._hint_soon()

    def document_closed(self, document: Document) -> None:
        is_proposed_in = self._pending and self._pending.snapshot is document.snapshot
        if is_proposed_in or (self._last_edit and self._last_edit[0] is document):
            self._forget_search()
            self._last_edit = None

    def settings_changed(self) -> None:
        settings, pending = self.session.settings.next_edit, self._pending
        if not settings.enabled or (
            pending and self.session.workspace.privacy.is_excluded(pending.snapshot)
        ):
            self._forget_search()
        elif not settings.hints:
            self._withdraw_hint()

    async def _propose(
        self, document: Document, cursor: int, *, moves_cursor: bool
    ) -> list[NextEdit]:
        """A change, or a newer call, makes this one return nothing."""
        session, snapshot = self.session, document.snapshot
        settings = await session.current_settings()
        is_stale = document.snapshot is not snapshot or not session.is_open(document)
        if is_stale or session.paused or document.being_answered or not settings.next_edit.enabled:
            return []
        if not session.completer.serves(snapshot):
            return []
        engine = session.engines.for_role("completion")
        may_ask = settings.next_edit.use_model and settings.completion.automatic
        if self._search:
            self._search.cancel()
        other_files = moves_cursor and settings.next_edit.other_files

        def serves(file: Snapshot) -> bool:
            return (other_files or file.uri == snapshot.uri) and session.completer.serves(file)

        model = engine if may_ask and engine.status.state == "ready" else None
        editing = session.engines.for_next_edits() if may_ask else None
        edit_model = EditModel(editing, LAYOUTS[layout_name(settings)]) if editing else None
        wanted = Wanted(settings.next_edit.confidence, serves, moves_cursor, model, edit_model)
        search = self._search = session.tasks.spawn(self._searched(snapshot, cursor, wanted))
        await asyncio.wait([search])
        if search is not self._search or search.cancelled() or search.exception():
            return []
        is_new = search.result() and search.result()[0] not in self._offered
        proposals = list(map(self._remember, search.result()))
        self._pending = proposals[0] if proposals else None
        if is_new:
            session.recorder.count(NEXT_EDITS_SHOWN, snapshot)
        return proposals

    async def _searched(self, snapshot: Snapshot, cursor: int, wanted: Wanted) -> list[NextEdit]:
        """If there is nothing, the other server may be about to report what the edit broke."""
        facts = self.session.facts
        is_behind = facts.has_checker and not facts.errors.has_caught_up
        if (found := await self._predictor.propose(snapshot, cursor, wanted)) or not is_behind:
            return found
        await facts.errors.catch_up(_SECONDS_FOR_ERRORS)
        has_news = facts.errors.has_caught_up
        return await self._predictor.propose(snapshot, cursor, wanted) if has_news else []

    def _remember(self, proposal: NextEdit) -> NextEdit:
        """A proposal that is made again keeps its id."""
        if known := next((each for each in self._offered if each == proposal), None):
            return known
        self._offered = [*self._offered[-_REMEMBERED:], proposal]
        return proposal

    def _jumped(self, proposal: NextEdit) -> None:
        """A jump leaves no trace in the text, by which it could be known to have been taken."""
        if proposal.is_jump:
            self._predictor.feedback.dismiss(proposal)
            self.session.recorder.count(NEXT_EDITS_TAKEN, proposal.snapshot)

    def _chosen(self, argument: Argument) -> NextEdit | None:
        if (wanted := _Choice.parse(argument or {}).id) is None:
            return self._pending
        return next((each for each in self._offered if each.change.id == wanted), None)

    def _inline_edit_of(self, proposal: NextEdit) -> dict[str, Any]:
        edit, opened = proposal.edit, self.session.find_open(proposal.snapshot.uri)
        editor, id_ = self.session.editor, {"id": proposal.change.id}
        document = opened or editor.document(proposal.snapshot)
        name = {"uri": document.snapshot.uri, "version": opened and opened.snapshot.version}
        taken = (JUMPED, [id_]) if proposal.is_jump else (ACCEPTED, [name | id_])
        item = id_ | {
            "textDocument": name,
            "range": document.range(edit.span),
            "old": unix_lines(edit.old),
            "text": unix_lines(edit.new),
            "command": lsp.Command("Accept", taken[0], arguments=taken[1]),
        }
        if proposal.message:
            item["message"] = proposal.message
        if selection := selection_of(proposal):
            item["selection"] = editor.document(selection[0]).range(selection[1])
        return item

    def _hint_soon(self) -> None:
        shows_them = self._editor_asks or self.session.editor.next_edit
        if self._last_edit and self.session.settings.next_edit.hints and not shows_them:
            self._withdraw_hint()
            self._hinting = self.session.tasks.spawn(self._hint_when_ended(*self._last_edit))

    async def _hint_when_ended(self, document: Document, cursor: int) -> None:
        await asyncio.sleep(_SECONDS_TO_END_AN_EDIT)
        if not (proposals := await self._propose(document, cursor, moves_cursor=True)):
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
