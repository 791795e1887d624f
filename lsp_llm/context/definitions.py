"""The definitions that some code refers to, for a prompt about that code."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from lsp_llm.context.files import Files, Reference
from lsp_llm.context.search import spoken_of
from lsp_llm.semantics.checker import Location
from lsp_llm.semantics.facts import Facts
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.outline import outline
from lsp_llm.syntax.summaries import summary_of
from lsp_llm.text.lines import whole_lines
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.workspace.index import IDENTIFIER

MOST_CHARACTERS = 1800
"""The user waits while the model reads them."""
_MOST_CHARACTERS_IN_FULL = 500
_MOST_NAMES, _MOST_NAMESAKES = 12, 2
_MOST_CHARACTERS_READ = 8000


async def referred_to(
    code: Location, parts: Sequence[Span], said: str, facts: Facts, files: Files
) -> list[Reference]:
    """What the names in `parts` of the code stand for, and then those in `said`.

    The other language server resolves them. Without one, a name counts if few files define it.
    """
    used = await asyncio.to_thread(_names_in, code.snapshot, parts)
    answers = await asyncio.gather(
        *(facts.definitions(Location(code.snapshot, span)) for span in used.values())
    )
    resolved = dict(zip(used, answers, strict=True))
    named = dict.fromkeys(islice((each[0] for each in IDENTIFIER.finditer(said)), 8 * _MOST_NAMES))
    # What both the code and the message name is what the message is about.
    order = sorted({**used, **named}, key=lambda name: not (name in used and name in named))

    def places(name: str) -> Iterable[Location]:
        return resolved.get(name, [])[:_MOST_NAMESAKES] or _by_name(name, code.snapshot, files)

    def all_places() -> Iterator[Location]:
        yield from chain.from_iterable(map(places, order))
        yield from chain.from_iterable(map(places, spoken_of(said, files)))

    return await asyncio.to_thread(_passages, all_places(), code, files)


def _names_in(snapshot: Snapshot, parts: Sequence[Span]) -> dict[str, Span]:
    """The first use of each, outside comments and strings."""
    structure, language = outline(snapshot), language_of(snapshot)
    all_prose = structure.comments + structure.strings
    names: dict[str, Span] = {}
    for start, end in parts:
        end = min(end, start + _MOST_CHARACTERS_READ)
        prose = [s for s in all_prose if start < s.end and s.start < end]
        for word in IDENTIFIER.finditer(snapshot.text, start, end):
            is_code = not any(each.start <= word.start() < each.end for each in prose)
            if is_code and word[0] not in language.builtins:
                names.setdefault(word[0], Span(*word.span()))
    # A callee or a member says more than a keyword or a variable.
    ranked = sorted(names.items(), key=lambda use: not _is_callee_or_member(snapshot.text, use[1]))
    return dict(ranked[:_MOST_NAMES])


def _is_callee_or_member(text: str, name: Span) -> bool:
    return text.startswith("(", name.end) or text.endswith(".", 0, name.start)


def _by_name(name: str, asker: Snapshot, files: Files) -> Iterator[Location]:
    """The asker's own definitions of it, or else those of other files in its language."""

    def within(file: Snapshot) -> list[Location]:
        spans = (each.span for each in outline(file).definitions if each.name == name)
        starts = (file.text.find(name, span.start) for span in spans)
        return [Location(file, Span(start, start + len(name))) for start in starts]

    paths, language = files.workspace.search.files_defining(name), language_of(asker)
    akin = [path for path in paths if language_of(path).is_akin_to(language)]
    others = filter(None, map(files.readable, akin if len(akin) <= _MOST_NAMESAKES else ()))
    found = within(asker) or [place for file in others for place in within(file)]
    yield from found if len(found) <= _MOST_NAMESAKES else ()


def _passages(places: Iterable[Location], code: Location, files: Files) -> list[Reference]:
    given: list[Reference] = []
    room = MOST_CHARACTERS
    for place in places:
        is_own_file = place.snapshot.uri == code.snapshot.uri
        if not place.snapshot.text or not (is_own_file or files.may_quote(place.snapshot)):
            continue
        if is_own_file and code.span.start <= place.span.start < code.span.end:
            continue
        passage = _passage(place, files)
        is_new = passage.text.strip() and not any(each.holds(passage) for each in given)
        if is_new and len(passage.text) <= room:
            given.append(passage)
            room -= len(passage.text)
    return given


def _passage(place: Location, files: Files) -> Reference:
    """A function or a type, without its bodies if it is long. Of anything else, its line."""
    file, name = place.snapshot, place.span.of(place.snapshot.text)
    structure = outline(file)
    around = [
        each
        for each in structure.definitions
        if each.span.start <= place.span.start < each.span.end
        and (each.name == name or each.span.start >= whole_lines(file.text, place.span).start)
    ]
    span = around[-1].span if around else place.span
    passage = files.passage(file, span, _MOST_CHARACTERS_IN_FULL)
    if around and span.end - span.start > _MOST_CHARACTERS_IN_FULL:
        summary = summary_of(around[-1], structure, file.text).rstrip()
        return Reference(passage.uri, passage.path, passage.line, summary)
    return passage
