"""Runs an action that edits, and says whether its edit is safe to apply."""

import difflib
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, replace

from lsp_llm.chat import comments
from lsp_llm.chat.actions import Recipe, Target, question
from lsp_llm.chat.blocks import enclosing_block, whole_lines
from lsp_llm.chat.code import elides, extract_code, indent_like, margin
from lsp_llm.chat.markdown import fence_for, split_lines
from lsp_llm.config.chat import ChatSettings
from lsp_llm.engine.protocol import Conversation, Engine, Generated, Generation, Message
from lsp_llm.engine.reasoning import without_thinking
from lsp_llm.errors import ModelError, RequestError
from lsp_llm.syntax.languages import language_of
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import unix_lines

CHARACTERS_PER_TOKEN = 3
FEWEST_CHARACTERS = 16


@dataclass(frozen=True)
class Proposal:
    span: Span
    """What `text` replaces, in the target's snapshot."""
    text: str
    objection: str = ""
    """Why it must be shown rather than applied."""

    def diff(self, target: Target) -> str:
        old = target.snapshot.text
        new = old[: self.span.start] + self.text + old[self.span.end :]
        before, after = (unix_lines(text).removesuffix("\n").split("\n") for text in (old, new))
        return "\n".join(difflib.unified_diff(before, after, target.path, target.path, lineterm=""))


async def propose(
    recipe: Recipe,
    target: Target,
    engine: Engine,
    settings: ChatSettings,
    on_text: Callable[[str], None] | None = None,
) -> Proposal:
    """Of a selection that does not fit the prompt, the model sees the first lines."""
    info = await engine.load()
    part, room = target, info.n_ctx * CHARACTERS_PER_TOKEN // 2
    while True:
        request, begun = _request(recipe, part, room, settings, prefill=info.continues_answers)
        try:
            answer = await engine.generate(request, on_text)
            break
        except RequestError:
            room = min(room, len(part.code)) // 2
            if room < FEWEST_CHARACTERS:
                raise
            part = _head(target, room)
    proposal = _place(recipe, part, begun + without_thinking(answer.text))
    return replace(proposal, objection=_objection(recipe, answer, proposal, part, target))


def _request(
    recipe: Recipe, target: Target, room: int, settings: ChatSettings, *, prefill: bool
) -> tuple[Generation, str]:
    """Also the start of the answer. Opening its code block keeps a small model from chatting."""
    asked = Message("user", question(recipe, target, room))
    limit = max(settings.max_tokens, len(target.code))
    if not prefill or recipe.output == "documentation":
        return Generation(Conversation((asked,)), default_max_tokens=limit), ""
    fence = fence_for(target.code)
    begun = f"{fence}{target.language}\n"
    messages = asked, Message("assistant", begun)
    return Generation(Conversation(messages), default_max_tokens=limit, stop=(f"\n{fence}",)), begun


def _head(target: Target, characters: int) -> Target:
    lines = split_lines(target.code[: characters + 1])
    kept = "".join(lines[:-1] or lines).rstrip("\r\n")
    return replace(target, span=Span(target.span.start, target.span.start + len(kept)))


def _place(recipe: Recipe, target: Target, answer: str) -> Proposal:
    text, span = target.snapshot.text, target.span
    lines = whole_lines(text, span)
    block = text[lines.start : lines.end]
    code = (comments.description if recipe.output == "documentation" else extract_code)(answer)
    if recipe.output == "tests":  # Models like to repeat the code under test.
        code = code.replace(textwrap.dedent(unix_lines(block)), "").strip("\n")
    if not code.strip():
        raise ModelError("The model wrote nothing usable. Try again, or use a larger chat model.")
    indented = indent_like(code, block, margin(block))
    match recipe.output:
        case "documentation":
            offset, comment = comments.documented(target.snapshot, lines, code)
            return _insertion(offset, comment)
        case "tests":
            last = max(lines.end - 1, lines.start)
            outermost = enclosing_block(target.snapshot, last, outermost=True)
            gap = "\n" * (1 + language_of(target.snapshot).blank_lines)
            return _insertion(max(outermost.end, lines.end), gap + indent_like(code, block, ""))
        case "before":
            return _insertion(lines.start, indented + "\n")
        case "after":
            return _insertion(lines.end, "\n" + indented)
        case _:
            return Proposal(span, indented if span.start == lines.start else indented.lstrip())


def _insertion(offset: int, text: str) -> Proposal:
    return Proposal(Span(offset, offset), text)


def _objection(
    recipe: Recipe, answer: Generated, proposal: Proposal, seen: Target, target: Target
) -> str:
    if seen.span != target.span:
        return "the selection did not fit the prompt, so the model saw only its start"
    if answer.finish_reason == "length":
        return "the answer was cut off"
    if recipe.output != "documentation" and elides(proposal.text, target.code):
        return "the answer leaves code out"
    return ""
