"""Which files are worth indexing, and how to read one safely."""

import os
import re
import stat
from pathlib import Path

from lsp_llm.text.encoding import decode_text

MAX_FILE_BYTES = 512 * 1024

FileStamp = tuple[int, ...] | None

_SKIPPED_FOLDERS = re.compile(
    r"\.(?:git|hg|svn|jj|venv|tox|nox|next|nuxt|gradle|idea|terraform|hypothesis|\w*cache)"
    r"|node_modules|bower_components|__pycache__|site-packages|.*\.(?:egg|dist)-info"
)
_SKIPPED_FILES = re.compile(
    r"(?:[.-]min\.\w+|[.-]lock(?:\.json|\.yaml)?|_pb2(?:_grpc)?\.pyi?|\.pb\.\w+|\.generated\.\w+|~"
    r"|\.(?:map|sum|snap|log|csv|tsv|jsonl|ipynb|svg|png|jpe?g|gif|ico|pdf|zip|gz|woff2?|pyc|o|so"
    r"|class|sw[op]|orig|bak))\Z",
    re.IGNORECASE,
)
_GENERATED = re.compile(
    r"^\W.{0,80}(?:@generated|generated\b.{0,120}do not (?:edit|modify)"
    r"|do not (?:edit|modify)\b.{0,120}generated)"
    r"|^\W+(?:this (?:file|code) (?:is|was) )?auto(?:matically)?[- ]?generated",
    re.IGNORECASE | re.MULTILINE,
)
_MINIFIED_LINE_LENGTH = 300
# A named pipe must not block the open, and a link must not be followed.
_OPEN_FLAGS = sum(getattr(os, name, 0) for name in ("O_NONBLOCK", "O_NOFOLLOW", "O_BINARY"))


def is_skipped_folder(folder: Path) -> bool:
    return bool(_SKIPPED_FOLDERS.fullmatch(folder.name)) or os.path.lexists(folder / "pyvenv.cfg")


def is_skipped_file(name: str) -> bool:
    return _SKIPPED_FILES.search(name) is not None


def looks_authored(text: str) -> bool:
    """False for huge, binary, minified and generated text."""
    return (
        len(text) <= MAX_FILE_BYTES
        and "\0" not in text
        and len(text) <= _MINIFIED_LINE_LENGTH * (max(text.count("\n"), text.count("\r")) + 1)
        and not _GENERATED.search(text, 0, 600)
    )


def stamp_of(path: Path | str) -> FileStamp:
    """Changes whenever the file does. None unless it is a regular file of a fit size."""
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_FILE_BYTES:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def read_text(path: Path) -> str | None:
    if stamp_of(path) is None:
        return None
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | _OPEN_FLAGS), "rb") as file:
            return decode_text(file.read(MAX_FILE_BYTES) or b"")
    except OSError:
        return None


def is_folder(path: Path) -> bool:
    try:
        return stat.S_ISDIR(path.lstat().st_mode)
    except OSError:
        return False
