"""The other server's errors, and which of them the user's edits have just caused."""

import asyncio
import re
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from lsp_llm.semantics.checker import Diagnostic
from lsp_llm.text.delta import Delta
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import LINE_END, line_start

MOST_ERRORS = 200
"""Of one file."""
_MOST_FILES = 256
_SECONDS_TO_CHECK = 30.0
"""An error that comes later than this after an edit has another cause, such as a `git pull`."""
_MOST_LINES_EDITED_SINCE = 4
"""After edits in this many other lines, the user has moved on from an error."""
_SECONDS_BETWEEN_STAGES = 0.5
"""Checkers report the errors of syntax first, and then those of types."""
_LINE_REACH = 400


class Error(NamedTuple):
    """An error in the current version of its file."""

    snapshot: Snapshot
    diagnostic: Diagnostic

    @property
    def line(self) -> Span:
        return _line_at(self.snapshot.text, self.diagnostic.span.start)


@dataclass(eq=False)
class _Seen:
    diagnostic: Diagnostic
    origin: Literal["old", "edit", "unknown"]
    """It is unknown for the errors in a file's first report, if that comes after an edit."""
    edits_before: int
    is_current: bool = True
    """It is in the latest report, and its text has not been edited since."""
    lines_edited_since: int = 0


@dataclass
class _File:
    snapshot: Snapshot
    edits_before_first_report: int
    seen: list[_Seen] = field(default_factory=list)
    is_edited: bool = False


