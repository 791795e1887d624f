"""Code actions on a selection or the enclosing block. The model runs only after one is chosen."""

import asyncio
from dataclasses import replace
from typing import Any, Literal

from lsprotocol import types as lsp
from pydantic import Field

from lsp_llm.chat.document import new_document
from lsp_llm.config.parameters import Parameters
from lsp_llm.context.definitions import referred_to
from lsp_llm.edit.actions import actions_by_name, offered, resolve
from lsp_llm.edit.actions.base import Discuss, EditAction
from lsp_llm.edit.actions.rewriting import APPLY
from lsp_llm.edit.asking import Earlier, propose
from lsp_llm.edit.target import Target
from lsp_llm.engine.pool import is_remote
from lsp_llm.errors import RequestError
from lsp_llm.semantics.checker import Location
from lsp_llm.semantics.errors import Error
from lsp_llm.server import chats, edits, kept_edits
from lsp_llm.server.document import Document
from lsp_llm.server.feature import Argument, Feature, command
from lsp_llm.server.features.code_actions import command_action
from lsp_llm.server.live_proposal import LiveProposal, Run
from lsp_llm.server.next_edit_hint import HINT_SOURCE
from lsp_llm.server.progress import ProgressBar
from lsp_llm.server.proposals import Proposals
from lsp_llm.server.session import Session
from lsp_llm.text.chat_header import is_chat
from lsp_llm.text.delta import Delta
from lsp_llm.text.tokens import characters_in

COMMAND, PROPOSAL_COMMAND = "lsp-llm.action", "lsp-llm.proposal"
_MOST_DIAGNOSTICS = 8
_MOST_DIAGNOSTIC_CHARACTERS = 500


class _Refine(Parameters):
    id: str | None = None
    text: str | None = None
    instruction: str = ""


class _ActionRequest(Parameters):
    action: str = "rewrite"
    uri: str | None = None
    range: dict[str, Any] | None = None
    version: int | None = None
    diagnostics: tuple[str, ...] = ()
    faults: tuple[dict[str, Any], ...] = ()
    """The ranges of the diagnostics."""
    instruction: str = ""
    preview: bool = False
    refine: _Refine | None = None
    answer: str | None = None
    partial_result_token: int | str | None = Field(default=None, alias="partialResultToken")
    work_done_token: int | str | None = Field(default=None, alias="workDoneToken")


class _ProposalRequest(Parameters):
    id: str
    outcome: Literal["kept", "discarded"] | None = None
    apply: bool = False


