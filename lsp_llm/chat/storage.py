"""Where new chat documents are saved."""

import itertools
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from lsp_llm.chat.document import SUFFIX
from lsp_llm.config.paths import data_dir
from lsp_llm.errors import UserError


def save_chat(text: str, root: Path | None) -> Path:
    """Writes a new chat document.

    In the workspace if possible: for a file outside it, editors start a second server.
    """
    if root:
        folder = root / ".lsp-llm" / "chats"
        # A cloned repository could link the folder to anywhere.
        if not (folder.is_symlink() or folder.parent.is_symlink()) and root.is_dir():
            with suppress(OSError):
                return _save(text, folder)
    try:
        return _save(text, data_dir() / "chats")
    except OSError as error:
        raise UserError(
            f"Cannot save a chat in {data_dir()}: {error.strerror}. Make that folder writable."
        ) from None


def _save(text: str, folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    ignore_file = folder / ".gitignore"
    if not _create(ignore_file, "*\n") and not ignore_file.lstat().st_size:  # A full disk left it.
        ignore_file.unlink()
        _create(ignore_file, "*\n")
    stamp = f"{datetime.now():%Y-%m-%d-%H%M%S}"
    names = itertools.chain([stamp], (f"{stamp}-{number}" for number in itertools.count(2)))
    return next(path for name in names if _create(path := folder / (name + SUFFIX), text))


def _create(path: Path, text: str) -> bool:
    """Writes a new file whole or not at all. False if there is one of that name."""
    try:
        with path.open("xb") as file:
            file.write(text.encode(errors="replace"))
    except FileExistsError:
        return False
    except OSError:
        path.unlink(missing_ok=True)
        raise
    return True
