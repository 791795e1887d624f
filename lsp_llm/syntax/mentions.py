"""What a word is where it stands: a variable, a member or a label, and whether it is declared."""

import re
from typing import Literal, NamedTuple

from tree_sitter import Node

from lsp_llm.syntax import trees
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.definitions import CLASSES, FUNCTIONS

CALLABLES = FUNCTIONS | {"lambda", "lambda_expression", "closure_expression", "func_literal"}
SELVES = ("self", "cls", "this", "Self", "$this")

_NAMES = re.compile(r".*identifier(?:_pattern)?|name|constant|variable_name|instance_variable")
# Nodes that a name may be wrapped in, between itself and what declares it.
_PATTERNS = re.compile(
    r".*_pattern|pattern_list|expression_list|variable_list|variable_name|as_pattern_target"
    r"|(?:pointer|array|reference|function|init)_declarator|dotted_name"
)
_DECLARING = re.compile(
    r".*(?:parameter|declaration|declarator|definition|_item|_spec|_specifier|_signature|_variant)"
    r"|class|module|(?:singleton_)?method|enumerator|enum_(?:constant|assignment)|method_elem"
    r"|(?:enhanced_)?for_statement|foreach_statement|for_(?:in_\w+|expression|range_loop)"
    r"|range_clause|catch_clause|arrow_function|function_expression|type_switch_statement"
    r"|named_expression|let_condition|match_arm|resource|preproc_(?:function_)?def"
    r"|import_from_statement|import_statement|aliased_import|use_as_clause"
)
_DECLARED_FIELDS = ("name", "pattern", "declarator", "left", "parameter", "property")
_DECLARING_LISTS = re.compile(
    r".*parameters|typed_parameter|use_list|import_clause|namespace_import|enum_body"
)
_IMPORTS = re.compile(r".*import.*|use_declaration|using_directive|namespace_use_declaration")
_LABELLED = ("keyword_argument", "argument", "pair", "field_initializer", "keyed_element")
_SHORTHANDS = (
    *("shorthand_property_identifier", "shorthand_property_identifier_pattern"),
    *("shorthand_field_identifier", "shorthand_field_initializer"),
)
_MEMBER_MARK = re.compile(r"(?:(?<!\.)\.|->|::)#?\Z")
_DECLARING_WORD = re.compile(
    r"\b(?:def\w*|fu?n|func(?:tion)?|va[lr]|let|const|local|class|struct|enum|type)\s+\Z"
)
_CAPTURE = re.compile(r"(?<!\{)\{\w+[:}]")


class Mention(NamedTuple):
    """One place where a word stands."""

    kind: Literal["variable", "member", "label", "keyword", "text"]
    """A label names an argument or a field that is given a value. Text is no code at all."""
    declares: bool = False


def mention_at(code: Code, offset: int) -> Mention:
    node = code.node_at(offset)
    if code.role_at(offset) != "code":
        return Mention("variable" if node and _is_name_in_string(code, node, offset) else "text")
    before = code.text[max(offset - 24, 0) : offset]
    is_member = _MEMBER_MARK.search(before) is not None
    if not node:
        return Mention("member" if is_member else "variable", bool(_DECLARING_WORD.search(before)))
    if not node.is_named or not _NAMES.fullmatch(node.type):
        return Mention("keyword")
    if is_member and not is_in_import(code, offset):
        receiver = receiver_of(node)
        is_own = receiver is not None and code.text_of(receiver) in SELVES
        return Mention("member", is_own and declarer_of(node.parent or node, code) is not None)
    if _is_label(node):
        return Mention("label")
    if declarer := declarer_of(node, code):
        is_member = node.type.endswith(("property_identifier", "field_identifier"))
        is_member = is_member and not is_shorthand(code, offset)
        return Mention("member" if is_member or _is_in_class(declarer) else "variable", True)
    return Mention("variable")


def receiver_of(member: Node) -> Node | None:
    """What stands before the dot, if anything does."""
    mark = member.prev_sibling
    is_reached = mark is not None and mark.type in (".", "?.", "optional_chain", "->", "::")
    return mark.prev_sibling if mark and is_reached else None


