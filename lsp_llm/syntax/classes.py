"""Which class a member belongs to, as far as the code around it says so."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from lsp_llm.syntax import scopes, trees
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.definitions import CLASSES, FUNCTIONS
from lsp_llm.syntax.mentions import SELVES, declarer_of, mention_at, receiver_of

_CLASSES = CLASSES | {"enum_declaration"}
_BASES = re.compile(r"argument_list|class_heritage|extends_\w+|super\w+|base_(?:list|\w*clause)")
_WRAPPED = re.compile(
    r"type|type_annotation|(?:reference|pointer|generic)_type|parenthesized_expression|string"
    r"|unary_expression|reference_expression|non_null_expression|expression_list"
)
_CONSTRUCTED = {
    "call": "function",
    "new_expression": "constructor",
    "object_creation_expression": "type",
    "composite_literal": "type",
    "struct_expression": "name",
    "struct_pattern": "type",
}
"""The kinds of node that make an object, with the field that names its class."""
_SUPERS = ("super", "super()")
_MOST_STEPS = 4


def has_bare_members(code: Code) -> bool:
    """Whether a method can name the members of its class without `self` or `this`."""
    return code.language.name in ("java", "csharp", "cpp", "ruby")


def enclosing_class(code: Code, offset: int) -> int | None:
    """Where the class around a place is named. For Go, that is in the method's receiver."""
    for node in trees.ancestors(code.node_at(offset)):
        if node.is_named and node.type in _CLASSES:
            return _named(node.child_by_field_name("type" if node.type == "impl_item" else "name"))
        if node.type in FUNCTIONS and (receiver := node.child_by_field_name("receiver")):
            first = next(iter(receiver.named_children), None)
            return _named(first and first.child_by_field_name("type"))
    return None


def class_of_member(code: Code, offset: int) -> int | None:
    """Where the class is named that the member or label at a place is sought in."""
    if not (node := code.node_at(offset)):
        return None
    if receiver := receiver_of(node):
        return _class_of(code, receiver, _MOST_STEPS)
    if mention_at(code, offset).declares and not node.type.startswith("shorthand"):
        is_in_object = node.parent and node.parent.parent and node.parent.parent.type == "object"
        return None if is_in_object else enclosing_class(code, offset)
    made = (each for each in list(trees.ancestors(node))[:5] if each.type in _CONSTRUCTED)
    maker = next(made, None)
    return maker and _named(maker.child_by_field_name(_CONSTRUCTED[maker.type]))


def is_abstract(code: Code, offset: int) -> bool:
    """Whether a name is declared there without a body, for something else to implement."""
    declaration = (name := code.node_at(offset)) and name.parent
    if not declaration or declaration.child_by_field_name("name") != name:
        return False
    if declaration.type in FUNCTIONS and declaration.child_by_field_name("body"):
        above = declaration.prev_named_sibling
        return bool(above and re.fullmatch(r"@(?:abc\.)?abstractmethod", code.text_of(above)))
    return declaration.type in FUNCTIONS or "signature" in declaration.type


def is_member_of_super(code: Code, offset: int) -> bool:
    node = code.node_at(offset)
    return bool(node and (receiver := receiver_of(node)) and code.text_of(receiver) in _SUPERS)


def bases_of(code: Code, class_name: int) -> Iterator[int]:
    """Where the classes are named that a class extends, given where it is itself declared."""
    owner = scopes.innermost(code, class_name, _CLASSES)
    for child in owner.children if owner else ():
        if _BASES.fullmatch(child.type):
            listed = code.text_of(child)
            # Not what stands in brackets, as the `T` of `List[T]`.
            for word in re.finditer(r"<[^>]*>|\[[^]]*\]|(\w+)(?![\w.=])", listed):
                if word[1] and word[1] not in ("extends", "implements", "public"):
                    yield child.start_byte + word.start()


def members_named(code: Code, name: str, class_name: int) -> list[int]:
    """Where a class declares a member of this name."""
    owner = code.word_at(class_name)
    return [
        at
        for at in code.find(name)
        if mention_at(code, at) == ("member", True)
        and (found := class_of_member(code, at)) is not None
        and code.word_at(found) == owner
    ]


def _class_of(code: Code, value: Node, steps: int) -> int | None:
    text, start = code.text_of(value), value.start_byte
    if text in SELVES or text in _SUPERS:
        return enclosing_class(code, start)
    if _WRAPPED.fullmatch(value.type) and value.type != "string":
        inner = value.named_children[-1:] if value.named_child_count == 1 else []
        return _class_of(code, inner[0], steps) if inner else None
    if value.type in _CONSTRUCTED:
        return _named(value.child_by_field_name(_CONSTRUCTED[value.type]))
    if value.type == "call_expression" and re.match(r"\w+::(?:new|default)\(", text):
        return start
    if value.child_count:
        last = value.children[-1]
        owner = class_of_member(code, last.start_byte) if steps and receiver_of(last) else None
        places = [] if owner is None else members_named(code, code.text_of(last), owner)
    else:
        places = [e.offset for e in scopes.binding(code, start, scopes.declarations(code, text))]
        if not places and has_bare_members(code) and (owner := enclosing_class(code, start)):
            places = members_named(code, text, owner)
        if not places:
            return start if value.type.endswith("identifier") else None
    found = [_declared_class(code, at, steps - 1) for at in places] if steps else []
    names = {None if at is None else code.word_at(at) for at in found}
    return found[0] if len(names) == 1 else None


def _declared_class(code: Code, offset: int, steps: int) -> int | None:
    """By the declaration's type, or else its value. A class or an import stands for itself."""
    if not (name := code.node_at(offset)):
        return None
    if not (declarer := declarer_of((receiver_of(name) and name.parent) or name, code)):
        return None
    if declarer.type in _CLASSES or re.search("import|^use_", declarer.type):
        return offset
    if declarer.type in FUNCTIONS or re.search("for_|range|match|condition", declarer.type):
        return None
    target = next(filter(None, map(declarer.child_by_field_name, ("left", "pattern"))), name)
    if "pattern" in target.type or target.named_child_count > 1 + (target == name.parent):
        return None
    holder = declarer.parent if declarer.type == "variable_declarator" else None
    for each in filter(None, (declarer, holder)):
        if (kind := each.child_by_field_name("type")) and code.text_of(kind) not in ("var", "auto"):
            return _named(kind)
    value = declarer.child_by_field_name("right") or declarer.child_by_field_name("value")
    return value and _class_of(code, value, steps)


def _named(kind: Node | None) -> int | None:
    """Where a type has its name, if it is one plain class."""
    while kind and _WRAPPED.fullmatch(kind.type):
        inner = [each for each in kind.named_children if not each.type.endswith(("start", "end"))]
        kind = kind.child_by_field_name("type") or next(iter(inner), None)
    if kind and kind.child_count and receiver_of(kind.children[-1]):
        kind = kind.children[-1]
    return kind.start_byte if kind and not kind.child_count else None
