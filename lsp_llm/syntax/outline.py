"""The structure of a whole document: its definitions, statements, comments and imports."""

import math
import threading
import time
from collections.abc import Callable
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from typing import Protocol

from tree_sitter import Node, Query, QueryCursor

from lsp_llm.heap import give_back_free_pages
from lsp_llm.syntax import trees
from lsp_llm.syntax.definitions import CLASSES, FUNCTIONS, Definition, definition_at
from lsp_llm.syntax.indented import IndentedOutline
from lsp_llm.syntax.languages import Language, language_of
from lsp_llm.syntax.parsed import STRINGS
from lsp_llm.text.snapshot import Snapshot, Span

_IDLE_SECONDS, _IDLE_SHARE = 1.0, 0.1
_DEFINITIONS, _STRINGS = FUNCTIONS | CLASSES, STRINGS | {"heredoc_body", "nowdoc_body"}
_IMPORTS = frozenset(
    (
        *("import_statement", "import_from_statement", "import_declaration", "use_declaration"),
        *("preproc_include", "using_directive", "namespace_use_declaration"),
    )
)


class Outline(Protocol):
    """What can be asked of any language. Lists are in the order of the text."""

    @property
    def definitions(self) -> list[Definition]: ...

    @property
    def comments(self) -> list[Span]: ...

    @property
    def strings(self) -> list[Span]: ...

    @property
    def imports(self) -> list[Span]: ...

    @property
    def errors(self) -> int: ...

    def statements_at(self, offset: int) -> list[Span]:
        """The statements around a place, the innermost first. The last is at the top level."""


class ParsedOutline:
    """The outline of a language that has a grammar. Each part is worked out when first needed."""

    def __init__(self, language: Language, text: str, pause: Callable[[], None] | None) -> None:
        self.language, self.text = language, text
        self.root = trees.parse(language, text, pause)

    @cached_property
    def definitions(self) -> list[Definition]:
        found = (definition_at(node, self.text) for node in self._landmarks(_DEFINITIONS))
        return list(filter(None, found))

    @cached_property
    def comments(self) -> list[Span]:
        found = self._landmarks(trees.COMMENTS)
        return [
            span for node in found for span in trees.comments_in(self.language, node, self.text)
        ]

    @cached_property
    def strings(self) -> list[Span]:
        return list(map(trees.span_of, self._landmarks(_STRINGS)))

    @cached_property
    def imports(self) -> list[Span]:
        return [trees.span_of(node) for node in self.root.children if node.type in _IMPORTS]

    @cached_property
    def errors(self) -> int:
        return trees.count_errors(self.root)

    def statements_at(self, offset: int) -> list[Span]:
        path = trees.ancestors(self.root.descendant_for_byte_range(offset, offset))
        return [trees.span_of(n) for n, parent in pairwise(path) if trees.is_statement(n, parent)]

    def nodes(self, kinds: frozenset[str]) -> list[Node]:
        """Every named node of these kinds, an outer one before those inside it."""
        found = QueryCursor(_query(self.language, kinds)).captures(self.root).get("node", [])
        return sorted(found, key=lambda node: (node.start_byte, -node.end_byte))

    def _landmarks(self, kinds: frozenset[str]) -> list[Node]:
        return [node for node in self._all_landmarks if node.type in kinds]

    @cached_property
    def _all_landmarks(self) -> list[Node]:
        """A query walks the whole tree, however little it finds."""
        return self.nodes(_DEFINITIONS | trees.COMMENTS | _STRINGS)


def outline(snapshot: Snapshot) -> Outline:
    """A document's outline. It takes time in proportion to the text, so no key may wait for it."""
    is_large = len(snapshot.text) > trees.MOST_KEPT_CHARACTERS
    remembered = _briefly_remembered if is_large else _remembered
    return remembered(language_of(snapshot), snapshot.text)


def outline_of(language: Language, text: str, pause: Callable[[], None] | None = None) -> Outline:
    """`pause` is called now and then, so that a background thread can let others run."""
    if language.grammar:
        return ParsedOutline(language, text, pause)
    return IndentedOutline(language, text)


def adds_errors(snapshot: Snapshot, new_text: str) -> bool:
    """Whether a new version of a document has more syntax errors than it has now."""
    return outline_of(language_of(snapshot), new_text).errors > outline(snapshot).errors


@cache
def _query(language: Language, kinds: frozenset[str]) -> Query:
    grammar = trees.grammar(language)
    known = (kind for kind in sorted(kinds) if grammar.id_for_node_kind(kind, True))
    return Query(grammar, "".join(f"({kind}) @node " for kind in known))


class _BriefCache:
    """Keeps large outlines until the process is idle, since one request asks for them often."""

    def __init__(self) -> None:
        self._cached = lru_cache(maxsize=2)(outline_of)
        self._clearing: threading.Thread | None = None

    def __call__(self, language: Language, text: str) -> Outline:
        found = self._cached(language, text)
        if not self._clearing:
            self._clearing = threading.Thread(target=self._clear_when_idle, daemon=True)
            self._clearing.start()
        return found

    def _clear_when_idle(self) -> None:
        used = math.inf
        while used > _IDLE_SHARE * _IDLE_SECONDS:
            before = time.process_time()
            time.sleep(_IDLE_SECONDS)
            used = time.process_time() - before
        self._clearing = None
        self._cached.cache_clear()
        give_back_free_pages()  # A tree is millions of small blocks.


_remembered = lru_cache(maxsize=4)(outline_of)
_briefly_remembered = _BriefCache()
