"""A question in plain words as terms of the index, and the files likeliest to answer it."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest
from pathlib import PurePosixPath

from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.testing import is_about_tests
from lsp_llm.text.markdown import scan
from lsp_llm.text.terms import STOP_WORDS, parts_of, spellings, stem, synonyms
from lsp_llm.workspace.index import IDENTIFIER, Index, Source

MOST_TERMS = 24
_MOST_CHARACTERS = 4000
_WORDS_PER_PART, _POSTINGS_PER_TERM, _PASSAGES_RANKED = 200, 6000, 300
_ABBREVIATION, _SYNONYM = 0.6, 0.4
"""What such a match is worth, beside that of the word itself."""
_SHORTEST_ABBREVIATION, _FEWEST_PASSAGES = 3, 4
_TESTS, _PROSE = 0.5, 0.6
"""What a hit in such a file is worth, unless the question is about such files."""
_NAMES_TESTS, _NAMES_PROSE = {"test", "spec", "fixtur"}, {"doc", "document", "readm", "changelog"}
_CODE_LIKE = re.compile(r"_|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}")


@dataclass(frozen=True)
class Term:
    """A stem or an exact name that is sought."""

    text: str
    weight: float
    """Its rarity in the project, as in BM25."""
    parts: dict[str, float]
    """The parts of identifiers that stand for it, each with how surely it does."""
    passages: dict[int, float]
    is_name: bool = False

    def match(self, word: str) -> float:
        if self.is_name:
            return word == self.text
        return max((self.parts.get(part, 0) for part in parts_of(word)), default=0)


class SearchQuery:
    """The work for a question is bounded, whatever the size of the index."""

    def __init__(self, index: Index, question: str, subject: str = "") -> None:
        """The `subject` is what was asked before, and counts half."""
        self._index = index
        shares = dict.fromkeys(words_sought(subject), 0.5) | dict.fromkeys(
            words_sought(question), 1
        )
        words = sorted(shares, key=shares.__getitem__, reverse=True)[:MOST_TERMS]
        terms = (self._term(word, shares[word]) for word in words)
        self.terms = list({term.text: term for term in terms}.values())
        self._matches: dict[str, list[tuple[int, float]]] = {}

    def matches(self, word: str) -> list[tuple[int, float]]:
        """The numbers of the terms that an identifier holds, each with how surely."""
        if word not in self._matches:
            found = ((number, term.match(word)) for number, term in enumerate(self.terms))
            self._matches[word] = [each for each in found if each[1]]
        return self._matches[word]

    def counts(self, text: str) -> dict[int, float]:
        """How often a text holds each term, by its number."""
        counts: defaultdict[int, float] = defaultdict(float)
        for word, times in Counter(IDENTIFIER.findall(text)).items():
            for number, share in self.matches(word):
                counts[number] += share * (times if share == 1 else 1)
        return counts

    def coverage(self, text: str) -> float:
        """The weight of the terms that a text holds."""
        return sum(self.terms[n].weight * min(count, 1) for n, count in self.counts(text).items())

    def worth_of(self, path: str) -> float:
        stems, file = {term.text for term in self.terms}, PurePosixPath(path)
        if is_about_tests(file):
            return 1.2 if stems & _NAMES_TESTS else _TESTS
        return _PROSE if language_of(file.name).prose and not stems & _NAMES_PROSE else 1

    def files(self, limit: int) -> list[Source]:
        """By their best passages, and by their paths."""
        scores: defaultdict[int, float] = defaultdict(float)
        for term in self.terms:
            for id_, share in term.passages.items():
                scores[id_] += share * term.weight
        best: defaultdict[Source, list[float]] = defaultdict(list)
        for id_ in nlargest(_PASSAGES_RANKED, scores, key=scores.__getitem__):
            if passage := self._index.passages.get(id_):
                best[passage.source].append(scores[id_])
        for term in self.terms:
            for symbol in self._index.defining(term.text) if term.is_name else ():
                best[symbol.source].insert(0, sum(each.weight for each in self.terms))

        def score(source: Source) -> float:
            own = best[source][0] + 0.2 * sum(best[source][1:3]) + self.coverage(source.path) / 2
            return own * self.worth_of(source.path)

        return nlargest(limit, best, key=score)

    def _term(self, word: str, share: float) -> Term:
        if is_code_like(word):
            holding = self._index.holding(word, _POSTINGS_PER_TERM)
            weight = share * self._rarity(len(holding))
            return Term(word, weight, {}, dict.fromkeys(holding, 1), is_name=True)
        own = self._holding(forms := self._forms_of(stem(word)), _POSTINGS_PER_TERM)
        rarity = self._rarity(len(own))
        parts, passages = dict.fromkeys(forms, 1.0), dict.fromkeys(own, 1.0)
        for others, worth in self._stand_ins(word):
            theirs = self._holding(others, _POSTINGS_PER_TERM // 4)
            # A rare word lends no weight to a common one that may stand for it.
            worth *= min(self._rarity(len(theirs)) / rarity, 1)
            parts = dict.fromkeys(others, worth) | parts
            passages = dict.fromkeys(theirs, worth) | passages
        return Term(stem(word), share * rarity, parts, passages)

    def _stand_ins(self, word: str) -> Iterator[tuple[list[str], float]]:
        for length in reversed(range(_SHORTEST_ABBREVIATION, len(word) - 2)):
            if (short := word[:length]) not in STOP_WORDS:
                yield [short, f"{short}s"], _ABBREVIATION
        yield from ((self._forms_of(each), _SYNONYM) for each in sorted(synonyms(stem(word))))

    def _forms_of(self, term: str) -> list[str]:
        near = (part for start in spellings(term) for part in self._index.parts_starting(start))
        return [part for part in near if stem(part) == term]

    def _holding(self, parts: list[str], limit: int) -> set[int]:
        found: set[int] = set()
        for word in (
            each for part in parts for each in self._index.words_with(part, _WORDS_PER_PART)
        ):
            if (room := limit - len(found)) > 1:
                found.update(self._index.holding(word, room))
        return found

    def _rarity(self, passages: float) -> float:
        """As in BM25, but a word that none hold says no more than one that a few do."""
        passages = max(passages, min(_FEWEST_PASSAGES, len(self._index.passages) / 100))
        return math.log1p((max(len(self._index.passages) - passages, 0) + 0.5) / (passages + 0.5))


def words_sought(question: str) -> Sequence[str]:
    """Outside code blocks: names that look like code as they are, and parts in lower case."""
    text = "".join(line.text for line in scan(question[:_MOST_CHARACTERS]) if not line.in_code)
    words = IDENTIFIER.findall(text)
    names = [word for word in words if is_code_like(word)]
    parts = (
        part
        for word in words
        for part in parts_of(word)
        if part not in STOP_WORDS
        or any(each in text for each in (f"`{word}", f".{word}", f"{word}("))
    )
    return list(dict.fromkeys([*names, *parts]))


def is_code_like(word: str) -> bool:
    return _CODE_LIKE.search(word) is not None
