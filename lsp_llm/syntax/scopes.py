"""Which declaration a variable's name stands for, by the language's rules of scope."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from lsp_llm.syntax import trees
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.definitions import CLASSES, FUNCTIONS
from lsp_llm.syntax.mentions import CALLABLES, declarer_of, mention_at
from lsp_llm.text.snapshot import Span

_COMPREHENSION = re.compile(r"generator_expression|.*_comprehension")
_BLOCK = re.compile(
    r"(?:statement_)?block|compound_statement|switch_(?:body|block)|.*_case|match_arm|mod_item"
    r"|(?:if|while|\w*switch|try_with_resources)_(?:statement|expression)|catch_clause"
    r"|(?:enhanced_)?for(?:each|_in)?_(?:statement|expression)|for_range_loop"
)
_WITHOUT_BLOCK_SCOPE = ("python", "ruby", "php", "bash")
_VISIBLE_AFTER = (
    *("let_declaration", "let_condition", "short_var_declaration", "range_clause", "var_spec"),
    "local_variable_declaration",
)
_REBINDING = ("rust", "go")
"""There, a second declaration in one scope hides the first."""
_MOST_MENTIONS = 400


class Declaration(NamedTuple):
    """Where a variable is declared, and where it can be seen."""

    offset: int
    scope: Span | None
    """None for the whole file."""
    visible_from: int = 0


def declarations(code: Code, name: str) -> list[Declaration]:
    """Those of variables, functions, types and imports with this name. Members are not such."""

    def find() -> list[Declaration]:
        found = (declaration_at(code, at) for at in code.find(name)[:_MOST_MENTIONS])
        return list(filter(None, found))

    return code.remembered((declarations, name), find)


def declaration_at(code: Code, offset: int) -> Declaration | None:
    if mention_at(code, offset) != ("variable", True):
        return None
    node = code.node_at(offset)
    if not (node and (declarer := declarer_of(node, code))):
        return Declaration(offset, None)
    is_hoisted = code.language.family == "js" and _is_var(declarer)
    scope = next(_scopes_around(code, node, functions_only=is_hoisted), None)
    if scope and _is_declared_outer(code, node, scope):
        return None
    visible_from = 0
    if declarer.type in _VISIBLE_AFTER and scope:
        visible_from = declarer.end_byte
    elif declarer.type == "for_expression" and (body := declarer.child_by_field_name("body")):
        visible_from = body.start_byte
    return Declaration(offset, scope and trees.span_of(scope), visible_from)


def binding(code: Code, offset: int, among: Sequence[Declaration]) -> list[Declaration]:
    """The declarations of the one variable that the name at `offset` stands for, in order."""
    node = code.node_at(offset)
    around = [trees.span_of(each) for each in _scopes_around(code, node)] if node else []
    for scope in (*around, None):
        visible = sorted(
            each
            for each in among
            if each.scope == scope and (each.visible_from <= offset or each.offset == offset)
        )
        if visible:
            return visible[-1:] if scope and code.language.name in _REBINDING else visible
    return []


def is_visible(code: Code, name: str, offset: int) -> bool:
    """Whether the name would stand for something that this file declares or imports."""
    return bool(binding(code, offset, declarations(code, name)))


def is_local(code: Code, name: str, offset: int) -> bool:
    return any(each.scope for each in binding(code, offset, declarations(code, name)))


def is_global_for_others(code: Code, offset: int) -> bool:
    """Whether a name is in Python's `global` or `nonlocal`, and its function has it again."""
    statement = innermost(code, offset, frozenset(("global_statement", "nonlocal_statement")))
    return bool(statement) and len(code.find(code.word_at(offset), function_at(code, offset))) > 1


def function_at(code: Code, offset: int) -> Span | None:
    node = innermost(code, offset, FUNCTIONS)
    return node and trees.span_of(node)


def innermost(code: Code, offset: int, kinds: frozenset[str]) -> Node | None:
    around = trees.ancestors(code.node_at(offset))
    return next((node for node in around if node.is_named and node.type in kinds), None)


def _scopes_around(code: Code, name: Node, *, functions_only: bool = False) -> Iterator[Node]:
    has_blocks = not functions_only and code.language.name not in _WITHOUT_BLOCK_SCOPE
    is_default_value = False
    for node in trees.ancestors(name):
        kind = node.type if node.is_named else ""
        if kind in CALLABLES:
            if not (is_default_value or _is_name_of(node, name)):
                yield node
            is_default_value = False
        elif kind.endswith("default_parameter"):
            # Python works it out where the function is defined.
            is_default_value = node.child_by_field_name("name") != name
        elif _COMPREHENSION.fullmatch(kind):
            yield node
        elif has_blocks and _BLOCK.fullmatch(kind) and not _is_name_of(node, name):
            # A function's body is one scope with its parameters.
            if not (node.parent and node.parent.type in CALLABLES):
                yield node
        elif kind in CLASSES and _is_type_parameter_of(node, code, name):
            yield node


def _is_type_parameter_of(owner: Node, code: Code, name: Node) -> bool:
    listed = owner.child_by_field_name("type_parameters")
    return listed is not None and bool(code.find(code.text_of(name), trees.span_of(listed)))


def _is_name_of(definition: Node, name: Node) -> bool:
    """A function's own name belongs to the scope around it."""
    own = definition.child_by_field_name("name")
    if not own and (own := definition.child_by_field_name("declarator")):
        while inner := own.child_by_field_name("declarator"):
            own = inner
    return own is not None and own.start_byte <= name.start_byte < own.end_byte


def _is_var(declarer: Node) -> bool:
    statement = declarer.parent if declarer.type == "variable_declarator" else declarer
    return statement is not None and any(each.type == "var" for each in statement.children[:4])


def _is_declared_outer(code: Code, name: Node, scope: Node) -> bool:
    """Python's `global` and `nonlocal`."""
    if code.language.name != "python":
        return False
    statement = rf"^[ \t]*(?:global|nonlocal) [\w, ]*\b{re.escape(code.text_of(name))}\b"
    found = re.compile(statement, re.MULTILINE).finditer(code.text, *trees.span_of(scope))
    return any(innermost(code, each.end() - 1, CALLABLES) == scope for each in found)
