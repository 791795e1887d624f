"""Tells the user's own changes from those that came from the disk, as after a switch of branch."""

from lsp_llm.files import reading
from lsp_llm.text.delta import Delta
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import unix_lines


class Reloads:
    """Remembers what files held on disk, to recognise a document that was read again."""

    def __init__(self) -> None:
        self._stamps: dict[str, tuple[int, ...] | None] = {}

    def note(self, snapshot: Snapshot) -> None:
        """Remembers the state of a document's file."""
        self._stamps[snapshot.uri] = reading.stamp_of(snapshot.path) if snapshot.path else None

    def forget(self, uri: str) -> None:
        self._stamps.pop(uri, None)

    def is_reload(self, delta: Delta) -> bool:
        """Whether the file has changed since it was noted, and the document now reads the same."""
        path, text = delta.after.path, delta.after.text
        is_key = all(len(edit.old) + len(edit.new) == 1 for edit in delta.edits)
        if is_key or not path or reading.stamp_of(path) == self._stamps.get(delta.after.uri):
            return False
        saved = reading.read_text(path)
        return saved is not None and unix_lines(saved).rstrip() == unix_lines(text).rstrip()