def is_shorthand(code: Code, offset: int) -> bool:
    """Whether one word names both a field and a variable, as in `{ email }`."""
    node = code.node_at(offset)
    return any(each and each.type in _SHORTHANDS for each in (node, node and node.parent))


def is_in_import(code: Code, offset: int) -> bool:
    return any(_IMPORTS.fullmatch(node.type) for node in trees.ancestors(code.node_at(offset)))


def declarer_of(node: Node, code: Code) -> Node | None:
    """What declares the name, if anything does."""
    name = node
    while (parent := node.parent) and (_PATTERNS.fullmatch(parent.type) or _is_path_end(node)):
        if parent.type == "as_pattern_target":
            return parent
        is_given = any(parent.child_by_field_name(f) == node for f in ("value", "right", "type"))
        if is_given and parent.type != "pair_pattern":
            return None
        # `import a.b` declares `a`.
        if parent.type == "dotted_name" and node.prev_sibling:
            return None
        node = parent
    if parent is None or _is_case_name(name, code, parent):
        return None
    if _DECLARING_LISTS.fullmatch(parent.type):
        return parent if parent.child_by_field_name("type") != node else None
    # Where nothing else declares a variable, assigning to it does.
    assigns = parent.type == "assignment" or (
        parent.type == "assignment_statement" and code.language.name == "lua"
    )
    if assigns and node == parent.children[0]:
        return parent
    if parent.type in ("use_declaration", "import_declaration"):
        return parent
    if parent.type == "lambda_expression" and parent.child_by_field_name("parameters") == node:
        return parent
    if not _DECLARING.fullmatch(parent.type) or parent.type == "export_specifier":
        return None
    fields = ("alias",) if parent.child_by_field_name("alias") else _DECLARED_FIELDS
    return parent if any(node in parent.children_by_field_name(f) for f in fields) else None


def _is_path_end(node: Node) -> bool:
    """The `c` of `use a::b::c`, or of Java's `import a.b.c`."""
    parent = node.parent
    outer = parent and parent.parent
    is_imported = outer and outer.type in ("use_declaration", "use_list", "import_declaration")
    return bool(
        is_imported and parent and parent.type == "scoped_identifier" and not node.next_sibling
    )


def _is_case_name(name: Node, code: Code, declarer: Node) -> bool:
    """In Rust's patterns, `None` is a case and `rest` is a new variable."""
    is_pattern = declarer.type in ("match_arm", "let_condition")
    return is_pattern and code.text[name.start_byte].isupper()


def _is_name_in_string(code: Code, node: Node, offset: int) -> bool:
    """As in Python's `__all__` and quoted types, and in Rust's `println!("{count}")`."""
    around = list(trees.ancestors(node))[:6]
    if code.language.name == "rust":
        is_in_macro = any(each.type == "token_tree" for each in around)
        return is_in_macro and _CAPTURE.match(code.text, offset - 1) is not None
    return code.language.name == "python" and any(
        each.type == "type"
        or (each.type.endswith("assignment") and code.text.startswith("__all__", each.start_byte))
        for each in around
        if code.text_of(node).isidentifier() and "Literal[" not in code.text_of(around[-1])[:400]
    )


def _is_in_class(declarer: Node) -> bool:
    if "parameter" in declarer.type:
        return False
    kinds = (node.type for node in trees.ancestors(declarer.parent) if node.is_named)
    return next((kind in CLASSES for kind in kinds if kind in CALLABLES | CLASSES), False)


def _is_label(node: Node) -> bool:
    if node.parent and node.parent.type == "literal_element":
        node = node.parent
    parent = node.parent
    if parent is None or parent.named_child_count < 2 or parent.children[0] != node:
        return False
    # The key in a Python dictionary is an expression like any other.
    is_expression = parent.type == "pair" and node.type == "identifier"
    return parent.type in (*_LABELLED, "pair_pattern", "field_pattern") and not is_expression
