"""Reading a Transformers model folder: its JSON files and its safetensors, sharded or not."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from lsp_llm.errors import ModelError

INDEX = "model.safetensors.index.json"
_DTYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}

Json = dict[str, Any]


@dataclass(frozen=True)
class Tensor:
    """Where a tensor's values lie in a safetensors file."""

    file: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    def raw(self) -> NDArray[Any]:
        """The stored values, mapped and not read. Numpy has no bfloat16, so that is uint16."""
        return np.memmap(self.file, _DTYPES[self.dtype], "r", self.offset, self.shape)

    def as_float32(self) -> NDArray[np.float32]:
        if self.dtype == "BF16":
            return (self.raw().astype(np.uint32) << 16).view(np.float32)
        return self.raw().astype(np.float32)

    def halves(self) -> tuple["Tensor", "Tensor"]:
        """The first half of the rows, and the second."""
        first = replace(self, shape=(self.shape[0] // 2, *self.shape[1:]))
        return first, replace(first, offset=self.offset + first.raw().nbytes)


def read_json(path: Path) -> Json:
    try:
        content = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise ModelError(f"{path} is missing. Copy the model's whole folder.") from None
    except (ValueError, RecursionError) as error:
        raise ModelError(f"{path} is not valid JSON ({error}). Copy it again.") from None
    if not isinstance(content, dict):
        raise ModelError(f"{path} does not hold a JSON object. Copy it again.")
    return content


def shard_names(folder: Path) -> list[str]:
    """The weight files that the folder should hold."""
    if not (folder / INDEX).exists():
        return ["model.safetensors"]
    weight_map = read_json(folder / INDEX).get("weight_map")
    if not isinstance(weight_map, dict):
        raise ModelError(f"{folder / INDEX} has no weight_map. Copy it again.")
    return sorted({Path(str(name)).name for name in weight_map.values()})


def read_tensors(folder: Path) -> dict[str, Tensor]:
    tensors: dict[str, Tensor] = {}
    for name in shard_names(folder):
        if not (folder / name).is_file():
            raise ModelError(f"{folder / name} is missing. Copy the model's whole folder.")
        try:
            tensors |= _read_shard(folder / name)
        except (ValueError, KeyError, TypeError, IndexError, AttributeError, RecursionError):
            raise ModelError(
                f"{folder / name} is cut short, damaged or only a Git LFS pointer. "
                "Download or copy it again."
            ) from None
    return tensors


def _read_shard(path: Path) -> dict[str, Tensor]:
    return {name: _validated(stored) for name, stored in SafetensorsLocal(path).tensors.items()}


def _validated(stored: LocalTensor) -> Tensor:
    """`gguf` reads the header, but takes its sizes and offsets on trust."""
    place = stored.data_range
    if stored.dtype not in _DTYPES:
        raise ModelError(
            f"{place.filename} holds {stored.dtype} weights, which cannot be converted. "
            "Use the unquantized model, or a GGUF file of it."
        )
    numbers = (*stored.shape, place.offset, place.size)
    if not all(type(number) is int and number > 0 for number in numbers):
        raise ValueError("A size or an offset is not a count.")
    length = math.prod(stored.shape) * np.dtype(_DTYPES[stored.dtype]).itemsize
    if place.size != length or place.offset + length > place.filename.stat().st_size:
        raise ValueError("A tensor lies outside the file.")
    return Tensor(place.filename, place.offset, stored.dtype, stored.shape)
