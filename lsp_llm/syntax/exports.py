"""What a file offers to others: its top-level names, and the lists that export them."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from lsp_llm.syntax import trees
from lsp_llm.syntax.code import Code
from lsp_llm.text.snapshot import Span

_TYPES = ("interface_declaration", "type_alias_declaration")
_VARIABLES = ("lexical_declaration", "variable_declaration")
_NAME = re.compile(r"[^\W\d]\w*")
_LIST_HEADS = {
    "python": re.compile(r"__all__\b[^=\n]*=\s*(?=[\[(])|from (?P<module>\S+) import\b"),
    "js": re.compile(r"(?:export|import)(?P<types> type)?\s*\{|module\.exports\s*=\s*\{"),
    "rust": re.compile(r"pub(?:\(\w+\))? use (?P<module>[\w:]+)::(?:\{|\w+;)"),
}
_CONTAINERS = ("list", "tuple", "export_clause", "named_imports", "object", "use_list")
_MODULE_LINES = {
    "python": re.compile(r"^from \.(?P<stem>\w+) import (?P<names>\*|\([^()]*\)|[\w, ]+)", re.M),
    "js": re.compile(
        r"""^export (?P<names>\*|\{[^{}]*\}) from ["']\./(?P<stem>[\w-]+)[\w.]*["'];?""", re.M
    ),
    "rust": re.compile(r"^(?:pub(?:\(\w+\))? )?mod (?P<stem>\w+)(?P<names>);", re.M),
}


class TopLevelName(NamedTuple):
    """A function, class, type or value that a file defines."""

    name: str
    span: Span
    """Of the whole definition."""
    kind: str
    """`definition`, `type`, `constant`, `variable`, or `default` for a default export."""
    is_exported: bool
    """By `export` or `pub`, or in Python by having no leading underscore."""


class ExportList(NamedTuple):
    """Names in `__all__` or `module.exports`, or in a statement that imports or exports them."""

    span: Span
    """Of the whole statement."""
    module: str
    """Where they come from, as it is spelled. Empty for the file's own."""
    items: dict[str, Span]
    """By the name that each takes."""
    is_import: bool
    """Other files cannot get the names from here."""
    holds_types: bool


def top_level_names(code: Code) -> list[TopLevelName]:
    """For Python, JavaScript, TypeScript and Rust."""
    return code.remembered(top_level_names, lambda: names_within(code, Span(0, len(code.text))))


def names_within(code: Code, span: Span) -> list[TopLevelName]:
    """The top-level names whose definitions start in the span."""
    is_known = code.root and code.language.lineage in _LIST_HEADS
    nodes = code.root.named_children if code.root and is_known else []
    first, last = (bisect_left(nodes, at, key=lambda node: node.start_byte) for at in span)
    return [name for node in nodes[first:last] for name in _names_in(code, node)]


def export_lists(code: Code) -> list[ExportList]:
    return code.remembered(export_lists, lambda: list(_export_lists(code)))


def module_lines(code: Code) -> list[re.Match[str]]:
    """The statements by which an index takes in the files beside it, with `stem` and `names`."""
    form = _MODULE_LINES.get(code.language.lineage)
    found = form.finditer(code.text) if form else ()
    return [each for each in found if code.role_at(each.start()) == "code"]


def _names_in(code: Code, statement: Node) -> Iterator[TopLevelName]:
    node, text = statement, code.text_of(statement)
    if node.type == "expression_statement":
        node = node.children[0]
    for wrapped in ("definition", "declaration"):
        node = node.child_by_field_name(wrapped) or node
    is_python = code.language.name == "python"
    if node.type in ("import_from_statement", "import_statement", "mod_item"):
        return
    for each in node.named_children if node.type in _VARIABLES else [node]:
        named = each.child_by_field_name("left" if each.type == "assignment" else "name")
        value = each.child_by_field_name("right" if is_python else "value")
        if not named or not _NAME.fullmatch(name := code.text_of(named)):
            continue
        if text.startswith("export default"):
            kind = "default"
        elif node.type in _TYPES:
            kind = "type"
        elif value and "function" not in value.type:
            kind = "constant" if name.isupper() or not is_python else "variable"
        else:
            kind = "definition"
        is_exported = name[0] != "_" if is_python else bool(re.match(r"(?:export|pub)\b", text))
        yield TopLevelName(name, trees.span_of(statement), kind, is_exported)


def _export_lists(code: Code) -> Iterator[ExportList]:
    head = _LIST_HEADS.get(code.language.lineage)
    for node in code.root.named_children if code.root and head else ():
        if not (head and (found := head.match(code.text, node.start_byte, node.end_byte))):
            continue
        source = node.child_by_field_name("source")
        module = code.text_of(source)[1:-1] if source else found.groupdict().get("module") or ""
        items = {}
        for item in _items(code, node, found):
            words = _NAME.findall(code.text_of(item))
            if words and item.type not in trees.COMMENTS:
                items[words[words[0] == "type" and len(words) > 1]] = trees.span_of(item)
        is_import, holds_types = found[0].startswith("import"), bool(found.groupdict().get("types"))
        yield ExportList(trees.span_of(node), module, items, is_import, holds_types)


def _items(code: Code, statement: Node, head: re.Match[str]) -> list[Node]:
    if statement.type == "import_from_statement":
        return statement.children_by_field_name("name")
    if head[0].endswith(";"):
        return list(filter(None, [code.node_at(head.end() - 2)]))
    opener = code.node_at(head.end() - head[0].endswith("{"))
    container = opener and opener.parent
    return container.named_children if container and container.type in _CONTAINERS else []
