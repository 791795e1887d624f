"""The questions asked of the index. Each does a bounded amount of work, whatever its size."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from heapq import nlargest

from lsp_llm.workspace.index import IDENTIFIER, Index, Passage, Source

_BEFORE, _AFTER = 1500, 500
_POSTINGS_PER_QUERY, _POSTINGS_PER_WORD = 4000, 300
_TYPICAL_PASSAGE_LENGTH = 500
_OTHER_LANGUAGE = 0.4
LINE_REACH = 200
_MOST_FILES_FOR_A_NAME = 2


@dataclass(frozen=True)
class Chunk:
    """A piece of a file, for a prompt."""

    file: str
    """The file's key in the index."""
    path: str
    text: str
    """Whole lines, each ended by `\\n`."""


def similar(index: Index, asker: Source, text: str, offset: int, limit: int) -> list[Chunk]:
    """Ranks passages as BM25 does, with more weight on the words nearest to the cursor."""
    nearness: dict[str, float] = {}
    for match in IDENTIFIER.finditer(text, max(offset - _BEFORE, 0), offset + _AFTER):
        weight = 1 / (1 + abs(match.end() - offset) / 300)
        nearness[match[0]] = max(weight, nearness.get(match[0], 0))
    scores: defaultdict[int, float] = defaultdict(float)
    budget = _POSTINGS_PER_QUERY
    for word in sorted(nearness, key=index.frequency):
        ids, weight = index.holding(word, _POSTINGS_PER_WORD), nearness[word] * _rarity(index, word)
        for id_ in ids:
            scores[id_] += weight
        if (budget := budget - len(ids)) <= 0:
            break
    ranked = []
    for score, passage in _best(index, scores, asker, 3 * limit + 60):
        length = 0.7 + 0.3 * len(passage.text) / _TYPICAL_PASSAGE_LENGTH
        ranked.append((-score / length, passage))
    chunks: dict[str, Chunk] = {}
    for _, passage in sorted(ranked):
        if len(chunks) >= limit:
            break
        chunks.setdefault(
            passage.text, Chunk(passage.source.key, passage.source.path, passage.text)
        )
    return list(chunks.values())


def definitions(index: Index, asker: Source, names: Iterable[str]) -> list[Chunk]:
    """The summaries of what these names stand for. A name that many files define says nothing."""
    chunks = []
    for name in names:
        symbols = [each for each in index.defining(name) if each.source.language == asker.language]
        symbols = [each for each in symbols if each.source.key == asker.key] or symbols
        if len({each.source.key for each in symbols}) <= _MOST_FILES_FOR_A_NAME:
            chunks += [Chunk(s.source.key, s.source.path, s.summary) for s in symbols[:2]]
    return [chunk for chunk in chunks if chunk.text]


def lacks_member(index: Index, asker: Source, kind: str, member: str, *, open_types: bool) -> bool:
    """Whether a type is defined in the workspace, and surely has no member of that name."""
    symbols = [each for each in index.defining(kind) if each.source.language == asker.language]
    if not symbols or not all(each.is_type and not each.inherits for each in symbols):
        return False
    if open_types:
        return not index.frequency(member)
    return not any(index.mentions(each.source, member) for each in symbols)


def lines_like(index: Index, asker: Source, text: str, offset: int, limit: int) -> list[str]:
    """Ranks lines by how much of the text before the cursor they hold, then by their passage."""
    line = re.split(r"[\r\n]", text[max(offset - LINE_REACH, 0) : offset])[-1]
    words = list(re.finditer(r"\b[^\W\d]\w*", line))[-3:]
    typed = words[-1][0] if words and words[-1].end() == len(line) else ""
    earlier = [word[0] for word in (words[:-1] if typed else words)]
    needles = [line[word.start() :] for word in words] + earlier[::-1]
    ranked = []
    for score, passage in _best(index, _candidates(index, typed, earlier), asker, limit + 24):
        for rank, needle in enumerate(needles):
            if found := _lines_holding(passage.text, needle):
                ranked += [(rank, -score, lines) for lines in found]
                break
    return list(dict.fromkeys(lines for _, _, lines in sorted(ranked)))[:limit]


def _best(
    index: Index, scores: dict[int, float], asker: Source, count: int
) -> list[tuple[float, Passage]]:
    """The top passages of other files, marked down where their language differs."""
    best: list[tuple[float, Passage]] = []
    for id_ in sorted(scores, key=scores.__getitem__, reverse=True):
        if (passage := index.passages.get(id_)) and passage.source.key != asker.key:
            affinity = 1 if passage.source.language == asker.language else _OTHER_LANGUAGE
            best.append((scores[id_] * affinity, passage))
            if len(best) == count:
                break
    return best


def _candidates(index: Index, typed: str, earlier: list[str]) -> dict[int, float]:
    scores: defaultdict[int, float] = defaultdict(float)
    for word in earlier:
        rarity = _rarity(index, word)
        for id_ in index.holding(word, 128):
            scores[id_] += rarity
    if typed:
        for id_ in scores:
            if (passage := index.passages.get(id_)) and typed in passage.text:
                scores[id_] += 100
        # A name in wide use is the likelier one, and a few passages of each leave room for all.
        for word in nlargest(32, index.words_starting(typed, 256), key=index.frequency):
            score = 50 + math.log1p(index.frequency(word))
            for place, id_ in enumerate(index.holding(word, 8)):
                scores[id_] = max(scores[id_], score - 2 * place)
    return scores


def _lines_holding(text: str, needle: str) -> list[str]:
    """The first few lines where a word starts with `needle`, each with the line after it."""
    found: list[str] = []
    at = text.find(needle)
    while at >= 0 and len(found) < 3:
        end = at + 1
        if not (at and (text[at - 1].isalnum() or text[at - 1] == "_")):
            end = text.index("\n", at) + 1
            found.append(text[text.rfind("\n", 0, at) + 1 : text.find("\n", end) + 1 or end])
        at = text.find(needle, end)
    return found


def _rarity(index: Index, word: str) -> float:
    return math.log1p(len(index.passages) / (index.frequency(word) + 0.5))
