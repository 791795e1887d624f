"""A folder's commits and their files, read from Git without touching the work tree."""

import io
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from lsp_llm.files.git import run_git
from lsp_llm.files.reading import MAX_FILE_BYTES
from lsp_llm.text.encoding import decode_text
from lsp_llm.text.strings import unix_lines

_ID_OR_CHANGE = re.compile(rb"(\w+)\0|:(\d+) \d+ (\w+) (\w+) (\w)\0([^\0]+)\0")
_TREE_ENTRY = re.compile(rb"(\d+) \w+ (\w+)\t([^\0]+)\0")
_BLOB = re.compile(rb"^(\w+) blob (\d+)$", re.MULTILINE)
_PLAIN_FILE = b"100"
_LEAVES_ITS_FOLDER = re.compile(rb"(?:^|/)\.{0,2}(?:/|$)|[\\:]")


class GitRevision(NamedTuple):
    """A commit, with the ids that the files it modifies have before and after it."""

    id: str
    before: dict[str, str]
    after: dict[str, str]


def revisions(folder: Path, most: int | None = None) -> list[GitRevision]:
    """The newest first, without merges. Paths count from the folder, and lie within it."""
    options = "--no-merges", "--full-history", "--ignore-missing", f"--max-count={most or -1}"
    ids = run_git(folder, "rev-list", *options, "HEAD", "--", ".")
    options = "-r", "-z", "--no-renames", "--relative"
    listing = run_git(folder, "diff-tree", "--stdin", *options, given=ids)
    found: list[GitRevision] = []
    for commit, mode, old, new, status, path in _ID_OR_CHANGE.findall(listing):
        if commit:
            found.append(GitRevision(commit.decode(), {}, {}))
        elif status == b"M" and _is_plain_file(mode, path):
            name = os.fsdecode(path)
            found[-1].before[name], found[-1].after[name] = old.decode(), new.decode()
    return found


def files_before(folder: Path, commit: str) -> dict[str, str]:
    """The id of each file in a commit's parent."""
    entries = _TREE_ENTRY.findall(run_git(folder, "ls-tree", "-r", "-z", f"{commit}^"))
    return {
        os.fsdecode(path): blob.decode()
        for mode, blob, path in entries
        if _is_plain_file(mode, path)
    }


def texts_of(folder: Path, ids: Mapping[str, str]) -> dict[str, str]:
    """The files' texts, with `\\n` line ends. One that is huge or missing is left out."""
    # `cat-file` would fail on a file that a partial clone lacks.
    options = "--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing"
    present = run_git(folder, "rev-list", *options, "--stdin", given=_lines(ids.values()))
    listed = _BLOB.findall(run_git(folder, "cat-file", "--batch-check", given=present))
    sizes = {blob.decode(): int(size) for blob, size in listed if int(size) <= MAX_FILE_BYTES}
    contents, texts = io.BytesIO(run_git(folder, "cat-file", "--batch", given=_lines(sizes))), {}
    for blob, size in sizes.items():
        contents.readline()
        texts[blob] = unix_lines(decode_text(contents.read(size + 1)[:size]))
    return {path: texts[blob] for path, blob in ids.items() if blob in texts}


def _is_plain_file(mode: bytes, path: bytes) -> bool:
    """Not a link or a submodule, and not named so that writing it would leave a folder."""
    return mode.startswith(_PLAIN_FILE) and not _LEAVES_ITS_FOLDER.search(path)


def _lines(ids: Iterable[str]) -> bytes:
    return "".join(f"{each}\n" for each in ids).encode()
