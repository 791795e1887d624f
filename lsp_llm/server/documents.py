"""The open documents by URI, however an editor or its plugin spells one."""

import re
from collections.abc import Iterator, MutableMapping
from functools import lru_cache
from urllib.parse import unquote

from lsp_llm.server.document import Document

_DRIVE = re.compile(r"^file:/+([a-z]):", re.IGNORECASE)


class Documents(MutableMapping[str, Document]):
    """The URIs `file:///c%3A/a.py`, `file:///c:/a.py` and `file:///C:/a.py` are one key."""

    def __init__(self) -> None:
        self._by_identity: dict[tuple[str, ...], Document] = {}

    def __getitem__(self, uri: str) -> Document:
        return self._by_identity[identity(uri)]

    def __setitem__(self, uri: str, document: Document) -> None:
        self._by_identity[identity(uri)] = document

    def __delitem__(self, uri: str) -> None:
        del self._by_identity[identity(uri)]

    def __iter__(self) -> Iterator[str]:
        return (document.snapshot.uri for document in self._by_identity.values())

    def __len__(self) -> int:
        return len(self._by_identity)


@lru_cache
def identity(uri: str) -> tuple[str, ...]:
    """Equal for the spellings of one URI.

    The rest of its case counts: after a rename, `A.py` may be opened before `a.py` is closed.
    """
    name, _, fragment = uri.partition("#")
    if not name.startswith("file:"):
        return (uri,)
    name = unquote(name, errors="surrogateescape")
    return _DRIVE.sub(lambda found: f"file:///{found[1].lower()}:", name), fragment
