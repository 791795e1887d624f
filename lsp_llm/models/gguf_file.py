"""Finding and checking the files of a GGUF model, before native code reads them."""

import re
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from lsp_llm.errors import ModelError
from lsp_llm.models.disk import format_size
from lsp_llm.models.source import DEFAULT_QUANT, Repository, is_gguf

_PART = re.compile(r"(.*)-\d{5}-of-(\d{5})(\.gguf)", re.IGNORECASE)
_PREFERRED = (DEFAULT_QUANT, "Q4_K_M", "Q8_0")
_DRAFT = re.compile(r"(?:mtp|dflash|eagle3|dspark)-")
"""As llama.cpp knows them. In capitals, `MTP` most often marks a whole model."""
_QUANT = re.compile(r"(?<![a-z0-9])(?:[it]?q\d|b?f16)", re.IGNORECASE)
_LENGTH = struct.Struct("<Q")
_STRING, _ARRAY = 8, 9
_SCALAR_SIZES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}


def part_names(name: str) -> list[str]:
    """Every file of the model that `name` is a part of, in order."""
    if not (match := _PART.fullmatch(name)) or not int(match[2]):
        return [name]
    stem, count, extension = match.groups()
    return [f"{stem}-{part:05}-of-{count}{extension}" for part in range(1, int(count) + 1)]


def parts(path: Path) -> list[Path]:
    return [path.with_name(name) for name in part_names(path.name)]


def pick(repository: Repository, names: Sequence[str]) -> str | None:
    """The GGUF file that the selector means, or the quickest one if there is no selector."""
    if repository.selector in names:
        return repository.selector
    models = first_parts(names)
    for quant in [repository.selector] if repository.selector else _PREFERRED:
        named = re.compile(rf"(?<![a-z0-9]){re.escape(quant)}(?![a-z0-9_])", re.IGNORECASE)
        if matches := [name for name in models if named.search(name)]:
            return min(matches, key=len)
    return models[0] if len(models) == 1 and not repository.selector else None


def first_parts(names: Sequence[str]) -> list[str]:
    """One name for each language model among the files."""
    return sorted({part_names(name)[0] for name in names if is_gguf(name) and is_model(name)})


def is_model(name: str) -> bool:
    """False for a vision projector, a draft for speculative decoding and an importance matrix."""
    file = name.rpartition("/")[2]
    is_matrix = "imatrix" in file and not _QUANT.search(file)
    return not ("mmproj" in name.lower() or _DRAFT.search(file) or is_matrix)


def require_whole(path: Path) -> Path:
    """The model's first file, once all of its files have proved to be whole."""
    for part in parts(path):
        if not part.is_file():
            raise ModelError(f"{part} is missing. Put all parts of a split model in one folder.")
        _check(part)
    return parts(path)[0]


def _check(path: Path) -> None:
    size = path.stat().st_size
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise ModelError(
                f"{path} is not a GGUF file. Give a .gguf model (not a Git LFS pointer or a "
                "saved web page), or the folder that holds a safetensors model."
            )
        try:
            whole = _expected_size(file) <= size
        except (struct.error, KeyError, OverflowError, ValueError, RecursionError, OSError):
            whole = False
    if not whole:
        raise ModelError(
            f"{path} is cut short or damaged ({format_size(size)}). Download or copy it again."
        )


def _expected_size(file: BinaryIO) -> int:
    """Where the last tensor ends. gguf's own reader takes seconds over a large vocabulary."""
    from gguf.constants import GGML_QUANT_SIZES

    def number(code: str) -> int:
        return int(struct.unpack(f"<{code}", file.read(struct.calcsize(code)))[0])

    def skip(kind: int, count: int = 1) -> None:
        if kind in _SCALAR_SIZES:
            file.seek(_SCALAR_SIZES[kind] * count, 1)
        elif kind == _STRING:
            for _ in range(count):
                file.seek(_LENGTH.unpack(file.read(8))[0], 1)
        elif kind == _ARRAY:
            for _ in range(count):
                skip(number("I"), number("Q"))
        else:
            raise ValueError(kind)

    if number("I") not in (2, 3):
        raise ModelError(f"{file.name} has an unsupported GGUF version. Get a current conversion.")
    tensors, fields = number("Q"), number("Q")
    alignment = 32
    for _ in range(fields):
        key, kind = file.read(min(number("Q"), 0xFFFF)), number("I")
        if key == b"general.alignment":
            alignment = number("I") or alignment
        else:
            skip(kind)
    end = 0
    for _ in range(tensors):
        skip(_STRING)
        elements = 1
        for _ in range(min(number("I"), 4)):
            elements *= number("Q")
        # A type newer than our table counts as empty: llama.cpp may still know it.
        block, block_bytes = GGML_QUANT_SIZES.get(number("I"), (1, 0))  # type: ignore[call-overload]
        end = max(end, number("Q") + elements // block * block_bytes)
    padding = -file.tell() % alignment if tensors else 0
    return file.tell() + padding + end
