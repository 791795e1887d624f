"""Finding the code that a question in plain words is about."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lsp_llm.context.files import Files, Reference
from lsp_llm.context.hit import Hit, SearchedFile
from lsp_llm.files.paths import path_of
from lsp_llm.secrets.gate import masked, secrets_in
from lsp_llm.syntax.sections import FileSection, sections
from lsp_llm.text.chat_header import is_chat
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import unix_lines
from lsp_llm.text.terms import STOP_WORDS, parts_of
from lsp_llm.workspace.questions import SearchQuery

MOST_HITS = 20
NOTHING_FOUND = "A search of the project found no code for this question."
LEAST_COVERAGE = 0.3
"""Of the question's weight. A word that the project lacks weighs most, so it is hard to reach."""
_MOST_FILES, _MOST_CHARACTERS = 12, 300_000
# BM25's two constants, and what a term counts for in each field. `benchmarks.search` weighs them.
_SATURATION, _LENGTH_SHARE, _USUAL_LENGTH = 1.0, 0.3, 600
_IN_NAME, _IN_PATH = 4.0, 0.6
_EXACT_NAME, _NO_FUNCTION = 2.0, 0.7
_LENDERS, _LENT, _NAMESAKE = 3, 0.3, 0.7
_SHARE_OF_A_HIT, _LEAST_FOR_A_HIT, _FRAME = 0.35, 600, 90


def find(question: str, files: Files, subject: str = "") -> list[Hit]:
    """The best first. It reads files, so call it off the event loop."""
    query = files.workspace.search.about(question, subject)
    hits = [hit for file in _likeliest(query, files) for hit in _hits_in(file, query)]
    hits.sort(key=lambda hit: -hit.score)
    least = LEAST_COVERAGE * sum(term.weight for term in query.terms)
    if not any(hit.coverage >= least for hit in hits[:MOST_HITS]):
        return []
    return _without_namesakes(_with_callees(hits))[:MOST_HITS]


def spoken_of(text: str, files: Files) -> Iterator[str]:
    """The names that a text spells out in words, as "the retry delay" does `retry_delay`."""
    for hit in find(text, files)[:_LENDERS]:
        parts = [part for part in parts_of(hit.name) if part not in STOP_WORDS]
        if parts and all(map(hit.bearing_of, parts)):
            yield hit.name


def passages(hits: Sequence[Hit], room: int) -> list[Reference]:
    """As many as fit. Each may take a share of what is left, so the best are the longest."""
    given: list[Reference] = []
    for hit in hits:
        most = min(max(int(room * _SHARE_OF_A_HIT), _LEAST_FOR_A_HIT), room - _FRAME)
        if most > _FRAME and (passage := hit.passage(most)).text and len(passage.quoted()) <= room:
            given.append(passage)
            room -= len(passage.quoted())
    return given


def _with_callees(hits: list[Hit]) -> list[Hit]:
    """What the best hits call gains some of their score, since that is where the work is done."""
    lent: dict[str, float] = {}
    for hit in reversed(hits[:_LENDERS]):
        lent |= dict.fromkeys(hit.calls(), _LENT * hit.score)
    raised = (replace(hit, score=hit.score + lent.get(hit.name, 0)) for hit in hits[1:])
    return [hits[0], *sorted(raised, key=lambda hit: -hit.score)]


def _without_namesakes(hits: list[Hit]) -> list[Hit]:
    """A second definition of a name, such as an overload or an async twin, mostly says the same."""
    seen: Counter[str] = Counter()

    def score(hit: Hit) -> float:
        seen[hit.name] += bool(hit.name)
        return hit.score * _NAMESAKE ** max(seen[hit.name] - 1, 0)

    scores = list(map(score, hits))
    return [hits[0], *(hits[n] for n in sorted(range(1, len(hits)), key=lambda n: -scores[n]))]


def _likeliest(query: SearchQuery, files: Files) -> Iterator[SearchedFile]:
    room = _MOST_CHARACTERS
    untitled = (each for each in files.open_documents if each.uri.startswith("untitled:"))
    unsaved = {each.uri: each for each in untitled if files.may_quote(each)}
    for source in query.files(_MOST_FILES):
        found = (unsaved.get(source.key) or files.readable(source.key)) if room > 0 else None
        if found and not is_chat(found.uri, found.text):
            room -= len(found.text)
            yield SearchedFile(_without_secrets(found, files), source.path)


def _without_secrets(file: Snapshot, files: Files) -> Snapshot:
    """On the same lines. A passage may hold a value without the name that gives it away."""
    text = unix_lines(file.text)
    secrets = secrets_in(text, path_of(file), files.workspace.privacy.exclusions)
    return replace(file, text=masked(text, secrets, lambda value: "\n" * value.count("\n")))


def _hits_in(file: SearchedFile, query: SearchQuery) -> Iterator[Hit]:
    text, terms = file.snapshot.text, query.terms
    in_path, worth = query.counts(file.path), query.worth_of(file.path)
    for section in sections(file.structure, text):
        if not (counts := query.counts(body := section.span.of(text))):
            continue
        length = 1 - _LENGTH_SHARE + _LENGTH_SHARE * max(len(body), 200) / _USUAL_LENGTH
        definition = section.definition
        in_name = query.counts(definition.name) if definition else {}
        in_owner = query.counts(definition.owner) if definition else {}
        score = coverage = 0.0
        for number in {*counts, *in_path, *in_owner}:
            around = min(in_path.get(number, 0) + in_owner.get(number, 0), 1)
            count = counts.get(number, 0) / length + _IN_PATH * around
            count += _IN_NAME * min(in_name.get(number, 0), 1)
            share = min(max(counts.get(number, 0), around), 1)
            coverage += math.inf if terms[number].is_name else terms[number].weight * share
            score += terms[number].weight * math.sqrt(share) * count / (count + _SATURATION)
        yield Hit(score * worth * _worth_of(section, query), coverage, section, file, query)


def _worth_of(section: FileSection, query: SearchQuery) -> float:
    """More for a definition that the question names, and less for what only declares."""
    if not (definition := section.definition):
        return _NO_FUNCTION
    if any(term.is_name and term.text == definition.name for term in query.terms):
        return _EXACT_NAME
    return 1 if definition.kind == "function" and definition.body else _NO_FUNCTION
