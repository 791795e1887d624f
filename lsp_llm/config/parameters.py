"""The base of a command's parameters, which checks them and explains a mistake."""

import difflib
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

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
