"""A suggestion that is on the screen stays until its last character is typed."""

from dataclasses import replace

from lsp_llm.suggest.suggestion import Suggestion
from lsp_llm.text.delta import Delta
from lsp_llm.text.snapshot import Snapshot


class TypeThrough:
    """What the editor was last given, carried over what the user has typed since."""

    def __init__(self) -> None:
        self._snapshot: Snapshot | None = None
        self._suggestions: list[Suggestion] = []
        self._accepted_at: int | None = None

    def show(self, snapshot: Snapshot, suggestions: list[Suggestion]) -> None:
        if snapshot is not self._snapshot:
            self._accepted_at = None
        self._snapshot, self._suggestions = snapshot, suggestions

    def follow(self, delta: Delta) -> None:
        if delta.before is not self._snapshot:
            return
        changes = ((each, each.change.after(delta)) for each in self._suggestions)
        left = [replace(each, change=change) for each, change in changes if change]
        at_once = sum(len(edit.new.strip()) for edit in delta.edits)
        self._accepted_at = left[0].offset if left and at_once > 1 else None
        self._snapshot = delta.after
        self._suggestions = [each for each in left if each.text.strip()]

    def at(self, snapshot: Snapshot, offset: int) -> Suggestion | None:
        here = (each for each in self._suggestions if each.offset == offset)
        return next(here, None) if snapshot is self._snapshot else None

    def was_accepted(self, snapshot: Snapshot, offset: int) -> bool:
        """Whether the edit that made this version took a suggestion, or a part of one."""
        return snapshot is self._snapshot and offset == self._accepted_at
