"""The functions and types that a tree defines, with what a reader needs to know of each."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from tree_sitter import Node

from lsp_llm.syntax import trees
from lsp_llm.text.snapshot import Span

FUNCTIONS = frozenset(
    (
        *("function_definition", "function_declaration", "generator_function_declaration"),
        *("function_item", "function_signature_item", "local_function_statement"),
        *("method_definition", "method_declaration", "constructor_declaration"),
        *("method", "singleton_method", "arrow_function", "function_expression"),
    )
)
SIGNATURES = frozenset(("function_signature", "method_signature", "abstract_method_signature"))
"""TypeScript's overloads, and the methods of its interfaces. An outline leaves them out."""
CLASSES = frozenset(
    (
        *("class_definition", "class_declaration", "abstract_class_declaration", "class"),
        *("class_specifier", "struct_specifier", "enum_specifier", "struct_declaration"),
        *("interface_declaration", "enum_declaration", "record_declaration", "trait_declaration"),
        *("struct_item", "enum_item", "trait_item", "impl_item", "type_item"),
        *("type_spec", "type_alias_declaration"),
    )
)
_WRAPPERS = frozenset(
    (
        *("decorated_definition", "export_statement", "template_declaration", "type_declaration"),
        *("variable_declarator", "lexical_declaration", "variable_declaration"),
        *("public_field_definition", "field_definition"),
    )
)
_BASES = frozenset(
    (
        *("argument_list", "class_heritage", "extends_type_clause", "superclass", "base_list"),
        *("super_interfaces", "extends_interfaces", "base_class_clause", "base_clause"),
    )
)
_ATTRIBUTES = ("attribute_item", "decorator")
_NAME = re.compile(r"[^\W\d]\w*")


@dataclass(frozen=True)
class Definition:
    """A function or a type, as it stands in one text."""

    name: str
    kind: Literal["function", "class"]
    span: Span
    """With its decorators, attributes and `export`."""
    body: Span | None = None
    """From the start of its first statement to the end of its last."""
    owner: str = ""
    """The type that a method belongs to."""
    inherits: bool = False
    """Whether a type has members from elsewhere."""


def definition_at(node: Node, text: str) -> Definition | None:
    """What the node defines. None for a nameless function, or the mere mention of a struct."""
    is_class = node.type in CLASSES
    if not node.is_named or not (is_class or node.type in FUNCTIONS | SIGNATURES):
        return None
    body = _body(node)
    if not (name := _name(node, text)) or (node.type.endswith("specifier") and not body):
        return None
    inherits = is_class and any(child.type in _BASES for child in node.children)
    kind: Literal["function", "class"] = "class" if is_class else "function"
    return Definition(name, kind, _extent(node), body, _owner(node, text), inherits)


def outside_functions(definitions: Iterable[Definition]) -> Iterator[Definition]:
    """Of a text's definitions, in order, those that are not local to a function."""
    local_until = 0
    for definition in definitions:
        if definition.span.start >= local_until:
            yield definition
            if definition.kind == "function":
                local_until = definition.span.end


def _name(node: Node, text: str) -> str:
    named = node.child_by_field_name("type" if node.type == "impl_item" else "name")
    declarator = node.child_by_field_name("declarator")
    while declarator and not named:  # C wraps the name in its pointers and parameters.
        inner = declarator.child_by_field_name("declarator")
        named, declarator = None if inner else declarator, inner
    if not named and node.parent and node.parent.type in _WRAPPERS:
        named = node.parent.child_by_field_name("name")
    spelled = re.split(r"[<(\[]", trees.span_of(named).of(text))[0] if named else ""
    return str((_NAME.findall(spelled) or [""])[-1])


def _owner(node: Node, text: str) -> str:
    if receiver := node.child_by_field_name("receiver"):
        names = _NAME.findall(trees.span_of(receiver).of(text).partition("[")[0])
        return str(names[-1]) if names else ""
    for outer in trees.ancestors(node.parent):
        if outer.type in CLASSES or outer.type in FUNCTIONS:
            return _name(outer, text) if outer.type in CLASSES else ""
    return ""


def _extent(node: Node) -> Span:
    while (outer := node.parent) and outer.type in _WRAPPERS:
        if outer.type == "type_declaration" and outer.named_child_count > 1:
            break
        node = outer
    first = node
    while (earlier := first.prev_named_sibling) and earlier.type in _ATTRIBUTES:
        first = earlier
    return Span(first.start_byte, node.end_byte)


def _body(node: Node) -> Span | None:
    body = node.child_by_field_name("body")
    statements = body.named_children if body and body.type not in FUNCTIONS else []
    if len(statements) == 1 and statements[0].type == "statement_list":
        statements = statements[0].named_children
    if not statements or (node.type == "arrow_function" and body and body.type not in trees.BLOCKS):
        return None
    return Span(statements[0].start_byte, statements[-1].end_byte)
