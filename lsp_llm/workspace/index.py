"""An inverted index from identifiers to passages of files, and the files' definitions by name.

One thread writes while others read, with no lock for a keystroke to wait on: a reader takes
copies in single steps, and passes over a passage that has gone in the meantime.
"""

import re
import sys
from array import array
from bisect import bisect_left, insort
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from lsp_llm.syntax.languages import Language, language_of
from lsp_llm.syntax.summaries import Skeleton, skeleton_of
from lsp_llm.text.strings import unix_lines
from lsp_llm.text.terms import parts_of

IDENTIFIER = re.compile(r"\b[^\W\d]\w{1,63}\b")

_MIN_LINES, _MAX_LINES, _MAX_LINE_LENGTH = 10, 20, 300
_MOST_NAMESAKES = 16
# What CPython spends on each, with its share of the tables that hold it.
_FILE_BYTES, _PASSAGE_BYTES, _WORD_BYTES, _POSTING_BYTES = 900, 180, 260, 5
_SYMBOL_BYTES = 300

Parse = Callable[[Language, str, Callable[[], None]], Skeleton]


class Source(NamedTuple):
    """A file in the index."""

    key: str
    """The real path, or the URI of a document that is not on disk."""
    path: str
    language: str
    """The lineage of its language."""


class Passage(NamedTuple):
    """Up to twenty lines of a file, each ended by `\\n`."""

    source: Source
    text: str


class Symbol(NamedTuple):
    """A definition in a file, as much of it as its users need to see."""

    source: Source
    name: str
    summary: str
    is_type: bool
    inherits: bool


