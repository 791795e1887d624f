"""The values of the `fim` setting: a family's name, three tokens, or a template."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field
from pydantic_core import PydanticCustomError

from lsp_llm.config.section import Section

PLACEHOLDER = re.compile(r"\{\w*\}")
_ONCE = ("{prefix}", "{suffix}")
_OPTIONAL = ("{path}", "{project}")

FimFamily = Literal[
    "auto",
    "none",
    "qwen",
    "starcoder",
    "starcoder2",
    "deepseek",
    "codellama",
    "codellama-spm",
    "codegemma",
    "codestral",
    "granite",
    "granite-spm",
    "mellum",
    "seed-coder",
]
FimTemplate = Annotated[str, Field(pattern=r"\{prefix\}")]


class FimTokens(Section):
    """The spellings of a model's fill-in-the-middle tokens."""

    prefix: str = Field(min_length=1)
    suffix: str = Field(min_length=1)
    middle: str = Field(min_length=1)


def _check_placeholders(value: object) -> object:
    """Names what is wrong with a template, where the union would only list the families."""
    if not isinstance(value, str) or not (found := PLACEHOLDER.findall(value)):
        return value
    if unknown := [name for name in found if name not in _ONCE + _OPTIONAL]:
        problem = f"{unknown[0]} is no placeholder. Use {', '.join(_ONCE + _OPTIONAL)}"
    elif any(found.count(name) != 1 for name in _ONCE):
        problem = f"A template must hold {' and '.join(_ONCE)} once each"
    else:
        return value
    raise PydanticCustomError("fim_template", "{problem}", {"problem": problem})


_CHECKED = BeforeValidator(_check_placeholders)
LocalFim = Annotated[FimFamily | FimTemplate | FimTokens, _CHECKED]
RemoteFim = Annotated[FimFamily | Literal["suffix", "chat"] | FimTemplate | FimTokens, _CHECKED]
