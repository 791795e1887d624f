"""Lists of like things, such as fields, cases, functions and elements, and the items in them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from lsp_llm.syntax import trees
from lsp_llm.syntax.calls import RECEIVERS
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.mentions import mention_at
from lsp_llm.text.edit import Edit
from lsp_llm.text.lines import line_before
from lsp_llm.text.snapshot import Span

_WORD = re.compile(r"[^\W\d]\w*")
_PARENTHESES = re.compile(r".*(?:argument|parameter)(?:s|_list)")
_ENDS_ITS_LINE = re.compile(r",\s*(?:(?:#|//).*)?")
_NEIGHBOURS = 3
_NAME_REACH = 80
_MAX_ITEM_LENGTH = 400
_PASSED_OVER = trees.COMMENTS | {"attribute_item", "decorator"}


class ListItem(NamedTuple):
    """One item of a list, with its nearest neighbours on each side, the nearest first."""

    span: Span
    earlier: tuple[Span, ...]
    later: tuple[Span, ...]
    is_in_parentheses: bool
    """It is a parameter, or an argument that goes by its position."""


def item_spanning(code: Code, span: Span) -> ListItem | None:
    """The last item that lies wholly in the span, if it has neighbours."""
    stripped = span.of(code.text).rstrip(" \t\n,;")
    inside = [
        node
        for node in trees.ancestors(code.node_at(span.start + len(stripped) - 1))
        if stripped
        and span.start <= node.start_byte
        and node.end_byte <= span.end
        and node.is_named
    ]
    return _item(inside[-1]) if inside else None


def items_around(code: Code, offset: int) -> Iterator[ListItem]:
    """The short items that hold a place, the innermost first."""
    for node in trees.ancestors(code.node_at(offset)):
        if node.end_byte - node.start_byte > _MAX_ITEM_LENGTH:
            return
        if node.is_named and (item := _item(node)):
            yield item


def declared_name(code: Code, item: Span) -> str:
    """The field, case, constant or function that an item declares, if any."""
    for word in _WORD.finditer(code.text, item.start, min(item.end, item.start + _NAME_REACH)):
        around = trees.ancestors(code.node_at(word.start()))
        is_receiver = any(
            node.parent and node.parent.child_by_field_name("receiver") == node for node in around
        )
        if not is_receiver and word[0] not in RECEIVERS and mention_at(code, word.start()).declares:
            return word[0]
    return ""


def inserting(code: Code, items: Sequence[Span], index: int, item: str) -> Edit:
    """Puts an item into a list with commas, on a line of its own if its neighbour has one."""
    neighbour = items[max(index - 1, 0)]
    margin = line_before(code.text, neighbour.start)
    end = end_of_line(code.text, neighbour.end)
    shares_line = margin.strip() or any(neighbour.end < each.start < end for each in items)
    separator = ", " if shares_line else f",\n{margin}"
    if not index:
        return Edit(neighbour.start, "", item + separator)
    if not shares_line and _ENDS_ITS_LINE.fullmatch(code.text, neighbour.end, end):
        return Edit(end, "", f"\n{margin}{item},")
    return Edit(neighbour.end, "", separator + item)


def end_of_line(text: str, offset: int) -> int:
    return len(text) if (end := text.find("\n", offset)) < 0 else end


def _item(node: Node) -> ListItem | None:
    earlier, later = (
        _neighbours(node, "prev_named_sibling"),
        _neighbours(node, "next_named_sibling"),
    )
    is_listed = node.parent is not None and bool(_PARENTHESES.fullmatch(node.parent.type))
    is_positional = is_listed and node.type != "keyword_argument"
    return (
        ListItem(trees.span_of(node), earlier, later, is_positional) if earlier or later else None
    )


def _neighbours(node: Node, direction: str) -> tuple[Span, ...]:
    found: list[Span] = []
    other = getattr(node, direction)
    while other and len(found) < _NEIGHBOURS:
        if other.type not in _PASSED_OVER:
            found.append(trees.span_of(other))
        other = getattr(other, direction)
    return tuple(found)
