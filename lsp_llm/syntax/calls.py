"""The parameters of a function, and the arguments that its calls give."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from tree_sitter import Node

from lsp_llm.syntax import classes, scopes, trees
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.definitions import FUNCTIONS, SIGNATURES, definition_at
from lsp_llm.text.snapshot import Span

_HEADERS = FUNCTIONS | SIGNATURES
_CONSTRUCTORS = ("__init__", "constructor")
RECEIVERS = ("self", "cls", "this")
_CALLS = re.compile(
    r"call|.*call_expression|.*invocation.*|function_call|new_expression|object_c.*"
)
_OPTIONAL = re.compile(r"\?\s*:|(?<![=!<>])=(?![=>])")
_REST = re.compile(r"^\*|\.\.\.|^params\b")
_OPENING = re.compile(r"(?:\?\.|!|(?:::)?<.*>)?\(", re.DOTALL)
_WORD = re.compile(r"\$?[^\W\d]\w*")
_LABEL = re.compile(r"(\w+)\s*(?:=(?![=>])|:(?!:))\s*")


class Parameter(NamedTuple):
    """One parameter of a function."""

    name: str
    optional: bool
    labelled: bool
    """A call must name it."""
    type: str = ""


@dataclass(frozen=True)
class Signature:
    """A function's name and parameters."""

    name: str
    """What calls say. For a constructor, that is the name of its class."""
    start: int
    parameters: tuple[Parameter, ...]
    """Without the receiver, and without those that gather the rest."""
    named_at: int
    """Where `name` is declared."""
    own_name_at: int
    is_async: bool
    inside: Span
    """What the parentheses hold."""
    items: tuple[Span, ...]
    """All that is listed there."""


class Argument(NamedTuple):
    """One argument of a call."""

    span: Span
    label: str
    value: Span


@dataclass(frozen=True)
class Call:
    """The arguments of one call of a function."""

    inside: Span
    """What the parentheses hold."""
    arguments: tuple[Argument, ...]
    spreads: bool
    """One argument stands for any number."""


def signature_in(code: Code, span: Span) -> Signature | None:
    """The first function whose list of parameters the span touches."""
    line = span.of(code.text)
    places = [span.start + found.start() for found in re.finditer(r"[(),]", line)][:12]
    for place in (*places, span.start, max(span.start - 1, 0)):
        for node in trees.ancestors(code.node_at(place)):
            if node.type in _HEADERS and (listed := _parameter_list(node)):
                if listed.start_byte <= place < listed.end_byte and not listed.has_error:
                    return _signature(code, node, listed)
                break
    return None


def overloads_of(code: Code, signature: Signature) -> list[Signature]:
    """The other functions of that name in the same class, or outside of any."""

    def owner(offset: int) -> str:
        at = classes.enclosing_class(code, offset)
        return "" if at is None else code.word_at(at)

    own = signature.own_name_at
    places = (at for at in code.find(code.word_at(own))[:64] if at != own)
    found = filter(None, (signature_named_at(code, at) for at in places))
    return [each for each in found if owner(each.own_name_at) == owner(own)]


def signature_named_at(code: Code, offset: int) -> Signature | None:
    """That of the function whose name is declared at a place."""
    function = scopes.innermost(code, offset, _HEADERS)
    listed = function and _parameter_list(function)
    found = _signature(code, function, listed) if function and listed else None
    return found if found and found.own_name_at == offset else None


def is_async(code: Code, function: Node) -> bool:
    listed = _parameter_list(function) or function.child_by_field_name("body") or function
    return bool(code.find("async", Span(function.start_byte, listed.start_byte)))


def call_node(code: Code, offset: int) -> Node | None:
    """The call whose callee ends with the name at `offset`."""
    name = code.node_at(offset)
    for node in list(trees.ancestors(name))[1:4]:
        listed = node.child_by_field_name("arguments") if _CALLS.fullmatch(node.type) else None
        if name and listed and _OPENING.fullmatch(code.text, name.end_byte, listed.start_byte + 1):
            return None if listed.has_error else node
    return None


