"""Code actions on a selection or the enclosing block. The model runs only after one is chosen."""

import asyncio
from dataclasses import dataclass, replace
from typing import Any

from lsprotocol import types as lsp
from pydantic import Field

from lsp_llm.chat.document import is_chat, new_document
from lsp_llm.config.parameters import Parameters
from lsp_llm.edit.actions import BUILT_IN, WRITE, Recipe, Target, question, recipes
from lsp_llm.edit.new_tests import Destination, destination_for
from lsp_llm.edit.placement import placed
from lsp_llm.edit.proposal import Earlier, propose
from lsp_llm.edit.proposed_edit import ProposedEdit
from lsp_llm.errors import RequestError
from lsp_llm.server import chats, proposals
from lsp_llm.server.document import Document
from lsp_llm.server.feature import Argument, Feature, command
from lsp_llm.server.features.code_actions import command_action
from lsp_llm.server.next_edit_hint import HINT_SOURCE
from lsp_llm.server.progress import ProgressBar
from lsp_llm.server.proposals import Watched
from lsp_llm.server.session import Session
from lsp_llm.server.targets import narrowed_to_faults, selection, target_at
from lsp_llm.text.snapshot import Span
from lsp_llm.text.tokens import characters_in

COMMAND = "lsp-llm.action"
_MAX_DIAGNOSTICS = 8
_MAX_DIAGNOSTIC_CHARACTERS = 500
_APPLY = Recipe("Apply", "", "replace")


class _Refine(Parameters):
    text: str
    instruction: str = ""


class _ActionRequest(Parameters):
    action: str = "rewrite"
    uri: str
    range: dict[str, Any]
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


@dataclass(frozen=True)
class _Chosen:
    """An action that is about to run."""

    request: _ActionRequest
    recipe: Recipe
    code: Watched

    @property
    def title(self) -> str:
        is_typed = self.recipe is BUILT_IN["rewrite"] and self.code.target.typed
        return "Edit" if is_typed else self.recipe.title

    @property
    def is_discussion(self) -> bool:
        return self.recipe.output in ("chat", "question")


