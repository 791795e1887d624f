"""Whether a mention refers to a definition, for where syntax cannot tell and the checker can."""

import asyncio
from typing import NamedTuple

from lsp_llm.semantics.checker import Checker, Location, Relation
from lsp_llm.semantics.names import Truth
from lsp_llm.syntax.members import access_before, word_around
from lsp_llm.text.change import Change
from lsp_llm.text.delta import Delta
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Snapshot, Span

_KEPT_DECLARATIONS = 4


class ReferenceQuery(NamedTuple):
    """Does this mention mean the definition that the user has changed?"""

    mention: Location
    definition: Location
    """Its name."""
    was_renamed: bool = False
    owner: Location | None = None
    """The name of the class that it is a member or a constructor of."""


class References:
    """Keeps the checker's answers until the next change."""

    def __init__(self, checker: Checker) -> None:
        self._checker = checker
        self._answers: dict[tuple[Relation, str, int], asyncio.Task[list[Location]]] = {}
        self._uses: dict[tuple[str, int, str], list[Change]] = {}
        """By a declaration's file, place and name. Each use is an edit that leaves it alone."""
        self._asking: asyncio.Task[None] | None = None

    def cursor_rested(self, snapshot: Snapshot, offset: int) -> None:
        """Once a name has been changed, no server can say any more where it was used."""
        word = word_around(snapshot.text, offset)
        if self._checker.is_present and word and (self._asking is None or self._asking.done()):
            self._asking = asyncio.create_task(self._note_uses(Location(snapshot, word)))

    def follow(self, delta: Delta) -> None:
        self._answers = {}
        for uses in self._uses.values():
            uses[:] = filter(None, (use.rebased(delta.before) for use in uses))
            uses[:] = filter(None, (use.after(delta) for use in uses))

    async def answer(self, question: ReferenceQuery) -> Truth:
        mention = question.mention
        found = await self._locations("definition", mention)
        if not question.was_renamed:
            return await self._is_call(question, found)
        if any(not _meet(each, mention) for each in found):
            return "no"  # It still means something.
        if self._was_a_use(question):
            return "yes"
        access = access_before(mention.snapshot.text, mention.span.start)
        if question.owner and access and access.receiver.start < access.receiver.end:
            receiver = Location(mention.snapshot, access.receiver)
            types = await self._locations("typeDefinition", receiver)
            if any(_meet(each, question.owner) for each in types):
                return "yes"
        return "unknown"

    async def _is_call(self, question: ReferenceQuery, found: list[Location]) -> Truth:
        if found:
            names = [*filter(None, (question.definition, question.owner))]
            return "yes" if any(_meet(each, name) for each in found for name in names) else "no"
        # Some servers say nothing of a file that is not open, and still find the uses in it.
        uses = await self._locations("references", question.definition)
        return "yes" if any(_meet(each, question.mention) for each in uses) else "unknown"

    def _was_a_use(self, question: ReferenceQuery) -> bool:
        (snapshot, span), home = question.mention, question.definition
        uses = self._uses.get((home.snapshot.uri, home.span.start, span.of(snapshot.text)), [])
        files = (use.files[0] for use in uses)
        return any(_is_same_file(f.base, snapshot) and f.edits[0].span == span for f in files)

    async def _note_uses(self, name: Location) -> None:
        word = name.span.of(name.snapshot.text)
        # Only at its declaration: servers take seconds to search a project for a common name.
        if any(_meet(each, name) for each in await self._locations("definition", name)):
            found = await self._locations("references", name)
            uses = [Change.of(snapshot, Edit(span.start, word, word)) for snapshot, span in found]
            self._uses[name.snapshot.uri, name.span.start, word] = uses
            self._uses = dict(list(self._uses.items())[-_KEPT_DECLARATIONS:])

    async def _locations(self, relation: Relation, at: Location) -> list[Location]:
        key = relation, at.snapshot.uri, at.span.start
        if key not in self._answers:
            self._answers[key] = asyncio.create_task(self._checker.locations(relation, at))
        return await asyncio.shield(self._answers[key])


def _is_same_file(one: Snapshot, other: Snapshot) -> bool:
    return one.uri == other.uri or (one.path is not None and one.path == other.path)


def _meet(one: Location, other: Location) -> bool:
    return _is_same_file(one.snapshot, other.snapshot) and _overlap(one.span, other.span)


def _overlap(one: Span, other: Span) -> bool:
    return one.start <= other.end and other.start <= one.end
