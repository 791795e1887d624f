"""tree-sitter's trees, with offsets that count characters, and the roles of their nodes."""

import importlib
import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import cache
from typing import ClassVar

import tree_sitter
from tree_sitter import Node, Tree

from lsp_llm.syntax import limits
from lsp_llm.syntax.languages import Language, language_of
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import LONE_CR

# The grammars agree closely enough in their names for one table to serve them all.
COMMENTS = frozenset(("comment", "line_comment", "block_comment", "html_comment"))
BLOCKS = frozenset(
    (
        *("block", "statement_block", "compound_statement", "statement_list", "do_group"),
        *("class_body", "interface_body", "enum_body", "constructor_body", "switch_body"),
        *("declaration_list", "field_declaration_list", "match_block", "switch_block"),
        *("body_statement", "block_body", "then", "else", "do", "begin", "element"),
    )
)
_ROOTS = frozenset(
    (
        "module",
        "program",
        "source_file",
        "translation_unit",
        "compilation_unit",
        "chunk",
        "document",
    )
)
_STATEMENT = re.compile(r".*(?:statement|definition|declaration|_item|comment)|method|class")
MOST_KEPT_CHARACTERS = 200_000
"""Of a text whose tree is cached, at some 50 bytes for each."""
_NEAR_LEVELS = 12
_PIECE_BYTES = 512
_SECONDS_PER_BYTE = 10e-6
"""Ordinary code takes under a tenth of that."""
_NO_CODE = {"html": b"<", "php": b"<?php \x01", "bash": b")"}
"""An error, for the grammars in which a control character is none."""
_LINE_COMMENT = re.compile(r"#[^\r\n]*")
_BLANKS = re.compile("[\ufeff\u00a0\u2028\u2029\u3000]")
_NOT_ASCII = re.compile(r"[^\x01-\x7f]")


@cache
def grammar(language: Language) -> tree_sitter.Language:
    """Each grammar is a package of its own, imported when its language is first seen."""
    package, _, dialect = language.grammar.partition(".")
    module = importlib.import_module(f"tree_sitter_{package}")
    return tree_sitter.Language(getattr(module, f"language_{dialect}".rstrip("_"))())


def parse(language: Language, text: str, pause: Callable[[], None] | None = None) -> Node:
    """The root of the text's tree. `pause` is called between pieces, to let other threads run."""
    return tree_of(language, one_byte_each(text), pause).root_node


def tree_of(
    language: Language, source: bytes, pause: Callable[[], None] | None, old: Tree | None = None
) -> Tree:
    """With an `old` tree that knows its edits, only what differs is parsed.

    A text that is past a limit gets a tree that holds none of it, but one error.
    """
    parser = tree_sitter.Parser(grammar(language))
    if not limits.overflows_scanner(language, source):
        shown = limits.with_comments_joined(language, source)
        if old and (shown != source or old.root_node.end_byte != len(source)):
            old = None
        tree = _parse_in_time(parser, shown, pause, old)
        if tree and not limits.is_misshapen(tree.root_node):
            return tree
    return parser.parse(_NO_CODE.get(language.name, b"\x01"))


def _parse_in_time(
    parser: tree_sitter.Parser, source: bytes, pause: Callable[[], None] | None, old: Tree | None
) -> Tree | None:
    """None if it falls far behind. Recovering from errors can cost the square of their number."""
    budget = limits.TimeBudget(_SECONDS_PER_BYTE)
    raised: list[Exception] = []
    scratch = _Scratch.take()

    def read(offset: int, _point: object) -> memoryview:
        is_late = budget.is_spent_at(offset)
        try:
            if pause and not raised:
                pause()
        except Exception as error:  # It cannot pass through the parser.
            raised.append(error)
        return scratch.holding(b"" if raised or is_late else source[offset : offset + _PIECE_BYTES])

    tree = parser.parse(read, old) if old else parser.parse(read)
    scratch.give_back()
    if raised:
        raise raised.pop()  # Left in the list, it would make a cycle of every caller's frame.
    return None if budget.is_spent else tree