class Actions(Feature):
    """Offers the actions in the editor's menu, and runs the one that is chosen."""

    async def code_actions(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        await self.session.current_settings()
        return _offer(self.session, params)

    @command(COMMAND)
    async def run(self, argument: Argument) -> dict[str, Any] | None:
        if not argument:
            hint = "Select some code, and choose an action among the editor's code actions."
            self.connection.show(hint)
            return None
        await self.session.current_settings()
        self.connection.forget_errors()
        chosen = _chosen(self.session, _ActionRequest.parse(argument))
        if chosen.request.preview:
            return await _preview(self.session, chosen)
        self.session.tasks.spawn(
            (_discuss if chosen.is_discussion else _edit)(self.session, chosen)
        )
        return None


def _offer(session: Session, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    document = session.documents.get(params.text_document.uri)
    if document is None or is_chat(document.snapshot.uri, document.snapshot.text):
        return []
    faults = [each for each in params.context.diagnostics if each.source != HINT_SOURCE]
    diagnostics = tuple(map(_describe, faults[:_MAX_DIAGNOSTICS]))
    offered = recipes(session.settings.actions)
    # Editors ask wherever the cursor rests, and show a light bulb if anything is offered.
    unasked = params.context.trigger_kind == lsp.CodeActionTriggerKind.Automatic
    if unasked and not selection(document, params.range):
        offered = {"fix": offered["fix"]} if diagnostics else {}
    if not offered or session.workspace.is_excluded(document.snapshot):
        return []
    target = target_at(session, document, params.range, diagnostics)
    if not target.code.strip():  # A missing closer is often reported on a blank line.
        offered = {"fix": offered["fix"]} if document.snapshot.text.strip() else {}
    argument = {
        "uri": document.snapshot.uri,
        "version": document.snapshot.version,
        "range": params.range,
        "diagnostics": diagnostics,
        "faults": [each.range for each in faults[:_MAX_DIAGNOSTICS]],
    }
    return [
        command_action(recipe.title, COMMAND, {"action": name, **argument}, recipe.kind)
        for name, recipe in offered.items()
        if (recipe is not BUILT_IN["fix"] or diagnostics)
        and (recipe is not BUILT_IN["rewrite"] or target.instruction)
    ]


def _describe(diagnostic: lsp.Diagnostic) -> str:
    message = getattr(diagnostic.message, "value", diagnostic.message)
    return str(message)[:_MAX_DIAGNOSTIC_CHARACTERS]


def _target(
    session: Session, document: Document, recipe: Recipe, request: _ActionRequest
) -> Target:
    structure = session.connection.protocol.structure
    selected = structure(request.range, lsp.Range)
    widen = recipe in (BUILT_IN["document"], BUILT_IN["tests"])
    target = target_at(session, document, selected, request.diagnostics, widen=widen)
    target = replace(target, typed=request.instruction.strip())
    if request.answer is not None and not selection(document, selected):
        cursor = document.offset(selected.start)
        return replace(target, span=Span(cursor, cursor))
    if recipe is BUILT_IN["fix"]:
        faults = [document.span(structure(each, lsp.Range)) for each in request.faults]
        return narrowed_to_faults(target, document.span(selected), faults)
    return target


def _chosen(session: Session, request: _ActionRequest) -> _Chosen:
    """Fails at once if the action cannot run. From here on, the target is followed."""
    known = recipes(session.settings.actions)
    if not (recipe := known.get(request.action)):
        raise RequestError(f"Unknown action. The actions are {', '.join(known)}.")
    document = session.require_open(request.uri)
    if request.version not in (None, document.snapshot.version):
        raise RequestError("The document changed after this action was offered. Choose it again.")
    if request.refine and (request.answer is not None or not request.instruction.strip()):
        raise RequestError("To refine a proposal, give an instruction, and no answer.")
    if request.answer is not None:
        recipe = _APPLY
    else:
        session.require_readable(document.snapshot)
    target = _target(session, document, recipe, request)
    if recipe is BUILT_IN["rewrite"] and target.typed and not target.code.strip():
        recipe = WRITE
    if not target.code.strip() and recipe not in (WRITE, _APPLY):
        raise RequestError("There is no code here. Select some.")
    if recipe is BUILT_IN["rewrite"] and not target.instruction:
        raise RequestError(
            "Say what to change in a comment, in or just above the code, or give an instruction."
        )
    return _Chosen(request, recipe, Watched(document, target, document.track(target.span)))


async def _question(session: Session, chosen: _Chosen) -> str:
    room = 0
    if "{file}" in chosen.recipe.prompt:
        room = characters_in((await session.engines.for_role("chat").load()).n_ctx) // 2
    return question(chosen.recipe, chosen.code.target, room)


async def _discuss(session: Session, chosen: _Chosen) -> None:
    beside = chosen.code.target.snapshot.path
    if chosen.recipe.output == "question":
        await chats.create_chat(session, new_document(await _question(session, chosen)), beside)
        return
    with session.tasks.stoppable(), ProgressBar(session, chosen.recipe.title):
        asked = await _question(session, chosen)
        await chats.ask_in_new_chat(session, asked, session.engines.for_role("chat"), beside)


async def _proposal(session: Session, chosen: _Chosen) -> tuple[ProposedEdit, Destination | None]:
    request, recipe, target = chosen.request, chosen.recipe, chosen.code.target
    if request.answer is not None:
        return await asyncio.to_thread(placed, target, request.answer), None
    destination = None
    with session.tasks.stoppable(), ProgressBar(session, chosen.title):
        if recipe.output == "tests":
            destination = await asyncio.to_thread(destination_for, target, chats.files_of(session))
        refine, token = request.refine, request.partial_result_token
        proposal = await propose(
            recipe,
            target,
            session.engines.for_role("chat"),
            session.settings.chat,
            destination,
            earlier=Earlier(refine.text, refine.instruction) if refine else None,
            on_draft=None if token is None else proposals.draft_sender(session, target, token),
        )
    return proposal, destination


async def _preview(session: Session, chosen: _Chosen) -> dict[str, Any]:
    if chosen.is_discussion:
        with session.tasks.stoppable():
            asked = await _question(session, chosen)
        return {"question": asked, "send": chosen.recipe.output == "chat"}
    proposal, destination = await _proposal(session, chosen)
    return proposals.preview(session, chosen.code, proposal, destination) | {"title": chosen.title}


async def _edit(session: Session, chosen: _Chosen) -> None:
    proposal, destination = await _proposal(session, chosen)
    if not proposal.objection and proposal.changes_nothing:
        session.connection.show("The model proposes no change.")
        return
    if not proposal.objection:
        applied = await (
            proposals.add_tests(session, proposal, destination)
            if destination
            else proposals.apply(session, chosen.code, proposal)
        )
        if applied:
            return
        proposal = replace(
            proposal, objection=f"{proposals.CHANGED}, or the editor refused the edit"
        )
    path = (destination or chosen.code.target).path
    await proposals.show_refused(session, proposal, chosen.title, path)
