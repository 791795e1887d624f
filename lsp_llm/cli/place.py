"""The argument `FILE[:LINE:COL]`, which names a place in a file."""

import os
import re
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from lsp_llm.cli import options
from lsp_llm.config.sources import WORKSPACE_FILE
from lsp_llm.errors import UserError
from lsp_llm.text.encoding import decode_text
from lsp_llm.text.snapshot import Snapshot

MAX_FILE_BYTES = 16_000_000
_PLACE = re.compile(r"(.+?)(?::(\d{1,9})(?::(\d{1,9}))?)?", re.DOTALL)

FileArgument = Annotated[
    str,
    typer.Argument(
        metavar="FILE[:LINE:COL]",
        help="Counted from 1; by default, the end of the file. - reads stdin.",
    ),
]


def read_place(place: str) -> tuple[Snapshot, int, Path | None]:
    """The file, the offset in it, and the folder of its project."""
    name, line, column = _split(place)
    snapshot = _read(name)
    root = project_root(snapshot.path.parent) if snapshot.path else None
    return snapshot, offset_at(snapshot.text, line, column), root


def project_root(start: Path) -> Path | None:
    """The nearest folder, from this one up, that is a repository or has a settings file."""
    for folder in (start, *start.parents):
        if (folder / ".git").exists() or (folder / WORKSPACE_FILE).exists():
            return folder
    return None


def working_folders() -> list[Path]:
    """The project around the working folder, and then that folder. None if it was deleted."""
    try:
        here = Path.cwd()
    except OSError:
        return []
    return [project_root(here) or here, here]


def redirected_file() -> Path | None:
    """The file that stdin comes from, as with `< notes.txt`."""
    with suppress(OSError, ValueError, AttributeError):
        if stat.S_ISREG((given := os.fstat(sys.stdin.fileno())).st_mode):
            import psutil

            paths = (Path(each.path) for each in psutil.Process().open_files())
            return next((path for path in paths if os.path.samestat(path.stat(), given)), None)
    return None


def offset_at(text: str, line: int | None, column: int | None) -> int:
    """Without a column, the end of the line; without a line, the end of the text."""
    if line is None:
        return len(text)
    lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", text)
    if not 1 <= line <= len(lines):
        raise UserError(f"There is no line {line}. Give one from 1 to {len(lines)}.")
    last = len(lines[line - 1].rstrip("\r\n")) + 1
    if column is not None and not 1 <= column <= last:
        raise UserError(f"Line {line} has no column {column}. Give one from 1 to {last}.")
    return sum(map(len, lines[: line - 1])) + (column or last) - 1


def _split(place: str) -> tuple[str, int | None, int | None]:
    found = _PLACE.fullmatch(place)
    if found is None:
        raise UserError("The file's name is empty. Give a path, or - for stdin.")
    line, column = (int(number) if number else None for number in found.group(2, 3))
    return found[1], line, column


def _read(name: str) -> Snapshot:
    path = None if name == "-" else options.expand_home(Path(name)).absolute()
    file = path or redirected_file()  # That brings its exclusions, though not its project.
    try:
        with path.open("rb") if path else sys.stdin.buffer as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UserError(f"Cannot read {name} ({error.strerror}). Check the path.") from None
    if len(data) > MAX_FILE_BYTES:
        raise UserError(f"{name} has over {MAX_FILE_BYTES:,} bytes. Give a part of it on stdin.")
    text = decode_text(data)
    if "\0" in text:
        raise UserError(f"{name} is a binary file. Give a text file.")
    return Snapshot(file.as_uri() if file else "untitled:stdin", text, path=path)
