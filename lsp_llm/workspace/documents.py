"""The documents that the editor has open, and the order of its notebooks' cells."""

from collections.abc import Sequence

from lsp_llm.files.paths import real_path
from lsp_llm.text.snapshot import Snapshot


class OpenDocuments:
    """One thread writes, and any may read."""

    def __init__(self) -> None:
        self._by_uri: dict[str, Snapshot] = {}
        self._keys: dict[str, str] = {}
        self._uris: dict[str, str] = {}
        """By its key in the index, each open document."""
        self._notebooks: dict[str, list[str]] = {}

    def all(self) -> list[Snapshot]:
        return list(self._by_uri.values())

    def with_uri(self, uri: str) -> Snapshot | None:
        return self._by_uri.get(uri)

    def with_key(self, key: str) -> Snapshot | None:
        return self._by_uri.get(self._uris.get(key, ""))

    def put(self, snapshot: Snapshot) -> None:
        if snapshot.uri not in self._by_uri:
            key = self._keys[snapshot.uri] = key_of(snapshot)
            self._uris[key] = snapshot.uri
        self._by_uri[snapshot.uri] = snapshot

    def remove(self, uri: str) -> None:
        self._by_uri.pop(uri, None)
        self._keys.pop(uri, None)
        self._uris = {key: each for each, key in self._keys.items()}

    def arrange_notebook(self, notebook_uri: str, cell_uris: Sequence[str]) -> None:
        if cell_uris:
            self._notebooks[notebook_uri] = list(cell_uris)
        else:
            self._notebooks.pop(notebook_uri, None)

    def cells_around(self, uri: str) -> tuple[list[Snapshot], list[Snapshot]]:
        """The code cells before and after this one, in their order."""
        uris = next((each for each in list(self._notebooks.values()) if uri in each), [uri])
        index = uris.index(uri)
        return self._open(uris[:index]), self._open(uris[index + 1 :])

    def _open(self, uris: Sequence[str]) -> list[Snapshot]:
        return list(filter(None, map(self._by_uri.get, uris)))


def key_of(snapshot: Snapshot) -> str:
    """What the index knows a document by: its real path, or else its URI."""
    return str(real_path(snapshot.path)) if snapshot.path else snapshot.uri
