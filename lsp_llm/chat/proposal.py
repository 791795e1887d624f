"""Runs an action that edits, and says whether its edit is safe to apply."""

import asyncio
import difflib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from lsp_llm.chat import checks, comments, new_tests
from lsp_llm.chat.actions import BUILT_IN, Recipe, Target, question
from lsp_llm.chat.blocks import whole_lines
from lsp_llm.chat.code import elides, extract_code, indent_like, margin
from lsp_llm.chat.loops import Answer, answer_without_loop
from lsp_llm.chat.markdown import fence_for
from lsp_llm.chat.new_tests import Destination
from lsp_llm.chat.revision import revised
from lsp_llm.config.chat import ChatSettings
from lsp_llm.engine.protocol import Conversation, Engine, Generation, Message
from lsp_llm.engine.reasoning import without_thinking
from lsp_llm.errors import ModelError, RequestError
from lsp_llm.text.lines import split_lines
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import unix_lines

CHARACTERS_PER_TOKEN = 3
FEWEST_CHARACTERS = 16


@dataclass(frozen=True)
class ProposedEdit:
    """An edit that a model wrote."""

    snapshot: Snapshot
    """The document that it is for."""
    span: Span
    text: str
    """What replaces `span`, with `\\n` line ends."""
    objection: str = ""
    """Why it must be shown rather than applied."""

    @property
    def result(self) -> str:
        old = self.snapshot.text
        return old[: self.span.start] + self.text + old[self.span.end :]

    @property
    def changes_nothing(self) -> bool:
        return self.text == unix_lines(self.span.of(self.snapshot.text))

    def diff(self, path: str) -> str:
        texts = self.snapshot.text, self.result
        before, after = ([line.rstrip("\r\n") for line in split_lines(text)] for text in texts)
        return "\n".join(difflib.unified_diff(before, after, path, path, lineterm=""))


async def propose(
    recipe: Recipe,
    target: Target,
    engine: Engine,
    settings: ChatSettings,
    destination: Destination | None = None,
) -> ProposedEdit:
    """Asks the model, and checks its edit. Tests go to `destination`, or else the same file.

    Of a selection that does not fit the prompt, the model sees the first lines.
    """
    if recipe.output == "documentation":
        lines = whole_lines(target.snapshot.text, target.span)
        await asyncio.to_thread(comments.require_undocumented, target.snapshot, lines)
    target = replace(target, request=_own_words(recipe, target))
    destination = destination or Destination(target.snapshot, target.path)
    info = await engine.load()
    part, room = target, info.n_ctx * CHARACTERS_PER_TOKEN // 2
    while True:
        asked = question(recipe, part, room, destination.guidance(target))
        request, begun = _request(recipe, part, asked, settings, prefill=info.continues_answers)
        try:
            answer = await answer_without_loop(engine, request, quoted=part.code)
            break
        except RequestError:
            if destination.example:
                destination = replace(destination, example="")
                continue
            room = min(room, len(part.code)) // 2
            if room < FEWEST_CHARACTERS:
                raise
            part = _head(target, room)
    answer = replace(answer, text=without_thinking(begun + answer.text, part.code))
    proposal = await asyncio.to_thread(_checked, recipe, part, answer, destination)
    if part.span != target.span:
        objection = "the selection did not fit the prompt, so the model saw only its start"
        return replace(proposal, objection=objection)
    return proposal


def _own_words(recipe: Recipe, target: Target) -> str:
    if recipe is BUILT_IN["rewrite"]:
        return target.instruction
    return target.typed if recipe in BUILT_IN.values() else f"{recipe.prompt}\n{target.typed}"


def _request(
    recipe: Recipe, target: Target, asked: str, settings: ChatSettings, *, prefill: bool
) -> tuple[Generation, str]:
    """The request, and the answer's start: an open code block keeps a model from chatting."""
    message = Message("user", asked)
    limit = max(settings.max_tokens, len(target.code))
    if not prefill or recipe.output == "documentation":
        return Generation(Conversation((message,)), default_max_tokens=limit), ""
    fence = fence_for(target.code)
    begun = f"{fence}{target.language}\n"
    messages = message, Message("assistant", begun)
    return Generation(Conversation(messages), default_max_tokens=limit, stop=(f"\n{fence}",)), begun


def _head(target: Target, characters: int) -> Target:
    lines = split_lines(target.code[: characters + 1])
    kept = "".join(lines[:-1] or lines).rstrip("\r\n")
    return replace(target, span=Span(target.span.start, target.span.start + len(kept)))


def _checked(
    recipe: Recipe, target: Target, answer: Answer, destination: Destination
) -> ProposedEdit:
    code = _code(recipe, target, answer.text)
    if not code.strip():
        raise ModelError("The model wrote nothing usable. Try again, or use a larger chat model.")
    proposal = _place(recipe, target, code, destination)
    if answer.finish_reason == "loop":
        return replace(proposal, objection=checks.LOOPS)
    if answer.finish_reason == "length":
        return replace(proposal, objection="the answer was cut off")
    if proposal.changes_nothing:
        return proposal
    return replace(proposal, objection=next(_objections(recipe, target, code, proposal), ""))


def _code(recipe: Recipe, target: Target, answer: str) -> str:
    """The part of the answer that goes into the file."""
    match recipe.output:
        case "replace":
            return revised(target, answer)
        case "documentation":
            return comments.description(answer)
        case "tests":
            return new_tests.without_code_under_test(extract_code(answer), target)
        case _:
            return extract_code(answer)


def _place(recipe: Recipe, target: Target, code: str, destination: Destination) -> ProposedEdit:
    snapshot = target.snapshot
    lines = whole_lines(snapshot.text, target.span)
    block = lines.of(snapshot.text)
    match recipe.output:
        case "documentation":
            offset, text = comments.documented(snapshot, lines, code)
        case "tests":
            text = new_tests.with_tests(destination, target, indent_like(code, block, ""))
            return ProposedEdit(destination.snapshot, Span(0, len(destination.snapshot.text)), text)
        case "before":
            offset, text = lines.start, indent_like(code, block, margin(block)) + "\n"
        case "after":
            offset, text = lines.end, "\n" + indent_like(code, block, margin(block))
        case _:
            return ProposedEdit(snapshot, target.span, code)
    return ProposedEdit(snapshot, Span(offset, offset), text)


def _objections(recipe: Recipe, target: Target, code: str, proposal: ProposedEdit) -> Iterator[str]:
    if recipe.output == "replace":
        yield from checks.objections_to_revision(target, code, is_fix=recipe is BUILT_IN["fix"])
        return
    if recipe.output != "documentation" and elides(code, target.code):
        yield "the answer leaves code out"
    yield from checks.objections_to_addition(proposal.snapshot, proposal.result, code)
