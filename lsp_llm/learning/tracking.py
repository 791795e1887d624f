"""Follows suggestions through a document's edits: which were taken, and what became of them."""

import re
import uuid
from collections import deque
from dataclasses import dataclass, field

from lsp_llm.learning.history import Entry
from lsp_llm.secrets.gate import secrets_in
from lsp_llm.text.delta import Delta
from lsp_llm.text.edit import Edit
from lsp_llm.text.lines import keys_to_type
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import LINE_END, squeezed, unix_lines

OFFERS = 8
FOLLOWED = 16
PREFIX_CHARACTERS = 160
LONGEST_LINE = 400
LONGEST_ENTRY = 4000

# What one key inserts, with the help of an editor that closes brackets.
_ONE_KEY = re.compile(r""".?|\(\)|\[]|\{}|<>|""|''|``""")


@dataclass
class _Offer:
    id: str
    version: int
    offset: int
    text: str


@dataclass(eq=False)
class Taken:
    """The suggestions accepted in one line, or in the lines that one of them spans."""

    spans: list[Span]
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    stored: Entry | None = None
    saved: Entry | None = None
    """As it was when the document was last saved."""
    is_reverted: bool = False
    """A reload has replaced the lines, so what was saved of them is final."""


class AcceptanceTracker:
    """The latest offers in one document, and the lines in which some were accepted."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.taken: list[Taken] = []
        self._offers: deque[_Offer] = deque(maxlen=OFFERS)  # The newest first.
        self._accepted: deque[str] = deque(maxlen=OFFERS)
        self.characters_saved = 0
        """What accepting has spared the user from typing. Whoever counts it sets it back."""

    def offered(self, id_: str, offset: int, text: str) -> bool:
        """Notes an offer. False if that suggestion was shown before, whether shorter or longer."""
        is_new = all(offer.id != id_ for offer in self._offers)
        if (offer := _Offer(id_, self.snapshot.version, offset, text)) not in self._offers:
            self._offers.appendleft(offer)
        return is_new

    def was_accepted(self, id_: str) -> bool:
        return id_ in self._accepted

    def confirmed(self, id_: object, version: object) -> bool:
        """Notes the editor's word that an offer was accepted. True if that is news.

        A client that builds the command itself may give only the version.
        """
        named = (o for o in self._offers if o.id == id_ or (id_ is None and o.version == version))
        if not (offer := next(named, None)) or self.was_accepted(offer.id):
            return False
        self._accepted.append(offer.id)
        if self.snapshot.text.startswith(offer.text, offer.offset):
            self.characters_saved += keys_to_type(offer.text)
            self._take(offer.offset, offer.offset + len(offer.text))
        return True

    def edited(self, delta: Delta) -> int:
        """Follows a change. Returns how many offers it accepts that were not counted yet."""
        self._follow(delta)
        return sum(
            self._note_acceptance(delta, index)
            for index, edit in enumerate(delta.edits)
            if not _ONE_KEY.fullmatch(squeezed(edit.new))
        )

    def saved(self) -> None:
        for taken in self.taken:
            taken.saved = self.entry(taken)

    def reloaded(self, delta: Delta) -> None:
        """Follows a change that came from the disk, and so is nothing that the user wrote."""
        before = list(map(self.entry, self.taken))
        self._follow(delta)
        self._offers.clear()
        for taken, old in zip(self.taken, before, strict=True):
            new = self.entry(taken)
            if not (old and new and squeezed(old.completion) == squeezed(new.completion)):
                taken.spans, taken.is_reverted = [], True

    def entry(self, taken: Taken) -> Entry | None:
        """The lines as they are now, unless they were undone or are not fit to be kept."""
        if taken.is_reverted:
            return taken.saved
        text = self.snapshot.text
        if not taken.spans or not (lines := _lines_around(text, *_extent(taken))):
            return None
        start, end = lines
        completion = unix_lines(text[start:end]).rstrip()
        undone = not any(text[a:b].strip() for a, b in taken.spans)
        reach = max(start - PREFIX_CHARACTERS - LONGEST_LINE, 0)
        secrets = secrets_in(text[reach:end], self.snapshot.uri)
        last_secret_end = reach + secrets[-1].end if secrets else -1
        if undone or last_secret_end > start:
            return None
        return Entry(_storable(_prefix(text, start, last_secret_end)), _storable(completion))

    def stop_following_old_lines(self) -> None:
        self.taken = [taken for taken in self.taken if taken.spans][-FOLLOWED:]

    def _follow(self, delta: Delta) -> None:
        self.snapshot = delta.after
        for taken in self.taken:
            taken.spans = [span for span in map(delta.moved, taken.spans) if span.start < span.end]

    def _note_acceptance(self, delta: Delta, index: int) -> bool:
        """True if that edit accepts an offer, or a part of one, for the first time."""
        edit = delta.edits[index]
        accepted = [offer for offer in self._offers if _accepts(offer, edit, delta.after.text)]
        if not accepted:
            return False
        span = Span(max(accepted[0].offset, edit.start), edit.new_end)
        for later in delta.edits[index + 1 :]:
            span = later.moved(span)
        self._take(*span)
        written = edit.new[max(accepted[0].offset - edit.start, 0) :]
        self.characters_saved += min(keys_to_type(written), keys_to_type(accepted[0].text))
        if self.was_accepted(accepted[0].id):
            return False
        self._accepted.append(accepted[0].id)
        return True

    def _take(self, start: int, end: int) -> None:
        text = self.snapshot.text
        start = end - len(text[start:end].lstrip())
        for taken in self.taken:
            lines = taken.spans and _lines_around(text, *_extent(taken))
            if lines and lines[0] <= start <= lines[1]:
                taken.spans.append(Span(start, end))
                return
        self.taken.append(Taken([Span(start, end)]))


def _accepts(offer: _Offer, edit: Edit, text: str) -> bool:
    """Whether the edit writes more of the offer than a key could, however it is indented."""
    if (
        not offer.offset - LONGEST_LINE
        <= edit.start
        <= edit.new_end
        <= offer.offset + LONGEST_ENTRY
    ):
        return False
    offered, before = squeezed(offer.text), squeezed(text[offer.offset : edit.start])
    written = before + squeezed(edit.new[max(offer.offset - edit.start, 0) :])
    at_once = written[len(before) : len(offered)]
    agrees = offered.startswith(written) or written.startswith(offered)
    return agrees and not _ONE_KEY.fullmatch(at_once)


def _extent(taken: Taken) -> Span:
    return Span(min(start for start, _ in taken.spans), max(end for _, end in taken.spans))


def _lines_around(text: str, start: int, end: int) -> Span | None:
    """The whole lines of a stretch. None for what nobody types: a minified line or a whole file."""
    if end - start > LONGEST_ENTRY:
        return None
    end = start + len(text[start:end].rstrip())
    head = LINE_END.split(text[max(start - LONGEST_LINE, 0) : start])[-1]
    tail = LINE_END.split(text[end : end + LONGEST_LINE])[0]
    return (
        None if LONGEST_LINE in (len(head), len(tail)) else Span(start - len(head), end + len(tail))
    )


def _prefix(text: str, start: int, last_secret_end: int) -> str:
    """The end of the text before a line. It is judged by whole lines, and stops at a secret."""
    reach = max(start - PREFIX_CHARACTERS - LONGEST_LINE, 0)
    *lines, _ = LINE_END.split(text[max(reach, last_secret_end) : start])
    prefix = "\n" if lines else ""
    for index, line in reversed(list(enumerate(lines))):
        holds_secret = index == 0 and last_secret_end >= 0
        if len(prefix) > PREFIX_CHARACTERS or len(line) >= LONGEST_LINE or holds_secret:
            return prefix[-PREFIX_CHARACTERS:]
        prefix = f"\n{line}{prefix}"
    return prefix[1:][-PREFIX_CHARACTERS:]


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
