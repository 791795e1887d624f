"""The folders of chat documents: saving, listing and reading them."""

import itertools
import os
import stat
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from lsp_llm.chat.document import turns
from lsp_llm.config.paths import data_dir
from lsp_llm.errors import RequestError, UserError
from lsp_llm.files import replace_file
from lsp_llm.text.chat_header import SUFFIX
from lsp_llm.text.markdown import scan

MAX_CHAT_BYTES = 64 << 20
_BYTES_FOR_A_TITLE = 32 << 10
_LONGEST_TITLE = 80


@dataclass(frozen=True)
class SavedChat:
    """A line in the list of chats."""

    path: Path
    title: str
    modified: float
    """Seconds since 1970."""


def save_chat(text: str, root: Path | None) -> Path:
    """Writes a new chat document.

    In the workspace if possible: for a file outside it, editors start a second server.
    """
    if root and (folder := _folder_in(root)):
        with suppress(OSError):
            return _save(text, folder)
    try:
        return _save(text, data_dir() / "chats")
    except OSError as error:
        raise UserError(
            f"Cannot save a chat in {data_dir()}: {error.strerror}. Make that folder writable."
        ) from None


def overwrite_chat(path: Path, text: str, roots: Sequence[Path]) -> None:
    """Replaces a chat document whole, or not at all."""
    _require_chat(path, roots)
    unfinished = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        _prepare(path.parent)
        create_file(unfinished, text)
        replace_file(unfinished, path)
    except OSError as error:
        with suppress(OSError):
            unfinished.unlink()
        raise UserError(f"Cannot save the chat {path}: {error.strerror}.") from None


def read_chat(path: Path, roots: Sequence[Path]) -> str:
    _require_chat(path, roots)
    try:
        if path.stat().st_size > MAX_CHAT_BYTES:
            raise RequestError(f"The chat {path} has over {MAX_CHAT_BYTES >> 20} MiB.")
        return _read(path, MAX_CHAT_BYTES)
    except OSError as error:
        raise RequestError(f"Cannot read the chat {path}: {error.strerror}.") from None


def saved_chats(roots: Sequence[Path]) -> list[SavedChat]:
    """The chats that have a question, the newest first."""
    found = []
    for path in (path for folder in _folders(roots) for path in folder.glob(f"*{SUFFIX}")):
        with suppress(OSError, RequestError):
            status = path.lstat()
            if stat.S_ISREG(status.st_mode) and (title := _title(_read(path, _BYTES_FOR_A_TITLE))):
                found.append(SavedChat(path, title, status.st_mtime))
    return sorted(found, key=lambda chat: (chat.modified, chat.path.name), reverse=True)


def create_file(path: Path, text: str) -> bool:
    """Writes a new file whole or not at all. False if there is one of that name."""
    try:
        with path.open("xb") as file:
            file.write(text.encode(errors="replace"))
            file.flush()
            os.fsync(file.fileno())
    except FileExistsError:
        return False
    except OSError:
        path.unlink(missing_ok=True)
        raise
    return True


def _folder_in(root: Path) -> Path | None:
    folder = root / ".lsp-llm" / "chats"
    # A cloned repository could link the folder to anywhere.
    is_linked = folder.is_symlink() or folder.parent.is_symlink()
    return folder if root.is_dir() and not is_linked else None


def _folders(roots: Sequence[Path]) -> Iterator[Path]:
    yield from filter(None, map(_folder_in, dict.fromkeys(roots)))
    yield data_dir() / "chats"


def _require_chat(path: Path, roots: Sequence[Path]) -> None:
    if not (path.name.endswith(SUFFIX) and path.parent in _folders(roots)) or (
        os.path.lexists(path) and not stat.S_ISREG(path.lstat().st_mode)
    ):
        raise RequestError(f"{path} is not a saved chat. lsp-llm.chats lists them.")


def _read(path: Path, most_bytes: int) -> str:
    with path.open("rb") as file:
        return file.read(most_bytes).decode(errors="replace")


def _title(text: str) -> str:
    """The first line of the first question that is not code, if it has one."""
    lines = [line for turn in turns(text) if turn.role == "user" for line in scan(turn.text)]
    said = (" ".join(line.text.split()) for line in sorted(lines, key=lambda line: line.in_code))
    title = next(filter(None, said), "")
    return title if len(title) <= _LONGEST_TITLE else title[: _LONGEST_TITLE - 1] + "…"


def _prepare(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    ignore_file = folder / ".gitignore"
    if not create_file(ignore_file, "*\n") and not ignore_file.lstat().st_size:  # From a full disk.
        ignore_file.unlink()
        create_file(ignore_file, "*\n")


def _save(text: str, folder: Path) -> Path:
    _prepare(folder)
    stamp = f"{datetime.now():%Y-%m-%d-%H%M%S}"
    names = itertools.chain([stamp], (f"{stamp}-{number}" for number in itertools.count(2)))
    return next(path for name in names if create_file(path := folder / (name + SUFFIX), text))
