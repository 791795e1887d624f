"""Tells whether text that was taken from a file is still there, without waiting for the index."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lsp_llm.files import reading
from lsp_llm.files.paths import path_of
from lsp_llm.secrets.exclusions import Scope
from lsp_llm.secrets.gate import without_secrets
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.indexer import Indexer
from lsp_llm.workspace.search import Chunk
from lsp_llm.workspace.walking import is_ignored

_NEARBY = 2000
_ADDED_BY_SUMMARIES = " \t.…{}:;"


@dataclass
class Quote:
    """The lines that a prompt holds of one file."""

    file: str
    lines: dict[str, int]
    """Each with the place where it was last seen, which is where to look first."""
    state: Hashable
    """The state of the file in which they were all last seen."""


class Quotes:
    """Compares quotes with the files as they are now. An unchanged file costs only a `stat`."""

    def __init__(
        self, indexer: Indexer, scope: Scope, opened: Callable[[str], Snapshot | None]
    ) -> None:
        self._indexer = indexer
        self._scope = scope
        self._opened = opened

    def current(self, chunks: Iterable[Chunk]) -> list[Chunk]:
        """Those of the index's chunks that their files still hold."""
        stamp_of, text_of = cache(reading.stamp_of), cache(self._text)

        def is_current(chunk: Chunk) -> bool:
            if self._state(chunk.file, stamp_of) == self._indexer.state_of(chunk.file):
                return True
            return self._holds(text_of(chunk.file), chunk.file, _lines(chunk))

        return list(filter(is_current, chunks))

    def of(self, chunks: Iterable[Chunk]) -> tuple[Quote, ...]:
        """The quotes of chunks that are current."""
        quotes: dict[str, Quote] = {}
        stamp_of = cache(reading.stamp_of)
        for chunk in chunks:
            lines = _lines(chunk)
            if document := self._opened(chunk.file):
                # A line that a summary or a mask has changed would count as gone at every key.
                lines = {line: at for line in lines if (at := document.text.find(line)) >= 0}
            state = self._state(chunk.file, stamp_of)
            quotes.setdefault(chunk.file, Quote(chunk.file, {}, state)).lines.update(lines)
        return tuple(quotes.values())

    def any_withdrawn(self, quotes: Iterable[Quote]) -> bool:
        stamp_of = cache(reading.stamp_of)
        for quote in quotes:
            if (state := self._state(quote.file, stamp_of)) != quote.state:
                if not self._holds(self._text(quote.file), quote.file, quote.lines):
                    return True
                quote.state = state
        return False

    def _state(self, key: str, stamp_of: Callable[[str], reading.FileStamp]) -> Hashable:
        """Differs once the file, or an ignore file that applies to it, has changed."""
        if document := self._opened(key):
            return document
        if not (rules := self._indexer.rules_for(key)):
            return object()  # Not in the index just now, so only reading it can tell.
        return stamp_of(key), tuple((file, stamp_of(file)) for file, _ in rules.stamps)

    def _text(self, key: str) -> str | None:
        """None if no model may read it now."""
        if document := self._opened(key):
            return None if self._scope.excludes(path_of(document), document.text) else document.text
        path = Path(key)
        if not path.is_absolute() or is_ignored(path, self._indexer.roots):
            return None
        text = reading.read_text(path)
        return None if text is None or self._scope.excludes(path, text) else text

    def _holds(self, text: str | None, key: str, lines: dict[str, int]) -> bool:
        if text is None:
            return False
        for line, at in lines.items():
            nearby = text.find(line, max(at - _NEARBY, 0), at + len(line) + _NEARBY)
            lines[line] = nearby if nearby >= 0 else text.find(line)
        missing = [line for line, at in lines.items() if at < 0]
        indexed = without_secrets(text, key, self._scope) if missing else ""
        return all(line in indexed for line in missing)


def _lines(chunk: Chunk) -> dict[str, int]:
    stripped = (line.strip(_ADDED_BY_SUMMARIES) for line in chunk.text.splitlines())
    return dict.fromkeys(filter(None, stripped), 0)
