"""Generation parameters as users give them, on the command line or over LSP."""

import dataclasses
import difflib
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from lsp_llm.engine.protocol import Conversation, Generation, Prompt, Sampling
from lsp_llm.errors import RequestError


class Parameters(BaseModel):
    """Named values from a user. Null means the default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls, values: object) -> Self:
        if not isinstance(values, dict | None):
            raise RequestError("The parameters must be an object.")
        given = {name: value for name, value in (values or {}).items() if value is not None}
        try:
            return cls.model_validate(given)
        except ValidationError as failure:
            error = min(failure.errors(), key=lambda error: error["type"] == "missing")
        name = ".".join(map(str, error["loc"]))
        if error["type"] != "extra_forbidden":
            raise RequestError(f"{name}: {error['msg']}.")
        guesses = difflib.get_close_matches(name.lower(), cls.model_fields, n=1)
        remedy = f"Did you mean {guesses[0]}?" if guesses else "Remove it."
        raise RequestError(f"{name} is not a parameter. {remedy}")


class GenerationParameters(Parameters):
    max_tokens: int | None = Field(default=None, ge=1)
    min_tokens: int = Field(default=0, ge=0)
    temperature: float | None = Field(default=None, ge=0)
    top_k: int | None = Field(default=None, ge=0)
    top_p: float | None = Field(default=None, gt=0, le=1)
    repeat_penalty: float | None = Field(default=None, gt=0)
    repeat_last_n: int | None = Field(default=None, ge=0)
    seed: int | None = Field(default=None, ge=0)
    stop: tuple[Annotated[str, Field(min_length=1)], ...] = Field(default=(), max_length=256)

    @field_validator("stop", mode="before")
    @classmethod
    def _one_or_many(cls, stop: Any) -> Any:
        return [stop] if isinstance(stop, str) else stop

    def generation(
        self, prompt: Prompt | Conversation, defaults: Sampling | None = None
    ) -> Generation:
        """`defaults` fills in the sampling values that the user left out."""
        if self.max_tokens is not None and self.min_tokens > self.max_tokens:
            raise RequestError(
                f"min_tokens ({self.min_tokens}) is above max_tokens ({self.max_tokens}). Lower it."
            )
        names = {field.name for field in dataclasses.fields(Sampling)}
        given = self.model_dump(include=names, exclude_none=True)
        return Generation(
            prompt,
            max_tokens=self.max_tokens,
            default_max_tokens=max(Generation.default_max_tokens, self.min_tokens),
            min_tokens=self.min_tokens,
            stop=self.stop,
            sampling=dataclasses.replace(defaults or Sampling(), **given),
        )
