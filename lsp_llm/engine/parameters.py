"""Generation parameters as users give them, on the command line or over LSP."""

import dataclasses
from typing import Annotated, Any

from pydantic import Field, field_validator

from lsp_llm.config.parameters import Parameters
from lsp_llm.engine.protocol import Conversation, Generation, Prompt, Sampling
from lsp_llm.errors import RequestError


class GenerationParameters(Parameters):
    """How long an answer may be, and how its tokens are sampled."""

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