def call_at(code: Code, offset: int) -> Call | None:
    node = call_node(code, offset)
    listed = node and node.child_by_field_name("arguments")
    return listed and _call(code, listed)


def callee_around(code: Code, offset: int) -> str:
    """The name of what the innermost call around a place calls."""
    for node in trees.ancestors(code.node_at(offset)):
        if _CALLS.fullmatch(node.type) and (listed := node.child_by_field_name("arguments")):
            return str(["", *_WORD.findall(code.text[node.start_byte : listed.start_byte])][-1])
    return ""


def labelled(code: Code, label: str, value: str) -> str | None:
    """An argument that names its parameter, if the language has such."""
    mark = {"python": "=", "ruby": ": ", "csharp": ": "}.get(code.language.name)
    return mark and f"{label}{mark}{value}"


def _parameter_list(function: Node) -> Node | None:
    node: Node | None = function
    while node and not node.child_by_field_name("parameters"):
        node = node.child_by_field_name("declarator")
    return node and node.child_by_field_name("parameters")


def _signature(code: Code, function: Node, listed: Node) -> Signature | None:
    if not (definition := definition_at(function, code.text)):
        return None
    parameters: list[Parameter] = []
    must_label = False
    for node in _items(listed):
        spelled = code.text_of(node)
        if _REST.search(spelled):
            must_label = spelled.startswith("*")
        else:
            optional = bool(_OPTIONAL.search(spelled)) or node.type == "optional_parameter"
            is_labelled = must_label or node.type == "keyword_parameter"
            kind = node.child_by_field_name("type")
            type_ = code.text_of(kind).lstrip(": ") if kind else ""
            parameters += (Parameter(n, optional, is_labelled, type_) for n in _names(code, node))
    if parameters and parameters[0].name in RECEIVERS:
        del parameters[0]
    constructs = definition.name in (*_CONSTRUCTORS, definition.owner) and bool(definition.owner)
    name = definition.owner if constructs else definition.name
    header = Span(definition.span.start, listed.start_byte)
    if not (own := code.find(definition.name, header)[-1:]):
        return None
    named_at = classes.enclosing_class(code, own[0]) if constructs else None
    places = own[0] if named_at is None else named_at, own[0]
    inside = Span(listed.start_byte + 1, listed.end_byte - 1)
    items, awaits = tuple(map(trees.span_of, _items(listed))), is_async(code, function)
    return Signature(name, function.start_byte, tuple(parameters), *places, awaits, inside, items)


def _names(code: Code, parameter: Node) -> list[str]:
    """Go gives several names one type."""
    spelled = code.text_of(parameter)
    if parameter.type == "self_parameter":
        return ["self"]
    for field in ("name", "pattern", "declarator"):
        if named := parameter.children_by_field_name(field):
            return [(_WORD.findall(code.text_of(node)) or ["_"])[-1] for node in named]
    return [] if spelled == "void" else _WORD.findall(spelled)[:1]


def _call(code: Code, listed: Node) -> Call:
    arguments, spreads = [], listed.type == "generator_expression"
    for node in _items(listed):
        label = _LABEL.match(spelled := code.text_of(node))
        is_labelled = label and node.type in ("keyword_argument", "pair", "argument")
        span = trees.span_of(node)
        if label and is_labelled:
            arguments.append(Argument(span, label[1], Span(span.start + label.end(), span.end)))
        else:
            arguments.append(Argument(span, "", span))
        spreads |= "splat" in node.type or spelled.startswith("...") or spelled.endswith("...")
    return Call(Span(listed.start_byte + 1, listed.end_byte - 1), tuple(arguments), spreads)


def _items(listed: Node) -> list[Node]:
    return [node for node in listed.named_children if node.type not in trees.COMMENTS]
