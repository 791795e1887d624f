"""What a name means where it stands: whether it is declared there, and in which scope."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tree_sitter import Node

from lsp_llm.syntax import trees
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.definitions import CLASSES, FUNCTIONS
from lsp_llm.text.snapshot import Span

_SCOPES = FUNCTIONS | {
    *("lambda", "lambda_expression", "closure_expression", "func_literal", "generator_expression"),
    *("list_comprehension", "set_comprehension", "dictionary_comprehension"),
}
_NAMES = re.compile(r".*identifier(?:_pattern)?|name|constant|variable_name|instance_variable")
# Nodes that a name may be wrapped in, between itself and what declares it.
_PATTERNS = re.compile(
    r".*_pattern|pattern_list|expression_list|variable_list|variable_name|as_pattern_target"
    r"|(?:pointer|array|reference|function|init)_declarator|dotted_name"
)
_DECLARING = re.compile(
    r".*(?:parameter|declaration|declarator|definition|_item|_spec|_specifier|_signature|_variant)"
    r"|class|module|(?:singleton_)?method|enumerator|enum_constant|method_elem|preproc_def"
    r"|for_statement|for_in_\w+|for_expression|range_clause|catch_clause|arrow_function"
    r"|named_expression|let_condition|import_from_statement|import_statement|aliased_import"
)
_DECLARED_FIELDS = ("name", "pattern", "declarator", "left", "parameter", "alias", "property")
_DECLARING_LISTS = re.compile(r".*parameters|typed_parameter|use_list|import_clause|enum_body")
_IMPORTS = re.compile(r".*import.*|use_declaration|using_directive|namespace_use_declaration")
_LABELLED = ("keyword_argument", "argument", "pair", "field_initializer", "keyed_element")
_MEMBER_MARKS = (".", "->", "::")
_DECLARING_WORD = re.compile(
    r"\b(?:def\w*|fu?n|func(?:tion)?|va[lr]|let|const|local|class|struct|enum|type)\s+\Z"
)
_SELVES = ("self.", "this.", "this->")


class Mention(NamedTuple):
    """One place where a word stands."""

    kind: Literal["variable", "member", "label", "keyword", "text"]
    """A label names an argument or a field that is given a value. Text is no code at all."""
    declares: bool = False


def mention_at(code: Code, offset: int) -> Mention:
    if code.role_at(offset) != "code":
        return Mention("text")
    before = code.text[max(offset - 24, 0) : offset]
    is_member = before.endswith(_MEMBER_MARKS) and not before.endswith("..")
    if not (node := code.node_at(offset)):
        return Mention("member" if is_member else "variable", bool(_DECLARING_WORD.search(before)))
    if not node.is_named or not _NAMES.fullmatch(node.type):
        return Mention("keyword")
    if is_member:
        is_own = before.endswith(_SELVES) and node.parent is not None
        return Mention("member", is_own and _declarer(node.parent or node, code) is not None)
    if declarer := _declarer(node, code):
        is_member = node.type in ("field_identifier", "property_identifier")
        return Mention("member" if is_member or _is_in_class(declarer) else "variable", True)
    return Mention("label" if _is_label(node) else "variable")


def scope_of(code: Code, offset: int, names: tuple[str, ...]) -> Span | None:
    """The innermost function around a place that declares one of `names`. None for the file."""
    for span in _scopes_around(code, offset):
        if any(_declared_in(code, at) == span for n in names for at in code.find(n, span)):
            return span
    return None


def is_declared(code: Code, name: str, scope: Span | None, kind: str = "variable") -> bool:
    """Whether the scope itself declares the name. Members count wherever they are declared."""
    return any(
        mention_at(code, at) == (kind, True)
        and (kind == "member" or _declared_in(code, at) == scope)
        for at in code.find(name, scope)[:64]
    )


def function_at(code: Code, offset: int) -> Span | None:
    return _innermost(code, offset, FUNCTIONS)


def class_at(code: Code, offset: int) -> Span | None:
    return _innermost(code, offset, CLASSES)


def is_own_member(code: Code, offset: int) -> bool:
    """Whether a member is one of the class that it stands in."""
    return code.text.endswith(_SELVES, 0, offset) or mention_at(code, offset) == ("member", True)


def has_bare_members(code: Code) -> bool:
    """Whether a method can name the members of its class without `self` or `this`."""
    return code.language.name in ("java", "csharp", "cpp", "ruby") or not code.language.grammar


def is_in_import(code: Code, offset: int) -> bool:
    return any(_IMPORTS.fullmatch(node.type) for node in trees.ancestors(code.node_at(offset)))


def _innermost(code: Code, offset: int, kinds: frozenset[str]) -> Span | None:
    around = trees.ancestors(code.node_at(offset))
    return next((trees.span_of(n) for n in around if n.is_named and n.type in kinds), None)


def _declared_in(code: Code, offset: int) -> Span | None:
    """The function whose variable is declared here."""
    if mention_at(code, offset) != ("variable", True):
        return None
    return next(_scopes_around(code, offset), None)


def _scopes_around(code: Code, offset: int) -> Iterator[Span]:
    for node in trees.ancestors(code.node_at(offset)):
        if node.type in _SCOPES and node.is_named and not _is_name_of(node, offset):
            yield trees.span_of(node)


def _is_name_of(function: Node, offset: int) -> bool:
    """A function's own name belongs to the scope around it."""
    name = function.child_by_field_name("name")
    if not name and (declarator := function.child_by_field_name("declarator")):
        while inner := declarator.child_by_field_name("declarator"):
            declarator = inner
        name = declarator
    return name is not None and name.start_byte <= offset < name.end_byte


def _declarer(node: Node, code: Code) -> Node | None:
    """What declares the name, if anything does."""
    while (parent := node.parent) and _PATTERNS.fullmatch(parent.type):
        if parent.type == "as_pattern_target":
            return parent
        is_given = any(parent.child_by_field_name(f) == node for f in ("value", "right", "type"))
        if is_given and parent.type != "pair_pattern":
            return None
        node = parent
    if parent is None:
        return None
    if _DECLARING_LISTS.fullmatch(parent.type):
        return parent
    # Where nothing else declares a variable, assigning to it does.
    assigns = parent.type == "assignment" or (
        parent.type == "assignment_statement" and code.language.name == "lua"
    )
    if assigns and node == parent.children[0]:
        return parent
    if not _DECLARING.fullmatch(parent.type) or parent.type == "scoped_identifier":
        return None
    is_declared = any(node in parent.children_by_field_name(f) for f in _DECLARED_FIELDS)
    return parent if is_declared else None


def _is_in_class(declarer: Node) -> bool:
    if "parameter" in declarer.type:
        return False
    around = (n for n in trees.ancestors(declarer.parent) if n.type in _SCOPES | CLASSES)
    return next((node.type in CLASSES for node in around), False)


def _is_label(node: Node) -> bool:
    if node.parent and node.parent.type == "literal_element":
        node = node.parent
    parent = node.parent
    if parent is None or parent.type not in _LABELLED or parent.named_child_count < 2:
        return False
    # The key in a Python dictionary is an expression like any other.
    is_expression = parent.type == "pair" and node.type == "identifier"
    return parent.children[0] == node and not is_expression