class Actions(Feature):
    """Offers the actions in the editor's menu, runs the chosen one, and follows its edit."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._proposals = Proposals(session, self._review)

    def document_opened(self, document: Document) -> None:
        self._proposals.document_changed(document)

    def document_changed(self, document: Document, delta: Delta) -> None:
        self._proposals.document_changed(document, delta)

    async def code_actions(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        session = self.session
        await session.current_settings()
        if not (document := session.documents.get(params.text_document.uri)):
            return []
        snapshot, selected = document.snapshot, document.span(params.range)
        unasked = params.context.trigger_kind == lsp.CodeActionTriggerKind.Automatic
        waiting = [
            self._keep_anyway(each)
            for each in ([] if unasked else self._proposals.waiting_at(document, selected)[-1:])
        ]
        if is_chat(snapshot.uri, snapshot.text) or session.workspace.privacy.is_excluded(snapshot):
            return waiting
        faults = [each for each in params.context.diagnostics if each.source != HINT_SOURCE]
        diagnostics = tuple(map(_describe, faults[:_MOST_DIAGNOSTICS]))
        target = Target(snapshot, selected, "", diagnostics)
        argument = {
            "uri": snapshot.uri,
            "version": snapshot.version,
            "range": params.range,
            "diagnostics": diagnostics,
            "faults": [each.range for each in faults[:_MOST_DIAGNOSTICS]],
        }
        actions = await asyncio.to_thread(offered, session.settings.actions, target, unasked)
        return waiting + [
            command_action(action.title, COMMAND, {"action": name, **argument}, action.kind)
            for name, action in actions.items()
        ]

    @command(COMMAND)
    async def run(self, argument: Argument) -> dict[str, Any] | None:
        if not argument:
            hint = "Select some code, and choose an action among the editor's code actions."
            self.connection.show(hint)
            return None
        await self.session.current_settings()
        self.connection.forget_errors()
        request = _ActionRequest.parse(argument)
        run = await self._resolved(request)
        if request.preview:
            return await self._preview(run, request)
        self.session.tasks.spawn(self._carry_out(run, request))
        return None

    @command(PROPOSAL_COMMAND)
    async def proposal(self, argument: Argument) -> dict[str, Any] | None:
        if not argument:
            self.connection.show("Choose Keep anyway among the code actions of a doubted edit.")
            return None
        request = _ProposalRequest.parse(argument)
        if request.outcome:
            self._proposals.end(request.id, kept=request.outcome == "kept")
            return None
        live = self._proposals.require(request.id)
        if not request.apply:
            return live.preview()
        self.session.tasks.spawn(self._proposals.keep_anyway(live))
        return None

    def _keep_anyway(self, live: LiveProposal) -> lsp.CodeAction:
        """As a quick fix it comes first in Helix, above the Send of the chat with the diff."""
        session, document = self.session, live.document
        edit, argument = None, {"id": live.id, "apply": True}
        if document and not session.editor.applies_edits:
            edit = edits.workspace_edit(session, document, live.latest.file.edits)
            argument = {"id": live.id, "outcome": "kept"}
        action = command_action("Keep anyway", PROPOSAL_COMMAND, argument, "quickfix")
        action.edit = edit
        return action

    def _review(self, kept: LiveProposal) -> None:
        if self.session.facts.has_checker and kept.is_for_source:
            self.session.tasks.spawn(kept_edits.review(self.session, kept, self._fix))

    async def _fix(self, document: Document, errors: list[Error]) -> None:
        faults = tuple(each.diagnostic.span for each in errors[:_MOST_DIAGNOSTICS])
        said = tuple(e.diagnostic.message[:_MOST_DIAGNOSTIC_CHARACTERS] for e in errors)
        snapshot, path = document.snapshot, self.session.workspace.locate(document.snapshot)[1]
        self.session.require_readable(snapshot)
        target = Target(snapshot, faults[0], path, said[:_MOST_DIAGNOSTICS], faults)
        action, target = await asyncio.to_thread(resolve, actions_by_name(())["fix"], target)
        await self._carry_out(Run(action, target, document.track(faults[0])), _ActionRequest())

    async def _resolved(self, request: _ActionRequest) -> Run:
        """Fails if the action cannot run."""
        session, refine, instruction = self.session, request.refine, request.instruction.strip()
        if refine and (request.answer is not None or not instruction):
            raise RequestError("To refine a proposal, give an instruction, and no answer.")
        if refine and (refine.id is None) == (refine.text is None):
            raise RequestError("Give refine either the id of a proposal or its text.")
        if refine and refine.id is not None:
            run = self._proposals.require(refine.id).refinement(instruction)
        else:
            run = _requested(session, request)
        if request.answer is None:
            session.require_readable(run.target.snapshot)
        action, target = await asyncio.to_thread(resolve, run.action, run.target)
        return replace(run, action=action, target=target)

    async def _preview(self, run: Run, request: _ActionRequest) -> dict[str, Any]:
        if isinstance(run.action, Discuss):
            with self.session.tasks.stoppable():
                return {"question": await _question(self.session, run), "send": run.action.sends}
        live = await self._proposed(run, request)
        self._proposals.add(live, notify=self.session.editor.proposals)
        return live.preview()

    async def _carry_out(self, run: Run, request: _ActionRequest) -> None:
        if isinstance(run.action, Discuss):
            await _discuss(self.session, run, sends=run.action.sends)
        else:
            await self._proposals.apply_or_show(await self._proposed(run, request))

    async def _proposed(self, run: Run, request: _ActionRequest) -> LiveProposal:
        session, action = self.session, run.action
        assert isinstance(action, EditAction)
        if request.answer is not None:
            proposal = await asyncio.to_thread(action.proposal, run.target, request.answer)
            return LiveProposal(session, run, proposal)
        with (
            session.tasks.stoppable(),
            ProgressBar(session, action.title),
            self._proposals.streaming(run, request.partial_result_token) as on_progress,
        ):
            target = run.target
            files = chats.files_of(session, remote=is_remote(session.settings, "chat"))
            action = await asyncio.to_thread(action.prepare, target, files)
            code = Location(target.snapshot, target.span)
            said = "\n".join([*target.diagnostics, target.instruction])
            passages = await referred_to(code, action.looks_up(target), said, session.facts, files)
            proposal = await propose(
                action,
                target,
                session.engines.for_role("chat"),
                session.settings.chat,
                passages=passages,
                earlier=run.earlier,
                on_progress=on_progress,
            )
        if request.refine and request.refine.id:
            self._proposals.end(request.refine.id, kept=False)
        return LiveProposal(session, run, proposal)


def _describe(diagnostic: lsp.Diagnostic) -> str:
    message = getattr(diagnostic.message, "value", diagnostic.message)
    return str(message)[:_MOST_DIAGNOSTIC_CHARACTERS]


def _requested(session: Session, request: _ActionRequest) -> Run:
    known = actions_by_name(session.settings.actions)
    if not (action := known.get(request.action)):
        raise RequestError(f"Unknown action. The actions are {', '.join(known)}.")
    if request.uri is None or request.range is None:
        raise RequestError("Give the uri and the range of the code.")
    document = session.require_open(request.uri)
    snapshot, refine = document.snapshot, request.refine
    if request.version not in (None, snapshot.version):
        raise RequestError("The document changed after this action was offered. Choose it again.")
    structure = session.connection.protocol.structure
    ranges = (structure(each, lsp.Range) for each in (request.range, *request.faults))
    selected, *faults = map(document.span, ranges)
    path, instruction = session.workspace.locate(snapshot)[1], request.instruction.strip()
    target = Target(snapshot, selected, path, request.diagnostics, tuple(faults), instruction)
    earlier = Earlier(refine.text or "", refine.instruction) if refine else None
    return Run(
        action if request.answer is None else APPLY, target, document.track(selected), earlier
    )


async def _question(session: Session, run: Run) -> str:
    room = 0
    if run.action.quotes_file:
        room = characters_in((await session.engines.for_role("chat").load()).n_ctx) // 2
    return run.action.question(run.target, room)


async def _discuss(session: Session, run: Run, *, sends: bool) -> None:
    beside = run.target.snapshot.path
    if not sends:
        await chats.create_chat(session, new_document(await _question(session, run)), beside)
        return
    with session.tasks.stoppable(), ProgressBar(session, run.action.title):
        asked = await _question(session, run)
        await chats.ask_in_new_chat(session, asked, session.engines.for_role("chat"), beside)
