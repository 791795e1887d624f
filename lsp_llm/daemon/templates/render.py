"""Messages to a prompt's text, in Jinja's sandbox with the helpers that real templates expect."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import groupby
from typing import Any, NoReturn

import jinja2
from jinja2.exceptions import SecurityError
from jinja2.ext import Extension, loopcontrols
from jinja2.nodes import Node
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

Turn = dict[str, Any]

_ANSWER = "\ufdd1"
"""A noncharacter, which shows where a template puts an answer's text."""


class _Sandbox(ImmutableSandboxedEnvironment):
    def unsafe_undefined(self, obj: Any, attribute: str) -> NoReturn:
        """Jinja would render the attribute as nothing and go on."""
        raise SecurityError(f"it may not use {attribute}")


class _GenerationTag(Extension):
    """`{% generation %}` marks the assistant's text for trainers, and renders as its body."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def _raise_exception(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


def _to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


@lru_cache(maxsize=4)
def _compile(source: str) -> jinja2.Template:
    sandbox = _Sandbox(
        trim_blocks=True, lstrip_blocks=True, extensions=[loopcontrols, _GenerationTag]
    )
    sandbox.filters |= {"tojson": _to_json, "from_json": json.loads}
    sandbox.globals["raise_exception"] = _raise_exception
    sandbox.globals["strftime_now"] = lambda layout: datetime.now().strftime(layout)
    sandbox.globals |= {"functions": "[]", "datetime": f"{datetime.now():%b %d %Y}"}
    # Thinking would come out of the answer's tokens. A template of the user's can set these again.
    sandbox.globals |= {"enable_thinking": False, "thinking": False}
    return sandbox.from_string(source)


def render(source: str, messages: Sequence[Turn], bos: str, eos: str) -> str:
    """The text up to where the assistant starts.

    If the last message is the assistant's, it runs on to where that message's text would stand,
    past whatever a model writes before an answer, such as the name of gpt-oss's final channel.
    """
    if messages[-1]["role"] != "assistant":
        return _render(source, messages, bos, eos)
    *earlier, begun = messages
    prompt = _render(source, earlier, bos, eos)
    with suppress(jinja2.TemplateError):
        answered = _render(source, [*earlier, begun | {"content": _ANSWER}], bos, eos)
        if answered.startswith(prompt) and _ANSWER in (rest := answered.removeprefix(prompt)):
            return prompt + rest.partition(_ANSWER)[0]
    return prompt


def _render(source: str, messages: Sequence[Turn], bos: str, eos: str) -> str:
    """In the first form that the template takes."""
    template = _compile(source)
    needed = [turn["content"].strip() for turn in messages if turn["role"] == "system"]
    failure: Exception = jinja2.TemplateError("it leaves out the messages")
    for form in _forms(messages):
        try:
            text = template.render(
                messages=form, bos_token=bos, eos_token=eos, add_generation_prompt=True
            )
        except (SecurityError, MemoryError):
            raise
        except Exception as error:
            failure = error
            continue
        # Some templates drop a system message without a word.
        if all(content in text for content in needed):
            return text
    raise failure


def _forms(messages: Sequence[Turn]) -> Iterator[Sequence[Turn]]:
    forms = [messages, _alternating(messages)]
    yield from forms
    yield [turn | {"reasoning_content": ""} for turn in messages]
    for form in forms:
        yield [turn | {"content": [{"type": "text", "text": turn["content"]}]} for turn in form]


def _alternating(messages: Sequence[Turn]) -> list[Turn]:
    """System text joins the user's, and so do neighbours of one role."""
    runs = groupby(messages, lambda turn: "assistant" if turn["role"] == "assistant" else "user")
    return [
        {"role": role, "content": "\n\n".join(turn["content"] for turn in run)}
        for role, run in runs
    ]
