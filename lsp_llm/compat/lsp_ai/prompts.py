"""lsp-ai's prompts: message templates, in-file chats and the post-processing of an answer."""

import re
from collections.abc import Sequence
from contextlib import aclosing

from lsp_llm.compat.lsp_ai import shape
from lsp_llm.compat.lsp_ai.tasks import Task
from lsp_llm.engine.protocol import (
    Anchor,
    Conversation,
    Engine,
    Excerpt,
    Generation,
    Message,
    Prediction,
    Priority,
)
from lsp_llm.engine.reasoning import without_thinking
from lsp_llm.errors import RequestError
from lsp_llm.text.strings import unix_lines
from lsp_llm.text.tokens import characters_in

USER, ASSISTANT = "<|user|>", "<|assistant|>"
_PLACEHOLDER = re.compile(r"\{(CODE|CONTEXT|SELECTED_TEXT)\}")
_BRACKETS = ("()", "[]", "{}")


def window(task: Task, text: str, offset: int) -> tuple[str, str]:
    """The code before and after the cursor. A plain continuation gets only the first."""
    size = characters_in(task.use.parameters.max_context)
    both_sides = task.is_fim or task.messages or isinstance(task.use, shape.ChatUse)
    before = text[max(offset - (size // 2 if both_sides else size), 0) : offset]
    after = text[offset : offset + size - len(before)] if both_sides else ""
    return unix_lines(before), unix_lines(after)


async def answer(
    engine: Engine,
    task: Task,
    anchor: Anchor,
    selection: str,
    turns: Sequence[shape.MessageTemplate],
) -> str:
    if templates := (*task.messages, *turns):
        conversation = Conversation(filled(templates, anchor, selection))
        request = Generation(conversation, default_max_tokens=task.max_tokens)
        return without_thinking((await engine.generate(request)).text)
    prediction = Prediction(anchor, "", task.max_tokens, priority=Priority.REQUEST)
    async with aclosing(engine.predict(prediction)) as guesses:
        return "".join([guess.text async for guess in guesses])


def filled(
    templates: Sequence[shape.MessageTemplate], anchor: Anchor, selection: str
) -> tuple[Message, ...]:
    """The templates filled in, in one pass, so that a placeholder in the code stays text."""
    values = {
        "CODE": f"{anchor.prefix}<CURSOR>{anchor.suffix}",
        "CONTEXT": _listed(anchor.excerpts),
        "SELECTED_TEXT": selection,
    }
    return tuple(
        Message(each.role, _PLACEHOLDER.sub(lambda found: values[found[1]], each.content))
        for each in templates
    )


def _listed(excerpts: Sequence[Excerpt]) -> str:
    return "\n\n".join(f"{excerpt.path}\n{excerpt.text}" for excerpt in excerpts)


def turns_after(trigger: str, text: str) -> list[shape.MessageTemplate]:
    said: list[list[str]] = [[]]
    for line in unix_lines(text[text.find(trigger) + len(trigger) :]).split("\n"):
        if (ASSISTANT if len(said) % 2 else USER) in line:
            said.append([])
        else:
            said[-1].append(line)
    turns = [
        shape.MessageTemplate(role="assistant" if index % 2 else "user", content=content)
        for index, lines in enumerate(said)
        if (content := "\n".join(lines).strip())
    ]
    if trigger not in text or not turns or turns[-1].role != "user":
        raise RequestError(f"There is no question to answer. Write one after {trigger or USER}.")
    return turns


def as_turn(reply: str) -> str:
    return f"\n\n{ASSISTANT}\n{reply}\n\n{USER}\n"


def post_processed(task: Task, reply: str, before: str, after: str) -> str:
    steps = task.use.post_process
    if steps.extractor and not task.is_fim:
        found = steps.extractor.search(reply)
        reply = (found[min(steps.extractor.groups, 1)] or "") if found else ""
    if steps.remove_duplicate_start:
        # One character in common is chance.
        sizes = range(len(reply), 1, -1)
        reply = reply[next((size for size in sizes if before.endswith(reply[:size])), 0) :]
    if steps.remove_duplicate_end:
        ends = (end for end in range(1, len(reply)) if after.startswith(reply[end:]))
        reply = reply[: next((end for end in ends if not _needs_tail(reply, end)), None)]
    return reply


def _needs_tail(reply: str, end: int) -> bool:
    kept, tail = reply[:end], reply[end:]
    return any(
        closer in tail and kept.count(opener) > kept.count(closer)
        for opener, closer in map(tuple, _BRACKETS)
    )
