"""Asks the model for an action's edit."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace

from lsp_llm.config.chat import ChatSettings
from lsp_llm.edit import checks, comments
from lsp_llm.edit.actions import BUILT_IN, Recipe, Target, question
from lsp_llm.edit.new_tests import Destination
from lsp_llm.edit.proposed_edit import ProposedEdit, checked, drafted, judged
from lsp_llm.edit.revision import revised
from lsp_llm.edit.streaming import drafting
from lsp_llm.engine.loops import Answer, answer_without_loop
from lsp_llm.engine.protocol import Conversation, Engine, Generation, Message
from lsp_llm.engine.reasoning import without_thinking
from lsp_llm.errors import RequestError
from lsp_llm.text.diff import edits_between
from lsp_llm.text.lines import split_lines, whole_lines
from lsp_llm.text.markdown import fence_for, fenced
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import unix_lines
from lsp_llm.text.tokens import characters_in

FEWEST_CHARACTERS = 16
_TOKENS_TO_SPARE = 128


@dataclass(frozen=True)
class Earlier:
    """A proposal that the user wants changed."""

    text: str
    instruction: str


async def propose(
    recipe: Recipe,
    target: Target,
    engine: Engine,
    settings: ChatSettings,
    destination: Destination | None = None,
    *,
    earlier: Earlier | None = None,
    on_draft: Callable[[ProposedEdit], None] | None = None,
) -> ProposedEdit:
    """Asks the model, and checks its edit. Tests go to `destination`, or else the same file.

    `on_draft` gets the edit as it grows, unchecked.
    """
    if recipe.output == "documentation":
        lines = whole_lines(target.snapshot.text, target.span)
        await asyncio.to_thread(comments.require_undocumented, target.snapshot, lines)
    target = replace(target, request=_own_words(recipe, target))
    destination = destination or Destination(target.snapshot, target.path)
    if earlier and recipe.output == "replace":
        return await _refine(target, earlier, engine, settings, on_draft)
    part, answer = await _ask(recipe, target, engine, settings, destination, earlier, on_draft)
    proposal = await asyncio.to_thread(checked, recipe, part, answer.text, destination)
    return _with_faults_of(answer, proposal, saw_all=part.span == target.span)


async def _refine(
    target: Target,
    earlier: Earlier,
    engine: Engine,
    settings: ChatSettings,
    on_draft: Callable[[ProposedEdit], None] | None,
) -> ProposedEdit:
    """The model rewrites the earlier text as if it were the code. The checks see both steps."""
    rewrite, start = BUILT_IN["rewrite"], target.span.start
    first = ProposedEdit(target.snapshot, target.span, unix_lines(earlier.text))
    assumed = replace(target.snapshot, text=first.result)
    basis = Target(assumed, Span(start, start + len(first.text)), target.path, typed=target.typed)
    basis = replace(basis, request=target.typed)

    def redraft(draft: ProposedEdit) -> None:
        if on_draft:
            on_draft(replace(first, text=draft.text))

    here = Destination(assumed, target.path)
    part, answer = await _ask(rewrite, basis, engine, settings, here, None, redraft)
    both = replace(target, request=f"{earlier.instruction}\n{target.request}".strip())

    def check() -> ProposedEdit:
        unseen = first.text[len(part.code) :]
        code = revised(part, answer.text)
        return judged(rewrite, both, code and code + unseen)

    return _with_faults_of(answer, await asyncio.to_thread(check), saw_all=part.span == basis.span)


async def _ask(
    recipe: Recipe,
    target: Target,
    engine: Engine,
    settings: ChatSettings,
    destination: Destination,
    earlier: Earlier | None,
    on_draft: Callable[[ProposedEdit], None] | None,
) -> tuple[Target, Answer]:
    """The answer, and what the model saw: of a selection that does not fit, the first lines."""
    info = await engine.load()
    part, room = target, characters_in(info.n_ctx) // 2

    def draft(answer: str) -> None:
        if on_draft and (edit := drafted(recipe, part, without_thinking(answer, part.code))):
            on_draft(edit)

    while True:
        messages = _messages(recipe, part, room, destination, earlier)
        request, begun = _request(recipe, part, messages, settings, prefill=info.continues_answers)
        try:
            with drafting(begun, draft) as take:
                answer = await answer_without_loop(engine, request, take, quoted=part.code)
            return part, replace(answer, text=without_thinking(begun + answer.text, part.code))
        except RequestError:
            if destination.example:
                destination = replace(destination, example="")
                continue
            room = min(room, len(part.code)) // 2
            if room < FEWEST_CHARACTERS:
                raise
            part = _head(target, room)


def _messages(
    recipe: Recipe, target: Target, room: int, destination: Destination, earlier: Earlier | None
) -> tuple[Message, ...]:
    guidance = destination.guidance(target)
    if not earlier:
        return (Message("user", question(recipe, target, room, guidance)),)
    first, said = replace(target, typed=earlier.instruction), unix_lines(earlier.text)
    if recipe.output == "tests":  # The proposal is the whole test file.
        added = edits_between(unix_lines(destination.snapshot.text), said)
        said = max((edit.new for edit in added), key=len, default="")
    is_prose = recipe.output == "documentation"
    said = comments.description(said) if is_prose else fenced(said, target.language)
    return (
        Message("user", question(recipe, first, room, guidance)),
        Message("assistant", said),
        Message("user", f"Write all of that again, changed as follows: {target.typed}"),
    )


def _own_words(recipe: Recipe, target: Target) -> str:
    if recipe is BUILT_IN["rewrite"]:
        return target.instruction
    return target.typed if recipe in BUILT_IN.values() else f"{recipe.prompt}\n{target.typed}"


def _request(
    recipe: Recipe,
    target: Target,
    asked: tuple[Message, ...],
    settings: ChatSettings,
    *,
    prefill: bool,
) -> tuple[Generation, str]:
    """The request, and the answer's start: an open code block keeps a model from chatting."""
    limit = max(settings.max_tokens, len(target.code))
    if not prefill or recipe.output == "documentation":
        return Generation(Conversation(asked), default_max_tokens=limit), ""
    if recipe is BUILT_IN["fix"]:  # It is about as long as its code, and the user waits for more.
        limit = min(limit, len(target.code.encode(errors="replace")) // 2 + _TOKENS_TO_SPARE)
    fence = fence_for(target.code)
    begun = f"{fence}{target.language}\n"
    messages = *asked, Message("assistant", begun)
    return Generation(Conversation(messages), default_max_tokens=limit, stop=(f"\n{fence}",)), begun


def _head(target: Target, characters: int) -> Target:
    lines = split_lines(target.code[: characters + 1])
    kept = "".join(lines[:-1] or lines).rstrip("\r\n")
    return replace(target, span=Span(target.span.start, target.span.start + len(kept)))


def _with_faults_of(answer: Answer, proposal: ProposedEdit, *, saw_all: bool) -> ProposedEdit:
    """What went wrong while the model wrote explains whatever else is wrong with its edit."""
    if not saw_all:
        objection = "the selection did not fit the prompt, so the model saw only its start"
        return replace(proposal, objection=objection)
    faults = {"loop": checks.LOOPS, "length": "the answer was cut off"}
    return replace(proposal, objection=faults.get(answer.finish_reason, proposal.objection))
