"""The shape of lsp-ai's options. Unknown keys are kept, so that they can be reported."""

import re
from collections.abc import Iterator
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from lsp_llm.errors import RequestError

_RUST_ONLY = {r"(?<": r"(?P<", r"\z": r"\Z"}
_RUST_SYNTAX = re.compile(r"\(\?<(?=\w)|\\.")


class Shape(BaseModel):
    """A table of lsp-ai's options."""

    model_config = ConfigDict(frozen=True, extra="allow", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _from_lua(cls, values: Any) -> Any:
        """Drops empty values, and takes `[]` for `{}`: Lua sends an empty table as a list."""
        if isinstance(values, dict):
            return {name: value for name, value in values.items() if value not in (None, [])}
        return {} if values in (None, []) else values

    @classmethod
    def at(cls, place: str, values: object) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as failure:
            raise mistake(place, failure) from None

    def unknown_keys(self, place: str) -> Iterator[str]:
        yield from (f"{place}.{name}" for name in self.model_extra or ())
        for name in type(self).model_fields:
            value = getattr(self, name)
            for each in value if isinstance(value, tuple) else (value,):
                if isinstance(each, Shape):
                    yield from each.unknown_keys(f"{place}.{name}")


def mistake(place: str, failure: ValidationError) -> RequestError:
    error = failure.errors()[0]
    return RequestError(f"{'.'.join((place, *map(str, error['loc'])))}: {error['msg']}.")


class ModelOptions(Shape):
    type: Literal["llama_cpp", "ollama", "open_ai", "anthropic", "mistral_fim", "gemini"]
    max_requests_per_second: float = Field(default=1, gt=0)
    model: str | None = None
    file_path: str | None = None
    repository: str | None = None
    name: str | None = None
    n_ctx: int | None = None
    n_gpu_layers: int | None = None
    chat_endpoint: str | None = None
    completions_endpoint: str | None = None
    generate_endpoint: str | None = None
    fim_endpoint: str | None = None
    auth_token_env_var_name: str | None = None
    auth_token: str | None = Field(default=None, repr=False, pattern=r"^[^\x00]*$")


class Fim(Shape):
    start: str
    middle: str
    end: str


class MessageTemplate(Shape):
    role: Literal["system", "user", "assistant"]
    content: str


class GeminiPart(Shape):
    text: str


class GeminiContent(Shape):
    role: str = "user"
    parts: tuple[GeminiPart, ...] = ()

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts)


class GeminiConfig(Shape):
    max_tokens: int | None = Field(default=None, ge=1, alias="maxOutputTokens")
    stop: list[str] | None = Field(default=None, alias="stopSequences")
    temperature: float | None = None
    top_p: float | None = Field(default=None, alias="topP")


class PromptOptions(Shape):
    """How to prompt a model. Fields that go to a service as they are count as unknown here."""

    max_context: int = Field(default=1024, ge=1)
    max_tokens: int | None = Field(default=None, ge=1)
    fim: Fim | None = None
    messages: tuple[MessageTemplate, ...] = ()
    system: str | None = None
    contents: tuple[GeminiContent, ...] = ()
    instruction: GeminiContent | None = Field(default=None, alias="systemInstruction")
    gemini: GeminiConfig = Field(default=GeminiConfig(), alias="generationConfig")


class PostProcess(Shape):
    extractor: re.Pattern[str] | None = None
    remove_duplicate_start: bool = True
    remove_duplicate_end: bool = True

    @field_validator("extractor", mode="before")
    @classmethod
    def _from_rust(cls, pattern: Any) -> Any:
        if not isinstance(pattern, str):
            return pattern
        ours = _RUST_SYNTAX.sub(lambda found: _RUST_ONLY.get(found[0], found[0]), pattern)
        try:
            return re.compile(ours)
        except (OverflowError, RecursionError):
            raise ValueError("the expression is too large") from None
        except re.error:
            return ours  # Validation names the mistake.


class Use(Shape):
    """A model and how to prompt it."""

    model: str
    parameters: PromptOptions = PromptOptions()
    post_process: PostProcess = PostProcess()


class ActionUse(Use):
    action_display_name: str


class ChatUse(ActionUse):
    trigger: str
