"""An adapter as one JSON file, so that both of its parts change together."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lsp_llm.errors import ModelError
from lsp_llm.learning.adapter import Adapter
from lsp_llm.learning.phrases import Phrase, Phrases
from lsp_llm.text.encoding import decode_text

VERSION = 1
MAX_BYTES = 64 << 20

_Tokens = tuple[Annotated[int, Field(ge=0)], ...]


class _Stored(BaseModel):
    """Other tools write only the keys that have no default."""

    model_config = ConfigDict(allow_inf_nan=False)

    version: int = VERSION
    history_mark: int = Field(default=0, ge=0, lt=1 << 63)
    tokenizer: str | None = None
    created_at: float
    vocab: int
    bias: list[Annotated[float, Field(gt=-1e30, lt=1e30)]] = Field(fail_fast=True)
    phrases: list[tuple[_Tokens, _Tokens]] = Field(default=[], fail_fast=True)


def encode_adapter(adapter: Adapter, pieces: Sequence[bytes]) -> bytes:
    stored = _Stored(
        history_mark=adapter.history_mark,
        tokenizer=_tokenizer_hash(pieces),
        created_at=adapter.created_at,
        vocab=len(pieces),
        bias=adapter.bias.astype(np.float64).round(6).tolist(),
        phrases=[(phrase.before, phrase.tokens) for phrase in adapter.phrases.phrases],
    )
    return json.dumps(stored.model_dump() | {"created_at": int(stored.created_at)}).encode()


def read_adapter(path: Path, pieces: Sequence[bytes]) -> Adapter | None:
    """The adapter for the model whose tokens spell `pieces`, or None if there is no file."""

    def unusable(reason: str) -> ModelError:
        return ModelError(
            f"The adapter {path} is not used: {reason}. "
            "Retrain, or run `lsp-llm adapter rollback` or `lsp-llm adapter reset`."
        )

    try:
        if path.stat().st_size > MAX_BYTES:
            raise unusable(f"it is over {MAX_BYTES >> 20} MiB")
        stored = _Stored.model_validate_json(decode_text(path.read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise unusable(f"it cannot be read ({error.strerror})") from None
    except ValidationError as failure:
        first = failure.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise unusable(f"it is corrupt ({place}: {first['msg']})") from None

    if stored.version != VERSION:
        raise unusable(f"it has format {stored.version}, from another release of lsp-llm")
    if stored.vocab != len(pieces):
        raise unusable(f"its vocabulary has {stored.vocab} tokens, and the model's {len(pieces)}")
    if stored.tokenizer not in (None, _tokenizer_hash(pieces)):
        raise unusable("it was trained on another vocabulary of the same size")
    highest = max((max(a + b, default=0) for a, b in stored.phrases), default=0)
    if len(stored.bias) != stored.vocab or highest >= stored.vocab:
        raise unusable("it is corrupt (its contents do not fit its vocabulary)")
    phrases = Phrases([Phrase(*pair) for pair in stored.phrases])
    bias = np.array(stored.bias, dtype=np.float32)
    return Adapter(bias, phrases, stored.created_at, stored.history_mark)


def _tokenizer_hash(pieces: Sequence[bytes]) -> str:
    lengths = np.fromiter(map(len, pieces), dtype="<u4").tobytes()
    return hashlib.sha256(lengths + b"".join(pieces)).hexdigest()
