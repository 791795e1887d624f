"""Asks the model for an action's edit."""

import asyncio
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from lsp_llm.config.chat import ChatSettings
from lsp_llm.context.files import Reference
from lsp_llm.edit.actions.base import EditAction, nothing_usable
from lsp_llm.edit.actions.rewriting import REWRITE, Rewrite
from lsp_llm.edit.answers import longest_code
from lsp_llm.edit.doubts import LOOPS
from lsp_llm.edit.placement import Placement, place_answer
from lsp_llm.edit.proposal import Proposal, plain
from lsp_llm.edit.target import Target
from lsp_llm.engine.loops import Answer, answer_without_loop
from lsp_llm.engine.protocol import Conversation, Engine, Generation, Message
from lsp_llm.engine.reasoning import without_thinking
from lsp_llm.errors import RequestError
from lsp_llm.text.change import FileChange
from lsp_llm.text.lines import split_lines, whole_lines
from lsp_llm.text.markdown import fence_for, fenced
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import unix_lines
from lsp_llm.text.tokens import characters_in
from lsp_llm.text.words import words_of

_SECONDS_BETWEEN_REPORTS = 0.1
_FEWEST_CHARACTERS = 16
_FAULTS = {"loop": LOOPS, "length": "the answer was cut off"}

OnProgress = Callable[[Proposal, str], None]
"""Takes the change so far, which nothing has checked, and the new text so far."""


class Earlier(NamedTuple):
    """A proposal that the user wants changed: all of it or its text, and what was asked for."""

    proposal: Proposal | str
    instruction: str


async def propose(
    action: EditAction,
    target: Target,
    engine: Engine,
    settings: ChatSettings,
    *,
    passages: Sequence[Reference] = (),
    earlier: Earlier | None = None,
    on_progress: OnProgress | None = None,
) -> Proposal:
    """The model's edit, for an action that is resolved and prepared.

    `passages` are what the code refers to, the most useful first. The model is given as many as
    fit. They must have passed the exclusions.
    """
    if earlier and isinstance(action, Rewrite):
        return await _refine(target, earlier, engine, settings, passages, on_progress)
    request = _Request(action, target, tuple(passages), earlier)
    asked, answer = await _ask(request, engine, settings, on_progress)
    proposal = await asyncio.to_thread(action.proposal, asked.target, answer.text)
    return _with_faults_of(answer, proposal, saw_all=asked.target.span == target.span)


async def _refine(
    target: Target,
    earlier: Earlier,
    engine: Engine,
    settings: ChatSettings,
    passages: Sequence[Reference],
    on_progress: OnProgress | None,
) -> Proposal:
    """The model rewrites the earlier version as if it were the code. The checks see both steps."""
    first = earlier.proposal
    if isinstance(first, str):
        first = await asyncio.to_thread(REWRITE.proposal, target, fenced(first))
    base, span = target.snapshot, first.file.depends_on or target.span
    edits = tuple(e for e in first.file.edits if span.start <= e.start and e.old_end <= span.end)
    assumed = replace(base, text=FileChange(base, edits).result)
    code = Span(span.start, span.end + len(assumed.text) - len(base.text))
    basis = Target(
        assumed, whole_lines(assumed.text, code), target.path, (), (), target.instruction
    )

    def report(so_far: Proposal, text: str) -> None:
        if on_progress:
            result = so_far.file.result
            new = unix_lines(result[span.start : span.end + len(result) - len(base.text)])
            on_progress(Proposal.replacing(base, span, new, span), text)

    request = _Request(REWRITE, basis, tuple(passages))
    asked, answer = await _ask(request, engine, settings, on_progress and report)
    both = replace(
        target, span=span, instruction=f"{earlier.instruction}\n{target.instruction}".strip()
    )

    def proposal() -> Proposal:
        again = longest_code(answer.text, basis)
        if textwrap.dedent(again) == textwrap.dedent(unix_lines(both.code)).strip("\n"):
            return REWRITE.proposal_of(both, Placement(plain(base.text)))
        if not (second := place_answer(asked.target.plain(), answer.text)):
            raise nothing_usable()
        used = set() if edits and second.text == plain(base.text) else words_of(answer.text)
        imports = [*(each for each in first.imports if words_of(each) & used), *second.imports]
        return REWRITE.proposal_of(both, second._replace(imports=imports))

    return _with_faults_of(answer, await asyncio.to_thread(proposal), saw_all=asked.target == basis)


