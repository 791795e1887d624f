"""An inverted index from identifiers to passages of files.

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

from lsp_llm.text.strings import unix_lines

IDENTIFIER = re.compile(r"\b[^\W\d]\w{1,63}\b")

_MIN_LINES, _MAX_LINES, _MAX_LINE_LENGTH = 10, 20, 300
# What CPython spends on each, with its share of the tables that hold it.
_FILE_BYTES, _PASSAGE_BYTES, _WORD_BYTES, _POSTING_BYTES = 900, 180, 210, 5


class Source(NamedTuple):
    key: str
    """The real path, or the URI of a document that is not on disk."""
    path: str
    language: str


class Passage(NamedTuple):
    source: Source
    text: str


class Index:
    def __init__(self) -> None:
        self.passages: dict[int, Passage] = {}
        self.size = 0
        """An estimate of the memory held, in bytes."""
        self._files: dict[str, tuple[int, ...]] = {}
        self._postings: dict[str, array[int]] = {}
        self._sorted_words: dict[str, list[str]] = {}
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

    def put(self, source: Source, text: str, pause: Callable[[], None]) -> None:
        """Replaces a file's passages. Those that did not change cost no work."""
        old = {self.passages[id_]: id_ for id_ in self._files.get(source.key, ())}
        ids = []
        for piece in dict.fromkeys(_split(text)):
            passage = Passage(source, piece)
            ids.append(old.pop(passage) if passage in old else self._add(passage))
            pause()
        for id_ in old.values():
            self._remove(id_)
            pause()
        self.size += _FILE_BYTES * (bool(ids) - bool(self._files.pop(source.key, ())))
        if ids:
            self._files[source.key] = tuple(ids)

    def _add(self, passage: Passage) -> int:
        id_, words = next(self._ids), set(IDENTIFIER.findall(passage.text))
        self.passages[id_] = passage
        for word in words:
            if word not in self._postings:
                self._postings[word] = array("I")
                insort(self._sorted_words.setdefault(word[0], []), word)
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
                self.size -= _WORD_BYTES
        self.size -= _cost(passage, words)


def _cost(passage: Passage, words: set[str]) -> int:
    text_bytes = len(passage.text) * (1 if passage.text.isascii() else 4)
    return _PASSAGE_BYTES + text_bytes + _POSTING_BYTES * len(words)


def _split(text: str) -> Iterator[str]:
    """Prefers to break at a blank line, which keeps definitions whole and breaks stable."""
    lines: list[str] = []
    for line in unix_lines(text).split("\n"):
        blank = not line.strip()
        if len(line) <= _MAX_LINE_LENGTH and (lines or not blank):
            lines.append(line)
        if len(lines) >= (_MIN_LINES if blank else _MAX_LINES):
            yield "\n".join(lines).rstrip() + "\n"
            lines = []
    if lines:
        yield "\n".join(lines).rstrip() + "\n"
