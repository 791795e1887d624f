"""The forms that a model's name can take."""

import difflib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from lsp_llm.config.settings import LocalModel
from lsp_llm.errors import ModelError
from lsp_llm.models import ollama
from lsp_llm.models.presets import PRESETS

DEFAULT_QUANT = "Q4_0"
_REPOSITORY = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?::(.+))?", re.ASCII)
_REVISION = re.compile(r"\w[\w.+=@-]*(/\w[\w.+=@-]*)*")


@dataclass(frozen=True)
class Folder:
    """A checkpoint on this machine, to be converted."""

    path: Path
    quant: str


@dataclass(frozen=True)
class Repository:
    """A model on a hub."""

    name: str
    revision: str = "main"
    selector: str | None = None
    """A GGUF file in the repository, or a quantization in upper case."""

    def __str__(self) -> str:
        return f"{self.name}:{self.selector}" if self.selector else self.name


def is_gguf(name: str) -> bool:
    return name.lower().endswith(".gguf")


def parse(model: LocalModel) -> Path | Folder | Repository:
    """A GGUF file, a folder of safetensors or a hub repository. What exists on disk wins."""
    if preset := PRESETS.get(model.source.lower()):
        name, _, quant = preset.source.partition(":")
        return _repository(name, model.quant or quant, model)
    if model.source.startswith(ollama.SCHEME):
        return ollama.blob(model.source.removeprefix(ollama.SCHEME))
    if on_disk := _on_disk(model.source, model.quant):
        return on_disk
    if (match := _REPOSITORY.fullmatch(model.source)) and not is_gguf(match[1]):
        return _repository(match[1], match[2] or model.quant, model)
    if re.match("https?://", model.source):
        raise ModelError("The model is a web address. Write it as owner/repo[:file-or-quant].")
    if is_gguf(model.source) or re.search(r"[/\\]", model.source):
        raise ModelError(f"The model {_absolute(model.source)} does not exist. Check the path.")
    similar = difflib.get_close_matches(model.source.lower(), ["auto", *PRESETS], n=1)
    hint = f" Did you mean {similar[0]}?" if similar else ""
    raise ModelError(
        f"Unknown model {model.source!r}.{hint} Give a preset (see `lsp-llm models`), a name "
        "under [models], a GGUF path, a safetensors folder or owner/repo[:file-or-quant]."
    )


def _repository(name: str, selector: str | None, model: LocalModel) -> Repository:
    if selector and not is_gguf(selector):
        selector = selector.upper()
    revision = model.revision or "main"
    if not _REVISION.fullmatch(revision):
        raise ModelError(
            f"The revision {revision!r} is not a branch, a tag or a commit. Correct it."
        )
    return Repository(name, revision, selector)


def _on_disk(source: str, quant: str | None) -> Path | Folder | None:
    # os.path, because its tests answer False for a name that the system cannot even look up.
    path = _absolute(source)
    if os.path.isfile(path):  # noqa: PTH113
        return path
    if os.path.isdir(path):  # noqa: PTH112
        return Folder(path, (quant or DEFAULT_QUANT).upper())
    folder, _, suffix = source.rpartition(":")
    if folder and suffix.isidentifier() and os.path.isdir(_absolute(folder)):  # noqa: PTH112
        return Folder(_absolute(folder), suffix.upper())
    return None


def _absolute(source: str) -> Path:
    try:
        return Path(source).expanduser().absolute()
    except RuntimeError:  # No such user.
        return Path(source).absolute()