@dataclass(frozen=True)
class _Request:
    """All that goes into one prompt."""

    action: EditAction
    target: Target
    passages: tuple[Reference, ...]
    earlier: Earlier | None = None

    def messages(self, room: int) -> tuple[Message, ...]:
        """`room` is the number of characters for the user's code."""
        action, target, earlier = self.action, self.target, self.earlier
        first = replace(target, instruction=earlier.instruction) if earlier else target
        question = action.question(first, room)
        given = ""
        for passage in self.passages:
            quoted = f"For reference, from `{passage.path}`:\n{fenced(passage.text)}\n\n"
            given += quoted if len(given + quoted + question) <= room else ""
        if not earlier:
            return (Message("user", given + question),)
        said = earlier.proposal
        said = action.as_answer(target, unix_lines(said)) if isinstance(said, str) else said.answer
        return (
            Message("user", given + question),
            Message("assistant", said),
            Message("user", f"Write all of that again, changed as follows: {target.instruction}"),
        )

    def shorter(self) -> "_Request | None":
        """Without something that the model can do without."""
        if self.passages:
            return replace(self, passages=())
        action = self.action.shorter()
        return replace(self, action=action) if action else None


async def _ask(
    request: _Request, engine: Engine, settings: ChatSettings, on_progress: OnProgress | None
) -> tuple[_Request, Answer]:
    """The answer, and what was asked: of a selection that does not fit, the first lines."""
    info = await engine.load()
    room = characters_in(info.n_ctx) // 2
    while True:
        target, messages = request.target, request.messages(room)
        limit, stop, begun = max(settings.max_tokens, len(target.code)), "", ""
        # An open code block keeps a model from chatting.
        if info.continues_answers and request.action.answers_in_code:
            fence = fence_for(target.code)
            stop, begun = f"\n{fence}", f"{fence}{target.language}\n"
            messages += (Message("assistant", begun),)
            limit = request.action.most_tokens(target, settings.max_tokens)
        stops = (stop,) if stop else ()
        generation = Generation(Conversation(messages), default_max_tokens=limit, stop=stops)
        pieces = [begun]
        reporting = on_progress and asyncio.create_task(_report(request, pieces, on_progress))
        try:
            answer = await answer_without_loop(engine, generation, pieces.append, target.code)
            return request, replace(answer, text=without_thinking(begun + answer.text, target.code))
        except RequestError:
            if shorter := request.shorter():
                request = shorter
                continue
            room = min(room, len(target.code)) // 2
            if room < _FEWEST_CHARACTERS:
                raise
            request = replace(request, target=_head(target, room))
        finally:
            if reporting:
                reporting.cancel()


async def _report(request: _Request, pieces: list[str], on_progress: OnProgress) -> None:
    """Passes on what the growing answer stands for, until it is cancelled."""
    seen = 1  # The first piece is ours.
    while True:
        await asyncio.sleep(_SECONDS_BETWEEN_REPORTS)
        if seen < len(pieces):
            seen, answer = len(pieces), without_thinking("".join(pieces), request.target.code)
            if so_far := await asyncio.to_thread(request.action.progress, request.target, answer):
                on_progress(*so_far)


def _head(target: Target, characters: int) -> Target:
    lines = split_lines(target.code[: characters + 1])
    kept = "".join(lines[:-1] or lines).rstrip("\r\n")
    return replace(target, span=Span(target.span.start, target.span.start + len(kept)))


def _with_faults_of(answer: Answer, proposal: Proposal, *, saw_all: bool) -> Proposal:
    """What went wrong while the model wrote explains whatever else is wrong with its edit."""
    objection = _FAULTS.get(answer.finish_reason, proposal.objection)
    if not saw_all:
        objection = "the selection did not fit the prompt, so the model saw only its start"
    return replace(proposal, objection=objection, answer=answer.text)
