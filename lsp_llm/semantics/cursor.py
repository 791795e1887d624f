"""What the other server knows at the cursor: a receiver's members and type, and a call's signature.

Each is asked for once, when its dot or parenthesis is typed, and nothing has to wait for it.
"""

import asyncio
import re
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from lsp_llm.semantics.checker import PROMPT_SECONDS, Checker, Location
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.members import access_before, call_before
from lsp_llm.text.delta import Delta
from lsp_llm.text.snapshot import Snapshot, Span

T = TypeVar("T")

_KEPT = 12
_LONGEST_NOTE = 200
_STRING = re.compile(r"""(["'`])(?:\\.|(?!\1).)*\1?""")


@dataclass(frozen=True)
class CursorFacts:
    """The questions about one place. They go on when whoever asked is cancelled."""

    member_start: int = 0
    """Where the name after the dot begins."""
    members: asyncio.Task[frozenset[str]] | None = None
    """All that the receiver has. Empty if that is not known."""
    notes: tuple[asyncio.Task[str], ...] = ()
    expected_until: float = 0
    """The time up to which the members are worth holding a suggestion back for."""

    @property
    def seconds_to_wait(self) -> float:
        is_pending = self.members is not None and not self.members.done()
        return max(self.expected_until - time.monotonic(), 0) if is_pending else 0

    @property
    def known_members(self) -> frozenset[str]:
        return self.members.result() if self.members and self.members.done() else frozenset()

    @property
    def known_notes(self) -> tuple[str, ...]:
        """Lines of code for a prompt: the receiver's type, and the signature of the call."""
        return tuple(filter(None, (each.result() for each in self.notes if each.done())))

    async def wait(self, seconds: float, *, for_notes: bool) -> None:
        wanted = [*filter(None, [self.members]), *(self.notes if for_notes else ())]
        if pending := [each for each in wanted if not each.done()]:
            await asyncio.wait(pending, timeout=seconds)


class CursorQuestions:
    """Keeps each answer for as long as only the text after its place changes."""

    def __init__(self, checker: Checker, may_quote: Callable[[Snapshot], bool]) -> None:
        self._checker = checker
        self._may_quote = may_quote
        self._asked: dict[tuple[str, int, object], asyncio.Task[Any]] = {}
        self._expected_until = 0.0

    def about(self, snapshot: Snapshot, offset: int) -> CursorFacts:
        """Asks what has not been asked yet, and returns at once."""
        if not self._checker.is_present:
            return CursorFacts()
        start, members, notes = 0, None, []
        if access := access_before(snapshot.text, offset):
            start = access.member_start
            if (snapshot.uri, start, self._members.__name__) not in self._asked:
                self._expected_until = time.monotonic() + PROMPT_SECONDS * self._checker.is_prompt
            members = self._once(self._members, snapshot, start)
            if access.receiver.start < access.receiver.end:
                notes.append(self._once(self._type, snapshot, start, access.receiver))
        if callee := call_before(snapshot.text, offset):
            notes.append(self._once(self._signature, snapshot, callee.end + 1, callee))
        return CursorFacts(start, members, tuple(notes), self._expected_until)

    def follow(self, delta: Delta) -> None:
        first = min((edit.start for edit in delta.edits), default=len(delta.after.text))
        self._asked = {
            key: task
            for key, task in self._asked.items()
            if key[0] == delta.after.uri and key[1] <= first
        }

    def closed(self, uri: str) -> None:
        self._asked = {key: task for key, task in self._asked.items() if key[0] != uri}

    def _once(
        self,
        question: Callable[..., Coroutine[Any, Any, T]],
        snapshot: Snapshot,
        offset: int,
        *more: Span,
    ) -> asyncio.Task[T]:
        key = snapshot.uri, offset, question.__name__
        if key not in self._asked:
            at = Location(snapshot, Span(offset, offset))
            self._asked[key] = asyncio.create_task(question(at, *more))
            if len(self._asked) > _KEPT:
                del self._asked[next(iter(self._asked))]
        return self._asked[key]

    async def _members(self, at: Location) -> frozenset[str]:
        names, is_incomplete = await self._checker.completions(at)
        is_whole = not is_incomplete or language_of(at.snapshot).is_whole_list(names)
        return names if is_whole else frozenset()

    async def _type(self, at: Location, receiver: Span) -> str:
        name = Location(at.snapshot, receiver)
        return await self._as_note(await self._checker.hover(name), name)

    async def _signature(self, at: Location, callee: Span) -> str:
        label = await self._checker.signature(at)
        named = callee.of(at.snapshot.text) + label if label.startswith("(") else label
        return await self._as_note(named, Location(at.snapshot, callee))

    async def _as_note(self, said: str, name: Location) -> str:
        """Nothing from a file that no model may read, and no string: a type may be its value."""
        if not said:
            return ""
        homes = await self._checker.locations("definition", name)
        if not all(self._may_quote(each.snapshot) for each in homes):
            return ""
        return _STRING.sub(r"\1\1", " ".join(said[: 8 * _LONGEST_NOTE].split()))[:_LONGEST_NOTE]
