"""What may be asked of the editor's other language server, in strings and offsets."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from lsp_llm.text.change import Change
from lsp_llm.text.snapshot import Snapshot, Span

Relation = Literal["definition", "typeDefinition", "references"]
PROMPT_SECONDS = 0.3
"""A list of members that takes longer than this is done without."""


class Location(NamedTuple):
    """A stretch of a file. One that cannot be read has no text."""

    snapshot: Snapshot
    span: Span


@dataclass(frozen=True)
class Diagnostic:
    """An error that the other server reports."""

    span: Span
    message: str
    original: object = field(default=None, compare=False)
    """As it came, for asking about it."""


class Completions(NamedTuple):
    """The names that the other server offers at a place."""

    names: frozenset[str] = frozenset()
    is_incomplete: bool = False


class QuickFix(NamedTuple):
    """One of the other server's ways to mend an error."""

    change: Change
    is_preferred: bool


class Checker:
    """An editor with no other server. `server/relay.py` overrides it for one that has.

    No question fails: an answer that is slow, malformed or huge is the same as none.
    """

    @property
    def is_present(self) -> bool:
        return False

    @property
    def is_prompt(self) -> bool:
        """Whether it has lately answered in time, so that an answer is worth a moment."""
        return False

    async def locations(self, relation: Relation, at: Location) -> list[Location]:
        return []

    async def hover(self, at: Location) -> str:
        """The code in what it says of a name, without the documentation."""
        return ""

    async def signature(self, at: Location) -> str:
        """That of the call whose arguments hold the place."""
        return ""

    async def completions(self, at: Location) -> Completions:
        return Completions()

    async def quick_fixes(self, snapshot: Snapshot, error: Diagnostic) -> list[QuickFix]:
        return []
