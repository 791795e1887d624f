"""Delimiters as tree-sitter sees them, also in code that is only half written."""

import re
from collections.abc import Iterator
from itertools import chain

from tree_sitter import Node

from lsp_llm.syntax import delimiters, lexed, trees
from lsp_llm.syntax.delimiters import Delimiter
from lsp_llm.text.snapshot import Span

STRINGS = frozenset(
    (
        *("string", "string_literal", "raw_string", "raw_string_literal", "ansi_c_string"),
        *("interpreted_string_literal", "verbatim_string_literal", "encapsed_string"),
        *("template_string", "template_literal_type", "interpolated_string_expression"),
        *("char_literal", "character_literal", "rune_literal", "regex", "delimited_symbol"),
        *("string_array", "symbol_array", "quoted_attribute_value", "system_lib_string"),
    )
)
_QUOTE_TOKEN = re.compile(r"""[\w@$]{0,2}(?:"+|'|`)|(?:raw_)?string_start|interpolation_quote""")
_RAW_STRING_START = re.compile(r'\b[bc]?r#*"')
_HEREDOC_STARTS = ("heredoc_start", "heredoc_beginning")
_TAGS = ("start_tag", "end_tag", "erroneous_end_tag", "jsx_opening_element", "jsx_closing_element")
_ANGLED = frozenset(
    (
        *("type_arguments", "type_parameters", "type_argument_list", "type_parameter_list"),
        *("template_argument_list", "template_parameter_list"),
    )
)


def delimiters_of(root: Node, text: str, focus: Span) -> list[Delimiter]:
    """A tree's delimiters, in order.

    Sound code that lies outside `focus` is passed over: its pairs are all closed.
    """
    found: list[Delimiter] = []
    unread_until = 0
    waiting: list[tuple[Node, str] | Delimiter] = [(root, "")]
    while waiting:
        if isinstance(item := waiting.pop(), Delimiter):
            found.append(item)
            continue
        node, parent = item
        start, end = node.start_byte, node.end_byte
        if end <= unread_until or start == end:
            continue
        if node.is_error and (raw := _unended_raw_string(node, text)):
            earlier = [(child, "ERROR") for child in node.children if child.end_byte <= raw.start]
            implied = raw._replace(start=len(text), end=len(text), opens=False)
            waiting = [implied, raw, *reversed(earlier)]
        elif stray := _stray_quote(node, parent, text):
            found += stray, (implied := delimiters.implied_end(text, stray))
            unread_until = implied.end
        elif not node.child_count or node.type in trees.COMMENTS:
            found += _of_token(node, parent, text, focus)
        elif node.has_error or node.type in _TAGS or (start <= focus.end and focus.start <= end):
            waiting += reversed(_parts(node, text))
    return found


def is_leading_keyword(root: Node, offset: int) -> bool:
    """True in `return x` and `if x`, and false for a type such as `string`."""
    node = root.descendant_for_byte_range(offset, offset + 1)
    if not node or node.is_named or not node.parent:
        return False
    return node.parent.is_error or node.end_byte < node.parent.end_byte


def _parts(node: Node, text: str) -> list[tuple[Node, str] | Delimiter]:
    """A node's children, between its own delimiters if it is a string or a tag."""
    kind = node.type
    parts: list[tuple[Node, str] | Delimiter] = [(child, kind) for child in node.children]
    if kind in _TAGS and (tag := delimiters.tag_at(text, node.start_byte)):
        return [tag, *parts]
    if kind in STRINGS and (ends := _string_ends(node, text)):
        return [ends[0], *parts, ends[1]]
    return parts


def _of_token(node: Node, parent: str, text: str, focus: Span) -> Iterator[Delimiter]:
    kind, (start, end) = node.type, trees.span_of(node)
    if kind in trees.COMMENTS:
        yield from delimiters.comment_ends(text, start, end)
    elif kind in _HEREDOC_STARTS or kind == "heredoc_end":
        name = re.sub(r"\W", "", text[start:end])
        if kind == "heredoc_start":
            start = len(text[:start].rstrip(" '\"-").rstrip("<"))
        yield Delimiter(start, end, "string", name, opens=kind != "heredoc_end")
    elif node.is_named and kind != "interpolation_brace":
        if kind in STRINGS:
            yield from _string_ends(node, text)
        elif language := trees.embedded_language(node):
            code, inner = text[start:end], Span(focus.start - start, focus.end - start)
            found = (
                delimiters_of(trees.parse(language, code), code, inner)
                if language.grammar
                else lexed.delimiters_of(language, code, lexed.tokens_of(language, code))
            )
            yield from (delimiter.shifted(start) for delimiter in found)
    elif parent in _ANGLED and kind in ("<", ">"):
        yield Delimiter(start, end, "bracket", ">", opens=kind == "<")
    elif parent not in STRINGS and parent not in ("case_item", "regex_pattern"):
        yield from delimiters.brackets_in(text, start, end)


def _string_ends(node: Node, text: str) -> tuple[Delimiter, ...]:
    start, end = trees.span_of(node)
    if not (opener := delimiters.string_opener(text, start, end)):
        return ()
    closer = delimiters.string_closer(text, opener, start, end)
    return opener, closer or delimiters.implied_end(text, opener)


def _unended_raw_string(error: Node, text: str) -> Delimiter | None:
    """Rust's grammar has no node for the start of one, so that lies between an error's children."""
    edges = [error.start_byte, *chain(*map(trees.span_of, error.children)), error.end_byte]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if found := _RAW_STRING_START.search(text, start, end):
            return delimiters.string_opener(text, *found.span())
    return None


def _stray_quote(node: Node, parent: str, text: str) -> Delimiter | None:
    """The start of a string that is never closed, which the parser leaves as a bare token."""
    if node.child_count or "ERROR" not in (parent, node.type):
        return None
    start, end = trees.span_of(node)
    if not _QUOTE_TOKEN.fullmatch(text[start] if node.is_error else node.type):
        return None
    return delimiters.string_opener(text, start, end)
