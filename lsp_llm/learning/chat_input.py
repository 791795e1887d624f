"""The file of what was typed into the terminal chat, which holds no secret.

It has prompt_toolkit's format: a comment with the time, then each line of the input behind a `+`.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from lsp_llm.config.paths import data_dir
from lsp_llm.files import replace_file
from lsp_llm.learning.history import destroy
from lsp_llm.secrets.credentials import joined
from lsp_llm.secrets.gate import masked, secrets_in
from lsp_llm.secrets.known_values import KnownValues

MASK = "***"
"""Were a value left empty, the next scrub would take the word after it for the secret."""

_ENTRY = re.compile(r"(?:^\+[^\n]*\n?)+", re.MULTILINE)


def input_file() -> Path:
    return data_dir() / "chat-input-v1.txt"


def entries() -> list[str]:
    """The oldest first."""
    return _decoded(_read())


def append(entry: str, earlier: Iterable[str] = ()) -> None:
    """A secret of the `earlier` entries is masked in this one too, though it has no name here."""
    known = _values_in([*earlier, entry])
    input_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    _add_to(input_file(), f"\n# {datetime.now()}\n{_encoded(entry, known)}")


def scrub() -> None:
    """Masks the secrets that an earlier release stored."""
    stored = _read()
    known = _values_in(entries := _decoded(stored))
    remaining = iter(entries)
    clean = _ENTRY.sub(lambda _: _encoded(next(remaining), known), stored)
    if clean != stored:
        destroy(_unfinished_file())
        _add_to(_unfinished_file(), clean)
        replace_file(_unfinished_file(), input_file())


def erase() -> None:
    destroy(input_file())
    destroy(_unfinished_file())


def _unfinished_file() -> Path:
    return input_file().with_suffix(".unfinished")


def _read() -> str:
    with suppress(FileNotFoundError):
        return input_file().read_bytes().decode(errors="replace")
    return ""


def _add_to(path: Path, text: str) -> None:
    path.touch(mode=0o600)
    with path.open("ab") as file:
        file.write(text.encode(errors="replace"))


def _decoded(stored: str) -> list[str]:
    return [entry[1:].removesuffix("\n").replace("\n+", "\n") for entry in _ENTRY.findall(stored)]


def _encoded(entry: str, known: KnownValues) -> str:
    spans = joined([*secrets_in(entry), *known.spans_in(entry)])
    return "".join(f"+{line}\n" for line in masked(entry, spans, lambda _: MASK).split("\n"))


def _values_in(entries: Iterable[str]) -> KnownValues:
    return KnownValues(span.of(entry) for entry in entries for span in secrets_in(entry))
