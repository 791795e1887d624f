"""Takes text from files for a prompt, and tells when it may no longer be there.

It never waits for the index.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lsp_llm.files import reading
from lsp_llm.files.paths import path_of
from lsp_llm.secrets.exclusions import Exclusions
from lsp_llm.secrets.folder_rules import FolderRules
from lsp_llm.secrets.gate import without_secrets
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.workspace.documents import OpenDocuments, key_of
from lsp_llm.workspace.indexer import Indexer, source_of
from lsp_llm.workspace.privacy import Privacy
from lsp_llm.workspace.search import Chunk

_NEARBY = 2000
_ADDED_BY_SUMMARIES = " \t.…{}:;"


class _FileState(NamedTuple):
    """Differs once a file, or a rule that applies to it, has changed."""

    text: Hashable
    """The open document, or the stamps of the file and of its ignore files."""
    rules: tuple[FolderRules, ...]
    is_local: bool


@dataclass
class Quote:
    """The lines that a prompt holds of one file."""

    file: str
    lines: dict[str, int]
    """Each with the place where it was last seen, which is where to look first."""
    state: _FileState
    """The state of the file in which they were all last seen."""


@dataclass(frozen=True)
class Stamp:
    """The state of what a prompt was made from. It differs once the prompt is out of date."""

    files: tuple[str, ...]
    revisions: tuple[int | None, ...]
    cells: tuple[tuple[str, int], ...]
    has_scanned: bool
    quotes: tuple[Quote, ...] = field(compare=False)


class Quotes:
    """Compares quotes with the files as they are now. An unchanged file is not read."""

    def __init__(self, indexer: Indexer, documents: OpenDocuments, privacy: Privacy) -> None:
        self._indexer = indexer
        self._documents = documents
        self._privacy = privacy
        self._exclusions = privacy.exclusions

    def chunk_of(self, snapshot: Snapshot, text: str) -> Chunk:
        """Some text from a document, without its secrets."""
        source = source_of(snapshot, self._exclusions.roots)
        text = without_secrets(text, path_of(snapshot), self._exclusions)
        return Chunk(source.key, source.path, text)

    def quotable(self, chunks: Iterable[Chunk], asker: Snapshot, *, remote: bool) -> list[Chunk]:
        """Those of the index's chunks that their files still hold, and that may be quoted."""
        disk, text_of, own = _Disk(self._exclusions), cache(self._text), key_of(asker)
        state_of = cache(lambda key: self._state(key, disk))

        def is_quotable(chunk: Chunk) -> bool:
            state = state_of(chunk.file)
            if remote and state.is_local and chunk.file != own:
                return False
            if (state.text, state.rules) == self._indexer.state_of(chunk.file):
                return True
            return self._holds(text_of(chunk.file), chunk.file, _lines(chunk))

        return list(filter(is_quotable, chunks))

    def stamp(self, snapshot: Snapshot, chunks: Sequence[Chunk]) -> Stamp:
        """For a prompt in this document that holds these chunks."""
        quotes: dict[str, Quote] = {}
        disk = _Disk(self._exclusions)
        for chunk in chunks:
            lines = _lines(chunk)
            if document := self._documents.with_key(chunk.file):
                # A line that a summary or a mask has changed would count as gone at every key.
                lines = {line: at for line in lines if (at := document.text.find(line)) >= 0}
            if chunk.file not in quotes:
                quotes[chunk.file] = Quote(chunk.file, {}, self._state(chunk.file, disk))
            quotes[chunk.file].lines.update(lines)
        others = tuple(sorted(quotes.keys() - {key_of(snapshot)}))
        return self._stamp(snapshot, others, tuple(quotes.values()))

    def is_fresh(self, snapshot: Snapshot, stamp: Stamp) -> bool:
        """False once another file that a prompt quotes has changed, or the index has finished."""
        return stamp == self._stamp(snapshot, stamp.files, stamp.quotes)

    def has_withdrawn(self, stamp: Stamp) -> bool:
        """Whether a prompt holds text that is since deleted, moved, ignored, excluded or edited."""
        disk = _Disk(self._exclusions)
        for quote in stamp.quotes:
            if (state := self._state(quote.file, disk)) != quote.state:
                if state.is_local and not quote.state.is_local:
                    return True
                if not self._holds(self._text(quote.file), quote.file, quote.lines):
                    return True
                quote.state = state
        return False

    def _stamp(
        self, snapshot: Snapshot, files: tuple[str, ...], quotes: tuple[Quote, ...]
    ) -> Stamp:
        revisions = tuple(map(self._indexer.index.revisions.get, files))
        sides = self._documents.cells_around(snapshot.uri)
        cells = tuple((cell.uri, cell.version) for side in sides for cell in side)
        return Stamp(files, revisions, cells, self._indexer.has_scanned, quotes)

    def _state(self, key: str, disk: "_Disk") -> _FileState:
        if document := self._documents.with_key(key):
            path = path_of(document)
            return _FileState(
                document, self._exclusions.rules_for(path), self._privacy.is_local(path)
            )
        file = Path(key)
        if not file.is_absolute():  # It was closed, and was never on disk.
            return _FileState(None, (), is_local=True)
        stamp, rules = disk.stamp_of(key), disk.rules_in(file.parent)
        if not (ignore_rules := self._indexer.rules_for(key)):
            return _FileState(stamp, rules, self._privacy.is_local(file))
        stamps = tuple((each, disk.stamp_of(each)) for each, _ in ignore_rules.stamps)
        # The index takes no file that is ignored.
        is_ignored = stamps != ignore_rules.stamps and self._privacy.ignored.is_private(file)
        is_local = is_ignored or any(each.problem for each in rules)
        return _FileState((stamp, stamps), rules, is_local)

    def _text(self, key: str) -> str | None:
        """None if no model may read it now."""
        if document := self._documents.with_key(key):
            return None if self._privacy.is_excluded(document) else document.text
        path = Path(key)
        if not path.is_absolute() or self._privacy.ignored.is_private(path):
            return None
        text = reading.read_text(path)
        return None if text is None or self._exclusions.excludes(path, text) else text

    def _holds(self, text: str | None, key: str, lines: dict[str, int]) -> bool:
        if text is None:
            return False
        for line, at in lines.items():
            nearby = text.find(line, max(at - _NEARBY, 0), at + len(line) + _NEARBY)
            lines[line] = nearby if nearby >= 0 else text.find(line)
        missing = [line for line, at in lines.items() if at < 0]
        indexed = without_secrets(text, Path(key), self._exclusions) if missing else ""
        return all(line in indexed for line in missing)


class _Disk:
    """Looks at each file once, however many quotes it has a say in."""

    def __init__(self, exclusions: Exclusions) -> None:
        self.stamp_of = cache(reading.stamp_of)
        self.rules_in = cache(exclusions.rules_in)


def _lines(chunk: Chunk) -> dict[str, int]:
    stripped = (line.strip(_ADDED_BY_SUMMARIES) for line in chunk.text.splitlines())
    return dict.fromkeys(filter(None, stripped), 0)
