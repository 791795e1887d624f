"""Asks the model for an action's edit."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from lsp_llm.config.chat import ChatSettings
from lsp_llm.edit import checks
from lsp_llm.edit.actions import REWRITE, EditAction, Rewrite
from lsp_llm.edit.proposal import Proposal
from lsp_llm.edit.target import Target
from lsp_llm.engine.loops import Answer, answer_without_loop
from lsp_llm.engine.protocol import Conversation, Engine, Excerpt, Generation, Message
from lsp_llm.engine.reasoning import without_thinking
from lsp_llm.errors import RequestError
from lsp_llm.text.lines import split_lines
from lsp_llm.text.markdown import fence_for, fenced
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import unix_lines
from lsp_llm.text.tokens import characters_in

_SECONDS_BETWEEN_REPORTS = 0.1
_FEWEST_CHARACTERS = 16
_FAULTS = {"loop": checks.LOOPS, "length": "the answer was cut off"}

OnProgress = Callable[[Proposal, str], None]
"""Takes the change so far, which nothing has checked, and the new text so far."""


class Earlier(NamedTuple):
    """A proposal that the user wants changed: its text, and the instructions that made it."""

    text: str
    instruction: str


async def propose(
    action: EditAction,
    target: Target,
    engine: Engine,
    settings: ChatSettings,
    *,
    passages: Sequence[Excerpt] = (),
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
    passages: Sequence[Excerpt],
    on_progress: OnProgress | None,
) -> Proposal:
    """The model rewrites the earlier text as if it were the code. The checks see both steps."""
    snapshot, span, first = target.snapshot, target.span, unix_lines(earlier.text)
    text = snapshot.text[: span.start] + first + snapshot.text[span.end :]
    assumed = Span(span.start, span.start + len(first))
    basis = Target(replace(snapshot, text=text), assumed, target.path, (), (), target.instruction)

    def report(so_far: Proposal, code: str) -> None:
        if on_progress:
            on_progress(Proposal.replacing(snapshot, span, so_far.text, span), code)

    request = _Request(REWRITE, basis, tuple(passages))
    asked, answer = await _ask(request, engine, settings, on_progress and report)
    both = replace(target, instruction=f"{earlier.instruction}\n{target.instruction}".strip())

    def check() -> Proposal:
        second = REWRITE.proposal(asked.target, answer.text)
        return REWRITE.proposal_of(both, second.text + first[len(asked.target.code) :])

    proposal = await asyncio.to_thread(check)
    return _with_faults_of(answer, proposal, saw_all=asked.target.span == assumed)


@dataclass(frozen=True)
class _Request:
    """All that goes into one prompt."""

    action: EditAction
    target: Target
    passages: tuple[Excerpt, ...]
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
        return (
            Message("user", given + question),
            Message("assistant", action.as_answer(target, unix_lines(earlier.text))),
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
    if not saw_all:
        objection = "the selection did not fit the prompt, so the model saw only its start"
        return replace(proposal, objection=objection)
    return replace(proposal, objection=_FAULTS.get(answer.finish_reason, proposal.objection))
