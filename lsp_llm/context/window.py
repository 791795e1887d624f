"""A window is an anchor placed in a document. It follows the cursor as long as that is cheap."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lsp_llm.engine.protocol import Anchor, Prediction
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import LINE_END, shared_length, unix_lines
from lsp_llm.workspace.workspace import Stamp

LEAD_LINES = 3
"""`benchmarks.context` weighs this again."""
MOST_TYPED = 240
"""On arrival, at most this much before the cursor counts as typed."""
MOST_UNREAD = 400
"""Following the cursor may cost the model this many new characters; a longer way is a jump."""
LEAST_PREFIX = 200
MOST_DRIFT = 1500

_CLOSERS = re.compile(r"""[\s)\]}>"'`]*""")
_CLOSERS_TO_LINE_END = re.compile(r"""[ \t)\]}>"'`]{0,40}(?=[\r\n]|\Z)""")


def anchor_offset(text: str, offset: int) -> int:
    """Where the typed text starts: a few lines above the cursor, or else at its line's start.

    A fill-in-the-middle model reads that text last, and goes on best from lines it has just read.
    A backspace stays within it, too.
    """
    floor = max(offset - MOST_TYPED, 0)
    starts = [found.end() for found in LINE_END.finditer(text, floor, offset)]
    starts = starts if floor and starts else [floor, *starts]
    return starts[-1 - LEAD_LINES :][0]


def suffix_at(text: str, offset: int, size: int) -> str:
    """The text after the cursor, for the prompt.

    Closers that end the cursor's line are left out: the editor adds them as the user types.
    """
    closers = _CLOSERS_TO_LINE_END.match(text, offset)
    start = closers.end() if closers else offset
    suffix = unix_lines(text[start : start + size])
    whole_lines = suffix[: suffix.rfind("\n") + 1]
    return whole_lines if start + size < len(text) and whole_lines.strip() else suffix


@dataclass(frozen=True)
class Window:
    """A prompt that was chosen at one place, with what the user has typed there since."""

    uri: str
    start: int
    """Where in the document the prefix starts."""
    origin: int
    """Where the cursor was when the context was chosen."""
    anchor: Anchor
    typed: str
    references: tuple[str, ...]
    suffix_size: int
    """Zero for a model that reads no suffix."""
    stamp: Stamp | None
    """The state of the files that its excerpts come from. A short window has none."""
    kept: str | None = None
    """After a move, the start of the prefix, which is code that was read at the earlier place."""

    @property
    def is_full(self) -> bool:
        return self.stamp is not None and self.kept is None

    @property
    def size(self) -> int:
        """The characters in the prompt."""
        texts = self.anchor.prefix, self.typed, self.anchor.suffix
        return sum(map(len, texts)) + sum(len(excerpt.text) for excerpt in self.anchor.excerpts)

    def prediction(
        self, max_tokens: int, min_probability: float = 0, similar: Sequence[str] = ()
    ) -> Prediction:
        finished_lines = self.typed[: self.typed.rfind("\n") + 1]
        references = (*self.references, *similar, finished_lines)
        return Prediction(self.anchor, self.typed, max_tokens, min_probability, references)

    def with_notes(self, notes: Sequence[str], comment: str) -> "Window":
        """With lines of comment a few lines above the cursor, where they are cheap to read.

        Right above its line, they keep a model from going on with the code before them.
        """
        at = anchor_offset(self.typed, self.typed.rfind("\n") + 1)
        before = self.anchor.prefix + self.typed[:at]
        if not (notes and comment and before[-1:] in ("", "\n")):
            return self
        opener, _, closer = comment.partition(" ")
        lines = "".join(f"{opener} {each} {closer}".rstrip() + "\n" for each in notes)
        return replace(self, typed=self.typed[:at] + lines + self.typed[at:])

    def follow(self, snapshot: Snapshot, offset: int) -> "Window | None":
        """This window with the cursor at `offset`, or None if too much would have to be read."""
        kept = self.kept or ""
        prefix = self.anchor.prefix.removeprefix(kept)
        known = prefix + self.typed
        least = min(LEAST_PREFIX, self.start, self.origin - self.start)
        if (
            snapshot.uri != self.uri
            or not least <= offset - self.start <= 2 * len(known) + MOST_UNREAD
        ):
            return None
        before = unix_lines(snapshot.text[self.start : offset])
        if not known.startswith(before[:-MOST_UNREAD]):
            return None
        if before.startswith(prefix) and self._suffix_holds(snapshot.text, offset):
            return replace(self, typed=before[len(prefix) :])
        split = anchor_offset(before, len(before))
        suffix = suffix_at(snapshot.text, offset, self.suffix_size)
        anchor = replace(self.anchor, prefix=kept + before[:split], suffix=suffix)
        return replace(self, anchor=anchor, typed=before[split:])

    def moved_to(self, short: "Window", text: str) -> "Window":
        """A short window of the same file, after as much of this prompt as can stay in the cache.

        Lines that the short window has, or that were edited since, are left out of the old part.
        """
        now = unix_lines(text[self.start : self.start + 2 * len(self.anchor.prefix)])
        prefix = now[: shared_length(now, self.anchor.prefix)]
        if self.start < short.origin + short.suffix_size:
            prefix = prefix[: len(unix_lines(text[self.start : short.start]))]
        prefix = prefix[: prefix.rfind("\n") + 1]
        anchor = replace(short.anchor, prefix=prefix + short.anchor.prefix)
        anchor = replace(anchor, excerpts=self.anchor.excerpts)
        references = (*short.references, *self.references)
        return replace(short, anchor=anchor, references=references, stamp=self.stamp, kept=prefix)

    def is_best_for(self, offset: int) -> bool:
        return self.is_full and abs(offset - self.origin) <= MOST_DRIFT

    def replaces(self, other: "Window") -> bool:
        is_same_place = abs(other.origin - self.origin) <= (MOST_DRIFT if self.is_full else 0)
        return other.uri == self.uri and (not other.is_full or (self.is_full and is_same_place))

    def _suffix_holds(self, text: str, offset: int) -> bool:
        """Whether only closers have come between the cursor and the suffix."""
        if not self.suffix_size:
            return True
        suffix = self.anchor.suffix
        after = unix_lines(text[offset : offset + 2 * len(suffix) + MOST_UNREAD])
        gap = after.find(suffix) if suffix else len(after)
        return gap >= 0 and _CLOSERS.fullmatch(after, 0, gap) is not None
