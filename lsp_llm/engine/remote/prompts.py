"""Prompts as the strings and messages that services take."""

import re
from dataclasses import replace

from lsp_llm.config.settings import RemoteModel
from lsp_llm.engine import fim
from lsp_llm.engine.protocol import Anchor, Control, Glued, Message, Part, Prompt
from lsp_llm.text.tokens import characters_in

CURSOR = "<CURSOR>"
BREAK = "\u200b"
INSTRUCTION = (
    f"You complete code. Reply with only the text that belongs at {CURSOR}: no explanation, "
    "no Markdown fence, and nothing that already stands before or after it."
)
_CONTROL_START = re.compile(
    r"<(?=[|｜][^\s<>]{1,40}[|｜]>|\[[\w▁-]{2,40}\]>"
    r"|(?:fim[_-]\w+|file_sep|repo_?name|filename|/s|bos|eos"
    r"|(?:start|end)_of_turn|PRE|SUF|MID|EOT)>)|\[(?=(?:/?INST|PREFIX|SUFFIX|MIDDLE)\])"
)
_FENCED = re.compile(r"\s*```[^\n]*\n(.*?)\n?(?:```.*)?", re.DOTALL)


def defused(text: str) -> str:
    """A user's text, made safe to put in a prompt that is sent as a string.

    Services parse control tokens anywhere in a string, so their spellings are broken up.
    """
    return _CONTROL_START.sub(rf"\g<0>{BREAK}", text)


def is_control(token: str) -> bool:
    """Whether a token that a service has written is spelled as control tokens are."""
    return bool(_CONTROL_START.match(token)) and token.endswith((">", "]"))


def spelled(prompt: Prompt) -> str:
    """The prompt as one string, in which only its own control tokens are spelled whole."""
    own = {part.spelling for part in prompt if isinstance(part, Control)}

    def spell(part: Part) -> str:
        if isinstance(part, Control):
            return part.spelling
        text = defused(text_of(part))
        for spelling in sorted(own):  # A layout of the user's may have tokens of any shape.
            text = text.replace(spelling, f"{spelling[0]}{BREAK}{spelling[1:]}")
        return text

    return "".join(map(spell, prompt))


def text_of(part: Part) -> str:
    """A part's text. A control token has none."""
    if isinstance(part, Control):
        return ""
    return part.text if isinstance(part, Glued) else part


def raw_layout(settings: RemoteModel, controls: frozenset[str], model_name: str) -> fim.Layout:
    """The layout of our own prompts. A named one is trusted: few services show a vocabulary."""
    match settings.fim:
        case "auto" | "suffix" | "chat":
            return fim.choose_layout("auto", controls, None, model_name)
        case "none":
            return fim.choose_layout("none", controls, None)
        case named:
            return fim.named_layout(named)


def asking_for_completion(anchor: Anchor, typed: str) -> tuple[Message, ...]:
    code = f"{fim.commented(anchor)}{typed}{CURSOR}{anchor.suffix}"
    return Message("system", INSTRUCTION), Message("user", f"File: {anchor.path}\n\n{code}")


def asking_to_continue(text: str) -> tuple[Message, ...]:
    instruction = "Continue the user's text. Write only the continuation."
    return Message("system", instruction), Message("user", text)


def unfenced(answer: str) -> str:
    found = _FENCED.fullmatch(answer)
    return (found[1] if found else answer).replace(CURSOR, "")


def asking_to_begin(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """For a service that would not continue the final assistant message."""
    *earlier, question, start = messages
    content = f"{question.content}\n\nBegin your answer with exactly this:\n{start.content}"
    return *earlier, replace(question, content=content)


def newest_that_fit(messages: tuple[Message, ...], tokens: int) -> tuple[Message, ...]:
    """By an estimate. System messages and the last question stay, and a user speaks first."""
    questions = [index for index, message in enumerate(messages) if message.role == "user"]
    size, start = sum(len(message.content) for message in messages), 0
    for question in questions[1:]:
        if size <= characters_in(tokens):
            break
        size -= sum(len(each.content) for each in messages[start:question] if each.role != "system")
        start = question
    return *(each for each in messages[:start] if each.role == "system"), *messages[start:]


class Echo:
    """Drops the start of an answer, which we wrote ourselves, if the service repeats it."""

    def __init__(self, start: str, *, after_preamble: bool) -> None:
        self._start = start
        self._after_preamble = after_preamble
        self.held = ""

    def feed(self, text: str) -> str:
        if not self._start:
            return text
        self.held += text
        before, found, after = self.held.partition(self._start)
        if found and (self._after_preamble or not before):
            text = after
        elif self._after_preamble or self._start.startswith(self.held):
            return ""
        else:
            text = self.held
        self._start = self.held = ""
        return text
