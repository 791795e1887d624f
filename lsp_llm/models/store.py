"""Records of the models on disk, so that finding one again takes no network."""

import hashlib
import json
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from lsp_llm.config.paths import cache_dir
from lsp_llm.config.settings import Role
from lsp_llm.errors import ModelError
from lsp_llm.files import replace_file
from lsp_llm.models import gguf_file


class Record(BaseModel, frozen=True):
    """A versioned JSON file of the store."""

    version: Literal[1] = 1


class StoredModel(Record, frozen=True):
    """A model that is on disk, and where it came from."""

    source: str
    """A repository or a folder, with the file or quantization after a colon."""
    revision: str | None = None
    licence: str | None = None
    path: Path
    downloads: tuple[Path, ...] = ()
    """What was fetched for it into the Hugging Face cache."""

    @property
    def files(self) -> set[Path]:
        return {self.path, *self.downloads}


class AutoChoice(Record, frozen=True):
    """The preset that `auto` settled on, and those that the hub refused."""

    preset: str
    refused: str | None = None
    """The first choice, if the hub would not give it."""


R = TypeVar("R", bound=Record)


def folder() -> Path:
    return cache_dir() / "models"


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


def is_whole(path: Path) -> bool:
    try:
        gguf_file.require_whole(path)
    except ModelError:
        return False
    return True


def find(source: str, revision: str | None) -> StoredModel | None:
    entry = read_record(_entry_file(source, revision), StoredModel)
    return entry if entry and entry.path.exists() else None


def entries() -> list[StoredModel]:
    found = (read_record(file, StoredModel) for file in folder().glob("entry-*.json"))
    return sorted((e for e in found if e and e.path.exists()), key=lambda entry: entry.source)


def conversion_at(path: Path) -> StoredModel | None:
    """The record of a file that was converted here."""
    return next(
        (entry for entry in entries() if entry.path == path and path.parent == folder()), None
    )


def add(entry: StoredModel) -> None:
    """Records a model. The conversion that it supersedes, if any, is deleted."""
    file = _entry_file(entry.source, entry.revision)
    previous = read_record(file, StoredModel)
    write_record(file, entry)
    if previous and previous.path.parent == folder():
        with suppress(PermissionError):  # On Windows, while an editor still has it loaded.
            _delete_unused({previous.path})


def remove(entry: StoredModel) -> int:
    """Deletes a model, except for files that another one shares. Gives the bytes freed."""
    file = _entry_file(entry.source, entry.revision)
    file.unlink(missing_ok=True)
    try:
        return _delete_unused(entry.files)
    except OSError:  # On Windows, it is in use. Without its record it could never be removed.
        write_record(file, entry)
        raise


def auto_choice(role: Role) -> AutoChoice | None:
    return read_record(folder() / f"auto-{role}.json", AutoChoice)


def remember_auto_choice(role: Role, choice: AutoChoice) -> None:
    write_record(folder() / f"auto-{role}.json", choice)


def _delete_unused(files: set[Path]) -> int:
    used = {file for entry in entries() for file in entry.files}
    freed = 0
    for file in files - used:
        content = file.resolve()
        size = content.stat().st_size if content.exists() else 0
        blob = _blob_behind(file)
        file.unlink(missing_ok=True)
        if blob:
            _release(blob)
        freed += 0 if content.exists() else size
    return freed


def _blob_behind(link: Path) -> Path | None:
    """What a snapshot's link points to in its own repository. That may be a link again."""
    if not link.is_symlink():
        return None
    target = link.parent / link.readlink()
    blobs = target.parent.resolve()
    is_own = blobs.name == "blobs" and blobs.parent in link.parent.resolve().parents
    return blobs / target.name if is_own and blobs.parent.name.startswith("models--") else None


def _release(blob: Path) -> None:
    """Deletes a blob that no revision points to any more.

    Its content may lie in a store that all repositories share, which the library keeps.
    """
    from huggingface_hub import DeleteCacheStrategy

    repository, nothing = blob.parent.parent, frozenset[Path]()
    if all(_blob_behind(link) != blob for link in repository.glob("snapshots/**/*")):
        DeleteCacheStrategy(
            expected_freed_size=0,
            blobs=frozenset([blob]),
            refs=nothing,
            repos=nothing,
            snapshots=nothing,
            cache_dir=repository.parent,
        ).execute()


def _entry_file(source: str, revision: str | None) -> Path:
    return folder() / f"entry-{digest(source, revision)}.json"


def read_record(file: Path, kind: type[R]) -> R | None:
    try:
        return kind.model_validate_json(file.read_bytes())
    except (OSError, ValidationError):
        return None  # A record can always be made again.


def write_record(file: Path, record: Record) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    temporary = file.with_suffix(f".{uuid.uuid4().hex}.tmp")
    temporary.write_text(record.model_dump_json(indent=2), encoding="utf-8")
    replace_file(temporary, file)
