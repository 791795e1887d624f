"""Code actions on a selection or the enclosing block. The model runs only after one is chosen."""

import asyncio
from dataclasses import replace
from typing import Any

from lsprotocol import types as lsp

from lsp_llm.chat.actions import BUILT_IN, Recipe, Target, question, recipes
from lsp_llm.chat.blocks import block_to_fix, enclosing_block, whole_lines
from lsp_llm.chat.document import is_chat, new_document
from lsp_llm.chat.new_tests import destination_for
from lsp_llm.chat.proposal import CHARACTERS_PER_TOKEN, propose
from lsp_llm.config.parameters import Parameters
from lsp_llm.errors import RequestError
from lsp_llm.server import chats, proposals
from lsp_llm.server.document import Document
from lsp_llm.server.feature import Argument, Feature, command
from lsp_llm.server.features.code_actions import command_action
from lsp_llm.server.next_edit_hint import HINT_SOURCE
from lsp_llm.server.progress import ProgressBar
from lsp_llm.server.session import Session
from lsp_llm.text.snapshot import Span
from lsp_llm.text.tracked import Tracked

COMMAND = "lsp-llm.action"
_MAX_DIAGNOSTICS = 8
_MAX_DIAGNOSTIC_CHARACTERS = 500


class _ActionRequest(Parameters):
    action: str = "rewrite"
    uri: str
    range: dict[str, Any]
    version: int | None = None
    diagnostics: tuple[str, ...] = ()
    faults: tuple[dict[str, Any], ...] = ()
    """The ranges of the diagnostics."""
    instruction: str = ""


