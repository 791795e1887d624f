"""Follows suggestions through a document's edits: which were taken, and what became of them."""

import re
import uuid
from collections import deque
from dataclasses import dataclass, field
from typing import Self

from lsp_llm.learning.credentials import looks_secret
from lsp_llm.learning.history import Entry
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import shared_ends, unix_lines

OFFERS = 4
FOLLOWED = 16
PREFIX_CHARACTERS = 160
LONGEST_LINE = 400
LONGEST_ENTRY = 4000

# What one key inserts, with the help of an editor that closes brackets.
_ONE_KEY = re.compile(r""".?|\(\)|\[]|\{}|<>|""|''|``""")
_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class Edit:
    """`old[start:old_end]` became `new[start:new_end]`."""

    start: int
    old_end: int
    new_end: int

    def narrowed(self, old: str, new: str) -> Self:
        """Without what stayed the same: editors replace a whole line or file to change a word."""
        head, tail = shared_ends(old[self.start : self.old_end], new[self.start : self.new_end])
        return type(self)(self.start + head, self.old_end - tail, self.new_end - tail)

    def move(self, start: int, end: int) -> tuple[int, int]:
        """Where a span is afterwards. What replaces a part of it belongs to it."""
        shift = self.new_end - self.old_end
        if end <= self.start:
            return start, end
        if start >= self.old_end:
            return start + shift, end + shift
        return min(start, self.start), max(end + shift, self.new_end)


@dataclass
class _Offer:
    version: int
    offset: int
    text: str
    counted: bool = False


@dataclass(eq=False)
class Taken:
    """The suggestions accepted in one line, or in the lines that one of them spans."""

    spans: list[tuple[int, int]]
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    stored: Entry | None = None


class Tracker:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.taken: list[Taken] = []
        self._offers: deque[_Offer] = deque(maxlen=OFFERS)  # The newest first.

    def offered(self, offset: int, text: str) -> bool:
        """False if the editor has only asked again."""
        version = self.snapshot.version
        if any((o.version, o.offset, o.text) == (version, offset, text) for o in self._offers):
            return False
        self._offers.appendleft(_Offer(version, offset, text))
        return True

    def confirmed(self, version: object) -> bool:
        """The editor says that an offer was accepted. True if that is news."""
        offers = [offer for offer in self._offers if offer.version == version]
        if not offers or any(offer.counted for offer in offers):
            return False
        offer = offers[0]
        offer.counted = True
        if self.snapshot.text.startswith(offer.text, offer.offset):
            self._take(offer.offset, offer.offset + len(offer.text))
        return True

    def edited(self, snapshot: Snapshot, edit: Edit) -> bool:
        """True if the edit accepts an offer, or a part of one, that was not counted yet."""
        text = snapshot.text
        edit = edit.narrowed(self.snapshot.text, text)
        self.snapshot = snapshot
        for taken in self.taken:
            moved = (edit.move(*span) for span in taken.spans)
            taken.spans = [(start, end) for start, end in moved if start < end]

        accepted = [offer for offer in self._offers if _accepts(offer, edit, text)]
        if not accepted:
            return False
        self._take(max(accepted[0].offset, edit.start), edit.new_end)
        news = not accepted[0].counted
        for offer in accepted:
            offer.counted = True
        return news

    def entry(self, taken: Taken) -> Entry | None:
        """The lines as they are now, unless they were undone or are not fit to be kept."""
        text = self.snapshot.text
        if not taken.spans or not (lines := _lines_around(text, *_extent(taken))):
            return None
        start, end = lines
        completion = unix_lines(text[start:end]).rstrip()
        undone = not any(text[a:b].strip() for a, b in taken.spans)
        if undone or any(map(looks_secret, completion.split("\n"))):
            return None
        return Entry(_storable(_prefix(text, start)), _storable(completion))

    def stop_following_old_lines(self) -> None:
        self.taken = [taken for taken in self.taken if taken.spans][-FOLLOWED:]

    def _take(self, start: int, end: int) -> None:
        text = self.snapshot.text
        start = end - len(text[start:end].lstrip())
        for taken in self.taken:
            lines = taken.spans and _lines_around(text, *_extent(taken))
            if lines and lines[0] <= start <= lines[1]:
                taken.spans.append((start, end))
                return
        self.taken.append(Taken([(start, end)]))


def _accepts(offer: _Offer, edit: Edit, text: str) -> bool:
    """Blanks are ignored, since editors indent what they insert."""
    if (
        not offer.offset - LONGEST_LINE
        <= edit.start
        <= edit.new_end
        <= offer.offset + LONGEST_ENTRY
    ):
        return False
    offered, written = _squeezed(offer.text), _squeezed(text[offer.offset : edit.new_end])
    before = _squeezed(text[offer.offset : edit.start])
    at_once = written[len(before) : len(offered)]
    agrees = offered.startswith(written) or written.startswith(offered)
    return agrees and not _ONE_KEY.fullmatch(at_once)


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _extent(taken: Taken) -> tuple[int, int]:
    return min(start for start, _ in taken.spans), max(end for _, end in taken.spans)


def _lines_around(text: str, start: int, end: int) -> tuple[int, int] | None:
    """None for what nobody types: a minified line, or a rewritten file."""
    if end - start > LONGEST_ENTRY:
        return None
    end = start + len(text[start:end].rstrip())
    head = _LINE_END.split(text[max(start - LONGEST_LINE, 0) : start])[-1]
    tail = _LINE_END.split(text[end : end + LONGEST_LINE])[0]
    return None if LONGEST_LINE in (len(head), len(tail)) else (start - len(head), end + len(tail))


def _prefix(text: str, start: int) -> str:
    """The end of the text before a line. It is judged by whole lines, and stops at a secret."""
    *lines, _ = _LINE_END.split(text[max(start - PREFIX_CHARACTERS - LONGEST_LINE, 0) : start])
    prefix = "\n" if lines else ""
    for line in reversed(lines):
        if len(prefix) > PREFIX_CHARACTERS or len(line) >= LONGEST_LINE or looks_secret(line):
            return prefix[-PREFIX_CHARACTERS:]
        prefix = f"\n{line}{prefix}"
    return prefix[1:][-PREFIX_CHARACTERS:]


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
