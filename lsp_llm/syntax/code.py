"""A text with its tree, for the questions that are asked again after every edit."""

import re
from collections.abc import Callable, Hashable
from functools import cached_property
from itertools import islice
from typing import Literal, TypeVar, cast

from tree_sitter import Node, Tree

from lsp_llm.syntax import lexed, trees
from lsp_llm.syntax.languages import Language
from lsp_llm.syntax.parsed import STRINGS
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import shared_ends

Role = Literal["code", "string", "comment"]

T = TypeVar("T")

_WORD = re.compile(r"\w+")
_CODE_IN_STRINGS = ("interpolation", "template_substitution")


class Code:
    """Text with `\\n` line ends. It is parsed when first asked, if its language has a grammar.

    With an `earlier` version of the text, only what differs is parsed again.
    """

    def __init__(
        self,
        language: Language,
        text: str,
        earlier: "Code | None" = None,
        pause: Callable[[], None] | None = None,
    ) -> None:
        """`pause` is called during long work, since the parser holds the GIL."""
        self.language, self.text = language, text
        self.pause: Callable[[], None] = pause or (earlier.pause if earlier else lambda: None)
        self._answers: dict[Hashable, object] = {}
        self._parsed: tuple[bytes, Tree] | None = None
        if earlier and earlier.language == language:
            self._parsed = earlier._parsed

    @cached_property
    def root(self) -> Node | None:
        if not self.language.grammar:
            return None
        source = trees.one_byte_each(self.text)
        old = self._parsed and _edited(*self._parsed, source)
        tree = trees.tree_of(self.language, source, self.pause, old)
        self._parsed = source, tree
        return tree.root_node

    def node_at(self, offset: int) -> Node | None:
        """The smallest node that holds the character at `offset`."""
        return self.root and self.root.descendant_for_byte_range(offset, offset + 1)

    def text_of(self, node: Node) -> str:
        return self.text[node.start_byte : node.end_byte]

    def word_at(self, offset: int) -> str:
        """The word that starts at a place."""
        found = _WORD.match(self.text, offset)
        return found[0] if found else ""

    def remembered(self, question: Hashable, answer: Callable[[], T]) -> T:
        """An answer about this text, worked out once."""
        if question not in self._answers:
            self._answers[question] = answer()
        return cast("T", self._answers[question])

    def role_at(self, offset: int) -> Role:
        if not self.root:
            return self._lexed_role_at(offset)
        for node in trees.ancestors(self.node_at(offset)):
            if node.type in trees.COMMENTS:
                return "comment"
            if node.type in STRINGS and node.is_named:
                return "string"
            if node.type in _CODE_IN_STRINGS or node.type in trees.BLOCKS:
                break
        return "code"

    def is_commentary_at(self, offset: int) -> bool:
        """Whether a place is in a comment, or in a string that is a statement by itself."""
        around = (each.type for each in trees.ancestors(self.node_at(offset)))
        is_alone = next((kind for kind in around if not kind.startswith("string")), "")
        return self.role_at(offset) == "comment" or is_alone == "expression_statement"

    @property
    def errors(self) -> int:
        return trees.count_errors(self.root) if self.root else 0

    def constructs_around(self, span: Span) -> list[str]:
        """The kinds of the two smallest nodes that hold more than the span."""
        node = self.root.descendant_for_byte_range(*span) if self.root else None
        outer = (each for each in trees.ancestors(node) if trees.span_of(each) != span)
        return [each.type for each in islice(outer, 2)]

    def errors_in(self, span: Span) -> int:
        """How many places that the parser cannot make sense of touch the span."""
        count, waiting = 0, [self.root] if self.root and self.root.has_error else []
        while waiting:
            node = waiting.pop()
            faulty = trees.faulty_children(node)
            count += node.is_error or not faulty
            waiting += (n for n in faulty if n.start_byte <= span.end and span.start <= n.end_byte)
        return count

    def find(self, word: str, within: Span | None = None) -> list[int]:
        """Each place where `word` stands as a whole word."""
        start, end = within or (0, len(self.text))
        # A pattern that begins with plain text is searched for many times faster.
        pattern = re.compile(rf"{re.escape(word)}(?<!\w.{{{len(word)}}})(?!\w)")
        return [found.start() for found in pattern.finditer(self.text, start, end)]

    def _lexed_role_at(self, offset: int) -> Role:
        """Goes by the line alone, since a lexer is too slow for the whole text."""
        start = self.text.rfind("\n", 0, offset) + 1
        line = self.text[start : offset + 200].partition("\n")[0]
        for role, _, end in lexed.tokens_of(self.language, line):
            if offset - start < end:
                return role if role in ("string", "comment") else "code"
        return "code"


def _edited(old: bytes, tree: Tree, new: bytes) -> Tree:
    """A copy of the old text's tree that knows which stretch has changed."""
    start, tail = shared_ends(old, new)
    old_end, new_end = len(old) - tail, len(new) - tail
    points = _point(old, start), _point(old, old_end), _point(new, new_end)
    tree = tree.copy()
    tree.edit(start, old_end, new_end, *points)
    return tree


def _point(source: bytes, offset: int) -> tuple[int, int]:
    return source.count(b"\n", 0, offset), offset - source.rfind(b"\n", 0, offset) - 1