class Index:
    """Finds passages by the words in them, and definitions by their names."""

    def __init__(self) -> None:
        self.revision = 0
        """Rises whenever a file's text changes."""
        self.revisions: dict[str, int] = {}
        """By a source's key, the revision at which it last changed."""
        self._symbols: dict[str, tuple[Symbol, ...]] = {}
        self._symbols_by_file: dict[str, list[Symbol]] = {}
        self.passages: dict[int, Passage] = {}
        self.size = 0
        """An estimate of the memory held, in bytes."""
        self._files: dict[str, tuple[int, ...]] = {}
        self._postings: dict[str, array[int]] = {}
        self._sorted_words: dict[str, list[str]] = {}
        self._words_by_part: dict[str, dict[str, list[str]]] = {}
        """By the first two letters of a part, and then by the part."""
        self._ids = count()

    def frequency(self, word: str) -> int:
        return len(self._postings.get(word, ()))

    def holding(self, word: str, limit: int) -> Sequence[int]:
        """Of too many passages, the oldest and the newest: files opened first or edited last."""
        ids = self._postings.get(word, array("I"))
        return ids[:] if len(ids) <= limit else ids[: limit // 2] + ids[-limit // 2 :]

    def words_starting(self, prefix: str, limit: int) -> list[str]:
        """Of too many words, an even spread."""
        words = self._sorted_words.get(prefix[0], [])
        start, end = bisect_left(words, prefix), bisect_left(words, prefix + chr(sys.maxunicode))
        return words[start : end : max(-((start - end) // limit), 1)]

    def parts_starting(self, prefix: str) -> list[str]:
        """The parts of words, in lower case."""
        return [
            each
            for each in list(self._words_by_part.get(prefix[:2], ()))
            if each.startswith(prefix)
        ]

    def words_with(self, part: str, limit: int) -> list[str]:
        """Of too many words, an even spread."""
        words = self._words_by_part.get(part[:2], {}).get(part, [])
        return words[:: max(-(-len(words) // limit), 1)]

    def defining(self, name: str) -> tuple[Symbol, ...]:
        return self._symbols.get(name, ())

    def contents(self) -> Iterator[tuple[Source, set[str]]]:
        """Each file, with the names that it defines."""
        for key, ids in list(self._files.items()):
            if passage := self.passages.get(ids[0]):
                yield passage.source, {each.name for each in self._symbols_by_file.get(key, [])[:]}

    def mentions(self, source: Source, word: str) -> bool:
        """Whether a file holds a word."""
        return not set(self._files.get(source.key, ())).isdisjoint(self._postings.get(word, ())[:])

    def put(
        self, source: Source, text: str, pause: Callable[[], None], parse: Parse = skeleton_of
    ) -> None:
        """Replaces a file's passages. Those that did not change cost no work."""
        old = {self.passages[id_]: id_ for id_ in self._files.get(source.key, ())}
        ids, symbols = [], []
        text, language = unix_lines(text), language_of(source.path)
        # A lexer is too slow for a whole workspace, so only a grammar's definitions count.
        skeleton = parse(language, text, pause) if language.grammar and text else Skeleton()
        for each in skeleton.declarations:
            summary = skeleton.summary_of(each, text)
            symbols.append(Symbol(source, each.name.of(text), summary, each.is_type, each.inherits))
            pause()
        for piece in dict.fromkeys(_split(text, skeleton.starts)):
            passage = Passage(source, piece)
            ids.append(old.pop(passage) if passage in old else self._add(passage))
            pause()
        for id_ in old.values():
            self._remove(id_)
            pause()
        self._replace_symbols(source, symbols)
        earlier = self._files.pop(source.key, ())
        self.size += _FILE_BYTES * (bool(ids) - bool(earlier))
        if ids:
            self._files[source.key] = tuple(ids)
        if tuple(ids) != earlier:
            self.revision += 1
            self.revisions[source.key] = self.revision
        if not ids:
            self.revisions.pop(source.key, None)

    def _replace_symbols(self, source: Source, symbols: list[Symbol]) -> None:
        for name in {symbol.name for symbol in self._symbols_by_file.pop(source.key, ())}:
            named = self._symbols.pop(name)
            self.size -= sum(_symbol_cost(each) for each in named if each.source.key == source.key)
            if others := tuple(each for each in named if each.source.key != source.key):
                self._symbols[name] = others
        for symbol in symbols:
            if len(named := self.defining(symbol.name)) < _MOST_NAMESAKES:
                self._symbols[symbol.name] = (*named, symbol)
                self._symbols_by_file.setdefault(source.key, []).append(symbol)
                self.size += _symbol_cost(symbol)

    def _add(self, passage: Passage) -> int:
        id_, words = next(self._ids), set(IDENTIFIER.findall(passage.text))
        self.passages[id_] = passage
        for word in words:
            if word not in self._postings:
                self._postings[word] = array("I")
                insort(self._sorted_words.setdefault(word[0], []), word)
                for part in parts_of(word):
                    self._words_by_part.setdefault(part[:2], {}).setdefault(part, []).append(word)
                self.size += _WORD_BYTES
            self._postings[word].append(id_)
        self.size += _cost(passage, words)
        return id_

    def _remove(self, id_: int) -> None:
        passage = self.passages.pop(id_)
        words = set(IDENTIFIER.findall(passage.text))
        for word in words:
            ids = self._postings[word]
            del ids[bisect_left(ids, id_)]
            if not ids:
                siblings = self._sorted_words[word[0]]
                del self._postings[word], siblings[bisect_left(siblings, word)]
                self._forget_parts(word)
                self.size -= _WORD_BYTES
        self.size -= _cost(passage, words)

    def _forget_parts(self, word: str) -> None:
        for part in parts_of(word):
            parts = self._words_by_part[part[:2]]
            parts[part].remove(word)
            if not parts[part]:
                del parts[part]


def _cost(passage: Passage, words: set[str]) -> int:
    text_bytes = len(passage.text) * (1 if passage.text.isascii() else 4)
    return _PASSAGE_BYTES + text_bytes + _POSTING_BYTES * len(words)


def _symbol_cost(symbol: Symbol) -> int:
    return _SYMBOL_BYTES + len(symbol.summary)


def _split(text: str, definitions: Sequence[int]) -> Iterator[str]:
    """Breaks before a definition if it can, or else at a blank line, so that breaks are stable."""
    starts = {text.rfind("\n", 0, each) + 1 for each in definitions}
    lines: list[str] = []
    offset = 0
    for line in text.split("\n"):
        if offset in starts and len(lines) >= _MIN_LINES // 2 and not lines[-1].strip():
            yield _joined(lines)
            lines = []
        offset += len(line) + 1
        blank = not line.strip()
        if len(line) <= _MAX_LINE_LENGTH and (lines or not blank):
            lines.append(line)
        if len(lines) >= (_MIN_LINES if blank else _MAX_LINES):
            yield _joined(lines)
            lines = []
    if lines:
        yield _joined(lines)


def _joined(lines: list[str]) -> str:
    return "\n".join(lines).rstrip() + "\n"
