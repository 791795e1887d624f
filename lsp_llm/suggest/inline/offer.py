"""Type-through: while the user types what was suggested, the rest needs no model."""

from dataclasses import dataclass

from lsp_llm.text.snapshot import Snapshot

_CHECKED = 2000


@dataclass(frozen=True)
class Offer:
    snapshot: Snapshot
    offset: int
    text: str

    def rest_at(self, snapshot: Snapshot, offset: int) -> str:
        """What is left of the suggestion, if nothing but a start of it has been typed since."""
        count = offset - self.offset
        old, new = self.snapshot.text, snapshot.text
        if snapshot.uri != self.snapshot.uri or count <= 0 or len(new) - len(old) != count:
            return ""
        start = max(self.offset - _CHECKED, 0)
        after = old[self.offset : self.offset + _CHECKED]
        expected = old[start : self.offset] + self.text[:count] + after
        return self.text[count:] if new.startswith(expected, start) else ""
