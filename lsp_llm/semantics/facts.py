"""The one object that features ask. None of them talks to the other server by itself."""

from collections.abc import Callable

from lsp_llm.semantics.checker import Checker, Location
from lsp_llm.semantics.cursor import CursorQuestions
from lsp_llm.semantics.errors import Error, ErrorLog
from lsp_llm.semantics.references import References
from lsp_llm.semantics.repairs import repair_for
from lsp_llm.text.change import Change
from lsp_llm.text.delta import Delta
from lsp_llm.text.snapshot import Snapshot


class Facts:
    """What is known of one editor's documents. With no other server, that is nothing."""

    def __init__(
        self,
        checker: Checker | None = None,
        may_quote: Callable[[Snapshot], bool] = lambda _: False,
    ) -> None:
        """`may_quote` tells whether what is learned from a file may go into a prompt."""
        self._checker = checker or Checker()
        self.errors = ErrorLog()
        self.cursor = CursorQuestions(self._checker, may_quote)
        self.references = References(self._checker)

    @property
    def has_checker(self) -> bool:
        return self._checker.is_present

    async def definitions(self, name: Location) -> list[Location]:
        return await self._checker.locations("definition", name)

    async def repair(self, error: Error) -> Change | None:
        return await repair_for(self._checker, error)

    def follow(self, delta: Delta) -> None:
        self.errors.follow(delta)
        self.cursor.follow(delta)
        self.references.follow(delta)

    def closed(self, uri: str) -> None:
        self.errors.closed(uri)
        self.cursor.closed(uri)