class ErrorLog:
    """Follows each error through the edits, to know it again in the next report."""

    def __init__(self) -> None:
        self._files: dict[str, _File] = {}
        self.edits = 0
        """How many changes there have been, in all documents."""
        self._edits_before_last_report = 0
        self._edited_at = -_SECONDS_TO_CHECK
        self._edited_line = "", 0
        self._reported = asyncio.Event()

    def report(self, snapshot: Snapshot, diagnostics: Sequence[Diagnostic]) -> bool:
        """Takes all of a file's errors. True if some are new, and may be due to an edit."""
        file = self._files.pop(snapshot.uri, None) or _File(snapshot, self.edits)
        self._files[snapshot.uri] = file
        if len(self._files) > _MOST_FILES:
            del self._files[next(iter(self._files))]
        origin: Literal["old", "edit", "unknown"] = "old"
        if time.monotonic() - self._edited_at < _SECONDS_TO_CHECK:
            origin = "edit" if file.edits_before_first_report < self.edits else "unknown"
        pairs, left = _paired(diagnostics[:MOST_ERRORS], file.seen)
        # One more of what the user lives with, such as a missing package, is no news.
        tolerated = {each.diagnostic.message for each in file.seen if each.origin == "old"}
        file.seen = [
            replace(seen, diagnostic=each, is_current=True)
            if seen
            else _Seen(each, "old" if each.message in tolerated else origin, self.edits)
            for each, seen in pairs
        ]
        # While code is half typed, checkers drop errors that they then report again.
        file.seen += (replace(each, is_current=False) for each in left if each.origin == "old")
        del file.seen[2 * MOST_ERRORS :]
        file.snapshot = snapshot if file.seen else replace(snapshot, text="")
        self._edits_before_last_report = self.edits
        self._reported.set()
        return any(each.origin != "old" and each.is_current for each in file.seen)

    def follow(self, delta: Delta) -> None:
        if not delta.edits:
            return
        self.edits, self._edited_at = self.edits + 1, time.monotonic()
        self._count_edited_line(delta)
        if file := self._files.get(delta.after.uri):
            file.snapshot, file.is_edited = delta.after if file.seen else file.snapshot, True
            for seen in file.seen:
                span, touched = delta.followed(seen.diagnostic.span)
                seen.diagnostic = replace(seen.diagnostic, span=span)
                seen.is_current &= not touched

    def opened(self, snapshot: Snapshot) -> None:
        """What was reported of a file on disk holds for its document, if the text is the same."""
        if (file := self._files.get(snapshot.uri)) and file.snapshot.text == snapshot.text:
            file.snapshot = snapshot
        elif file and file.seen:
            del self._files[snapshot.uri]

    def closed(self, uri: str) -> None:
        """VS Code also opens a file for a moment to answer a question, and that changes nothing."""
        if (file := self._files.get(uri)) and file.is_edited:
            del self._files[uri]

    def caused(self, names: Collection[str]) -> list[Error]:
        """The errors that recent edits caused. `names` are those that the edits were about."""
        return [
            error
            for error, seen in self._new()
            if seen.origin == "edit" or _speaks_of(error, names)
        ]

    @property
    def has_caught_up(self) -> bool:
        """Whether there was a report since the last edit."""
        return self._edits_before_last_report == self.edits

    async def catch_up(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not self.has_caught_up:
                    self._reported.clear()
                    await self._reported.wait()

    async def settle(self, seconds: float) -> None:
        """Waits until the checker has reported on the last edit in full."""
        await self.catch_up(seconds)
        await asyncio.sleep(_SECONDS_BETWEEN_STAGES)

    def brought_by(self, after: int, until: int) -> list[Error]:
        """The errors that first came between two counts of `edits`, and are still there."""
        return [
            error
            for error, seen in self._new()
            if seen.origin == "edit" and after < seen.edits_before <= until
        ]

    def _new(self) -> Iterator[tuple[Error, _Seen]]:
        for file in self._files.values():
            for seen in file.seen:
                if seen.origin != "old" and seen.is_current:
                    yield Error(file.snapshot, seen.diagnostic), seen

    def _count_edited_line(self, delta: Delta) -> None:
        uri, line = delta.before.uri, _line_at(delta.before.text, delta.edits[0].start)
        is_same_line, self._edited_line = (uri, line.start) == self._edited_line, (uri, line.start)
        new = [] if is_same_line else list(self._new())
        if not any(error.snapshot.uri == uri and error.line == line for error, _ in new):
            for _, seen in new:
                seen.lines_edited_since += 1
                # One whose cause is unknown cannot be due to an edit that came after it.
                if seen.origin == "unknown" or seen.lines_edited_since > _MOST_LINES_EDITED_SINCE:
                    seen.origin = "old"


def _paired(
    diagnostics: Sequence[Diagnostic], known: list[_Seen]
) -> tuple[list[tuple[Diagnostic, _Seen | None]], list[_Seen]]:
    """Each with the known error of the same message, the nearest first; and those left over."""
    by_message: dict[str, list[_Seen]] = {}
    for seen in known:
        by_message.setdefault(seen.diagnostic.message, []).append(seen)

    def nearest(new: Diagnostic) -> tuple[int, int]:
        alike = enumerate(by_message.get(new.message, ()))
        distances = ((abs(each.diagnostic.span.start - new.span.start), at) for at, each in alike)
        return min(distances, default=(0, -1))

    pairs = []
    for each in sorted(diagnostics, key=nearest):
        at = nearest(each)[1]
        pairs.append((each, by_message[each.message].pop(at) if at >= 0 else None))
    pairs.sort(key=lambda pair: pair[0].span)
    return pairs, [seen for alike in by_message.values() for seen in alike]


def _speaks_of(error: Error, names: Collection[str]) -> bool:
    said = f"{error.line.of(error.snapshot.text)} {error.diagnostic.message}"
    return any(word in names for word in re.findall(r"\w+", said))


def _line_at(text: str, offset: int) -> Span:
    """Without its line end. A very long one is cut."""
    reach = max(offset - _LINE_REACH, 0)
    end = LINE_END.search(text, offset, offset + _LINE_REACH)
    start = reach + line_start(text[reach:offset], offset - reach)
    return Span(start, end.start() if end else min(offset + _LINE_REACH, len(text)))
