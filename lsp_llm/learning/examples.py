"""Examples as users give them: in a command's argument, or in a JSON Lines file."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from pydantic import Field

from lsp_llm.config.parameters import Parameters
from lsp_llm.errors import RequestError
from lsp_llm.learning.training import Question, TrainingExample
from lsp_llm.secrets.gate import secrets_in, without_secrets
from lsp_llm.text.encoding import decode_text

MAX_EXAMPLES = 20_000
MAX_FILE_BYTES = 64 << 20
MAX_TEXT_CHARACTERS = 100_000

_SHAPES = 'An example is {"prefix", "completion"} or {"system", "user", "assistant"}.'
_SURROGATE = re.compile("[\ud800-\udfff]")


class _Completion(Parameters):
    prefix: str
    completion: str = Field(min_length=1, max_length=MAX_TEXT_CHARACTERS)


class _Chat(Parameters):
    system: str = Field(default="", max_length=MAX_TEXT_CHARACTERS)
    user: str = Field(max_length=MAX_TEXT_CHARACTERS)
    assistant: str = Field(min_length=1, max_length=MAX_TEXT_CHARACTERS)


def parse_example(value: object, place: str) -> TrainingExample:
    """One example from its JSON value. Other keys, such as ids, and a key's case are ignored."""
    given = {
        key.lower(): _SURROGATE.sub("\ufffd", text) if isinstance(text, str) else text
        for key, text in (value.items() if isinstance(value, dict) else ())
    }
    shape = _Chat if given.keys() & {"user", "assistant"} else _Completion
    try:
        parsed = shape.parse({key: given.get(key) for key in shape.model_fields})
    except RequestError as error:
        raise RequestError(f"{place}: {error} {_SHAPES}") from None
    if isinstance(parsed, _Completion):
        return TrainingExample(parsed.prefix, parsed.completion)
    return TrainingExample(Question(parsed.user, parsed.system), parsed.assistant)


def read_examples(path: Path) -> list[TrainingExample]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise RequestError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(data) > MAX_FILE_BYTES:
        raise RequestError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB. Train on it in parts.")

    examples: list[TrainingExample] = []
    # Not `splitlines`, which also splits at characters that JSON allows in a string.
    for number, line in enumerate(re.split(r"\r\n?|\n", decode_text(data)), 1):
        if not (line := line.lstrip("\ufeff").strip()):
            continue
        check_count(len(examples) + 1)
        place = f"{path}, line {number}"
        try:
            value = json.loads(line, strict=False)
        except (ValueError, RecursionError):
            raise RequestError(f"{place} is not valid JSON. Put one object on each line.") from None
        examples.append(parse_example(value, place))
    return examples


def admitted(examples: Iterable[TrainingExample]) -> tuple[TrainingExample, ...]:
    """Those whose answers hold no secret, with none left in their prompts."""
    kept = []
    for example in examples:
        prompt = example.prompt
        lead = prompt if isinstance(prompt, str) else ""
        if any(span.end > len(lead) for span in secrets_in(lead + example.answer)):
            continue
        if isinstance(prompt, Question):
            prompt = Question(without_secrets(prompt.user), without_secrets(prompt.system))
        else:
            prompt = without_secrets(prompt)
        kept.append(TrainingExample(prompt, example.answer))
    return tuple(kept)


def check_count(count: int) -> None:
    if count > MAX_EXAMPLES:
        raise RequestError(f"There are over {MAX_EXAMPLES:,} examples. Train on them in parts.")