class Actions(Feature):
    """Offers the actions in the editor's menu, and runs the one that is chosen."""

    async def code_actions(self, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
        await self.session.current_settings()
        return _offer(self.session, params)

    @command(COMMAND)
    async def run(self, argument: Argument) -> None:
        if not argument:
            hint = "Select some code, and choose an action among the editor's code actions."
            self.connection.show(hint)
            return
        await self.session.current_settings()
        self.connection.forget_errors()
        _start(self.session, _ActionRequest.parse(argument))


def _offer(session: Session, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    document = session.documents.get(params.text_document.uri)
    if document is None or is_chat(document.snapshot.uri, document.snapshot.text):
        return []
    faults = [each for each in params.context.diagnostics if each.source != HINT_SOURCE]
    diagnostics = tuple(map(_describe, faults[:_MAX_DIAGNOSTICS]))
    offered = recipes(session.settings.actions)
    # Editors ask wherever the cursor rests, and show a light bulb if anything is offered.
    unasked = params.context.trigger_kind == lsp.CodeActionTriggerKind.Automatic
    if unasked and not _selection(document, params.range):
        offered = {"fix": offered["fix"]} if diagnostics else {}
    if not offered or session.workspace.is_excluded(document.snapshot):
        return []
    target = _target(session, document, params.range, diagnostics)
    if not target.code.strip():
        return []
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


def _selection(document: Document, selected: lsp.Range) -> Span | None:
    span = document.span(selected)
    # In Helix the cursor is a selection of one character.
    return span if len(span.of(document.snapshot.text).strip()) > 1 else None


def _target(
    session: Session,
    document: Document,
    selected: lsp.Range,
    diagnostics: tuple[str, ...],
    *,
    widen: bool = False,
) -> Target:
    """The code to act on. With `widen`, a selection within one line stands for its block."""
    snapshot = document.snapshot
    span = _selection(document, selected)
    if span:
        lines = whole_lines(snapshot.text, span)
        chosen = snapshot.text[span.start : span.end].strip()
        within_line = "\n" not in chosen and chosen != snapshot.text[slice(*lines)].strip()
        if not within_line:
            span = lines
        elif widen:
            span = None
    span = span or enclosing_block(snapshot, document.offset(selected.start))
    return Target(snapshot, span, session.workspace.locate(snapshot)[1], diagnostics)


def _narrowed_to_faults(target: Target, cursor: Span, faults: list[Span]) -> Target:
    """What Fix works on: the code that has the diagnostics, and no more than was selected."""
    snapshot, text = target.snapshot, target.snapshot.text
    lines = whole_lines(text, cursor)
    # Editors also send the diagnostics of the rest of the line, or of the whole screen.
    faults = [each for each in faults if each.start <= lines.end and lines.start <= each.end]
    blocks = [block_to_fix(snapshot, each) for each in faults or [cursor]]
    start, end = min(each.start for each in blocks), max(each.end for each in blocks)
    if cursor.of(text).strip() == lines.of(text).strip() and len(lines.of(text).strip()) > 1:
        span = Span(max(start, lines.start), min(end, lines.end))
        return replace(target, span=span if faults and span.of(text).strip() else lines)
    return replace(target, span=Span(start, end), faults=tuple(faults or [cursor]))


def _start(session: Session, request: _ActionRequest) -> None:
    known = recipes(session.settings.actions)
    if not (recipe := known.get(request.action)):
        raise RequestError(f"Unknown action. The actions are {', '.join(known)}.")
    document = session.require_open(request.uri)
    if request.version not in (None, document.snapshot.version):
        raise RequestError("The document changed after this action was offered. Choose it again.")
    session.require_readable(document.snapshot)
    selected = session.connection.protocol.structure(request.range, lsp.Range)
    widen = recipe in (BUILT_IN["document"], BUILT_IN["tests"])
    target = _target(session, document, selected, request.diagnostics, widen=widen)
    target = replace(target, typed=request.instruction.strip())
    if recipe is BUILT_IN["fix"]:
        ranges = (session.connection.protocol.structure(each, lsp.Range) for each in request.faults)
        faults = list(map(document.span, ranges))
        target = _narrowed_to_faults(target, document.span(selected), faults)
    if not target.code.strip():
        raise RequestError("There is no code here. Select some.")
    if recipe is BUILT_IN["rewrite"] and not target.instruction:
        raise RequestError(
            "Say what to change in a comment, in or just above the code, or give an instruction."
        )
    if recipe.output in ("chat", "question"):
        session.tasks.spawn(_discuss(session, recipe, target))
    else:
        session.tasks.spawn(_edit(session, document, recipe, target, document.track(target.span)))


async def _discuss(session: Session, recipe: Recipe, target: Target) -> None:
    if recipe.output == "question":
        text = new_document(question(recipe, target, file_characters=0))
        await chats.create_chat(session, text, target.snapshot.path)
        return
    with session.tasks.stoppable(), ProgressBar(session, recipe.title):
        engine = session.engines.for_role("chat")
        room = (await engine.load()).n_ctx * CHARACTERS_PER_TOKEN // 2
        asked = question(recipe, target, room)
        await chats.ask_in_new_chat(session, asked, engine, target.snapshot.path)


async def _edit(
    session: Session, document: Document, recipe: Recipe, target: Target, seen: Tracked
) -> None:
    destination = None
    with session.tasks.stoppable(), ProgressBar(session, recipe.title):
        if recipe.output == "tests":
            destination = await asyncio.to_thread(destination_for, target, chats.files_of(session))
        engine = session.engines.for_role("chat")
        proposal = await propose(recipe, target, engine, session.settings.chat, destination)
    if not proposal.objection and proposal.changes_nothing:
        session.connection.show("The model proposes no change.")
        return
    if not proposal.objection:
        applied = await (
            proposals.add_tests(session, proposal, destination)
            if destination
            else proposals.apply(session, document, proposal, target.span, seen)
        )
        if applied:
            return
        objection = "the code changed meanwhile, or the editor refused the edit"
        proposal = replace(proposal, objection=objection)
    await proposals.show_refused(session, proposal, recipe.title, (destination or target).path)