class _Scratch:
    """py-tree-sitter never frees what a reader returns, so it is given the same objects again."""

    _spare: ClassVar[list["_Scratch"]] = []
    """Shared by all threads, since one for each would be lost with it."""

    def __init__(self) -> None:
        memory = memoryview(bytearray(_PIECE_BYTES))
        self._views = [memory[:length] for length in range(_PIECE_BYTES + 1)]

    @classmethod
    def take(cls) -> "_Scratch":
        try:
            return cls._spare.pop()
        except IndexError:
            return cls()

    def give_back(self) -> None:
        self._spare.append(self)

    def holding(self, piece: bytes) -> memoryview:
        view = self._views[len(piece)]
        view[:] = piece
        return view


def was_read(root: Node, text: str) -> bool:
    """False for the tree of a text that is past a limit."""
    return root.end_byte == len(text)


def span_of(node: Node) -> Span:
    return Span(node.start_byte, node.end_byte)


def ancestors(node: Node | None) -> Iterator[Node]:
    """The node, and then those around it up to the root.

    `Node.parent` searches down from the root, so a long way up is found in one such search.
    """
    for _ in range(_NEAR_LEVELS):
        if not node:
            return
        yield node
        node = node.parent
    if node:
        yield from _far_ancestors(node)


def _far_ancestors(node: Node) -> list[Node]:
    """A node does not name its root, but most often it is the same as the last time."""
    path = [each for root in tuple(_last_root) for each in _path_up(root, node)]
    if path[:1] != [node]:
        path = [node]
        while parent := path[-1].parent:
            path.append(parent)
        if path[-1].end_byte <= MOST_KEPT_CHARACTERS:
            _last_root.append(path[-1])
    return path


def _path_up(root: Node, node: Node) -> list[Node]:
    path = [root]
    while path[-1] != node and (child := path[-1].child_with_descendant(node)):
        path.append(child)
    return path[::-1]


_last_root: deque[Node] = deque(maxlen=1)


def comments_in(language: Language, node: Node, text: str) -> list[Span]:
    """A comment node is one comment, unless `limits.with_comments_joined` made it of many."""
    if language.name != "python":
        return [span_of(node)]
    return [Span(*found.span()) for found in _LINE_COMMENT.finditer(text, *span_of(node))]


def is_root(node: Node) -> bool:
    return (node.is_error or node.type in _ROOTS) and node.parent is None


def is_statement(node: Node, parent: Node) -> bool:
    """Whether the node is one item of a file or of a block, which stands without its siblings."""
    if not node.is_named or node.type in BLOCKS - {"element"} or node.type.endswith("tag"):
        return False
    if parent.is_error:
        return _STATEMENT.fullmatch(node.type) is not None
    return parent.type in BLOCKS or is_root(parent)


def count_errors(root: Node) -> int:
    """How many places the parser could not make sense of."""
    count, waiting = 0, [root]
    while waiting:
        node = waiting.pop()
        faulty = faulty_children(node)
        # A missing token that the grammar hides, such as a line end, shows only as its parent.
        count += node.is_error or (node.has_error and not faulty)
        waiting += faulty
    return count


def faulty_children(node: Node) -> list[Node]:
    """Without an error's own unexpected characters, which tree-sitter marks too from 0.27 on."""
    return [
        child
        for child in node.children
        if child.has_error and not (node.is_error and child.is_error and not child.child_count)
    ]


def embedded_language(node: Node) -> Language | None:
    """The language of a script or a style sheet inside HTML."""
    if node.type != "raw_text" or not node.parent:
        return None
    return language_of("a.css" if node.parent.type == "style_element" else "a.js")


def one_byte_each(text: str) -> bytes:
    """Beyond ASCII, code has only letters and blanks, so one of each can stand for them all."""
    if not text.isascii() or "\0" in text:
        text = _NOT_ASCII.sub("x", _BLANKS.sub(" ", text))
    return (LONE_CR.sub("\n", text) if "\r" in text else text).encode()
