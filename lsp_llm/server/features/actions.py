"""Code actions on a selection or the enclosing block. The model runs only after one is chosen."""

import asyncio
from dataclasses import replace
from typing import Any

from lsprotocol import types as lsp

from lsp_llm.chat.actions import BUILT_IN, Recipe, Target, question, recipes
from lsp_llm.chat.blocks import enclosing_block, whole_lines
from lsp_llm.chat.document import is_chat, new_document
from lsp_llm.chat.markdown import fenced
from lsp_llm.chat.proposal import CHARACTERS_PER_TOKEN, Proposal, propose
from lsp_llm.config.parameters import Parameters
from lsp_llm.errors import RequestError
from lsp_llm.server import chats, edits
from lsp_llm.server.document import Document
from lsp_llm.server.feature import Argument, Feature, command
from lsp_llm.server.features.code_actions import command_action
from lsp_llm.server.features.next_edit import HINT_SOURCE
from lsp_llm.server.progress import ProgressBar
from lsp_llm.server.session import Session
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import unix_lines
from lsp_llm.text.tracked import Tracked

COMMAND = "lsp-llm.action"
_MAX_DIAGNOSTICS = 8
_MAX_DIAGNOSTIC_CHARACTERS = 500


class _ActionRequest(Parameters):
    action: str
    uri: str
    range: dict[str, Any]
    version: int | None = None
    diagnostics: tuple[str, ...] = ()


class Actions(Feature):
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


def _start(session: Session, request: _ActionRequest) -> None:
    known = recipes(session.settings.actions)
    if not (recipe := known.get(request.action)):
        raise RequestError(f"Unknown action. The actions are {', '.join(known)}.")
    document = session.require_open(request.uri)
    if request.version not in (None, document.snapshot.version):
        raise RequestError("The document changed after this action was offered. Choose it again.")
    session.require_readable(document.snapshot)
    selected = session.connection.protocol.structure(request.range, lsp.Range)
    # For a quick fix, editors select the word that the diagnostic underlines.
    widen = recipe in (BUILT_IN["fix"], BUILT_IN["document"], BUILT_IN["tests"])
    target = _target(session, document, selected, request.diagnostics, widen=widen)
    if not target.code.strip():
        raise RequestError("There is no code here. Select some.")
    if recipe is BUILT_IN["rewrite"] and not target.instruction:
        raise RequestError("Say what to change in a comment, in or just above the code.")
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
    with session.tasks.stoppable(), ProgressBar(session, recipe.title):
        engine = session.engines.for_role("chat")
        proposal = await propose(recipe, target, engine, session.settings.chat)
    if not proposal.objection and proposal.text == unix_lines(target.code):
        session.connection.show("The model proposes no change.")
        return
    if not (proposal.objection or await _apply(session, document, target, proposal, seen)):
        objection = "the code changed meanwhile, or the editor refused the edit"
        proposal = replace(proposal, objection=objection)
    if proposal.objection:
        verdict = f"Not applied: {proposal.objection}."
        session.connection.warn(verdict)
        diff = await asyncio.to_thread(proposal.diff, target)
        answer = f"{verdict}\n\n{fenced(diff, 'diff')}"
        text = new_document(f"{recipe.title}, in `{target.path}`.", answer)
        await chats.create_chat(session, text, target.snapshot.path)


async def _apply(
    session: Session, document: Document, target: Target, proposal: Proposal, seen: Tracked
) -> bool:
    """Makes the edit, if all from the selection to its place is as it was. It may have moved."""
    start, end = (
        min(target.span.start, proposal.span.start),
        max(target.span.end, proposal.span.end),
    )
    moved = seen.span.start - target.span.start
    now, then = document.snapshot.text, target.snapshot.text
    # Text typed right after the selection is beside the span, yet changes its last line.
    if start + moved < 0 or now[start + moved : end + moved + 1] != then[start : end + 1]:
        return False
    place = document.track(Span(proposal.span.start + moved, proposal.span.end + moved))
    guard = document.track(Span(start + moved, end + moved))
    return await edits.replace(session, document, place, proposal.text, guard) is not None
