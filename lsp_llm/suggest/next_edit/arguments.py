"""Rewrites one call's arguments for other parameters. A new one never names what is not there."""

from collections.abc import Mapping
from itertools import pairwise

from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.suggest.next_edit.tokens import QUOTES, group_end, is_name, smallest, tokens_of
from lsp_llm.syntax import calls, classes, scopes
from lsp_llm.syntax.calls import Argument, Call, Parameter, Signature
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.definitions import FUNCTIONS
from lsp_llm.syntax.mentions import SELVES
from lsp_llm.syntax.values import LITERAL_WORDS, placeholder_for
from lsp_llm.text.edit import Edit
from lsp_llm.text.lines import indentation
from lsp_llm.text.snapshot import Span

_MARK = "\0"
"""Stands around the placeholder while the arguments are put together."""


def bound_arguments(parameters: tuple[Parameter, ...], call: Call) -> dict[str, Argument] | None:
    """The argument for each parameter. None if the call does not fit them."""
    unlabelled = [argument for argument in call.arguments if not argument.label]
    positional = [parameter.name for parameter in parameters if not parameter.labelled]
    bound = dict(zip(positional, unlabelled, strict=False))
    bound |= {argument.label: argument for argument in call.arguments if argument.label}
    is_complete = all(p.optional or p.name in bound for p in parameters)
    is_known = bound.keys() <= {parameter.name for parameter in parameters}
    return bound if is_complete and is_known and len(bound) == len(call.arguments) else None


def mended_arguments(
    page: Page, call: Call, old: tuple[Parameter, ...], new: Signature, given: Mapping[str, str]
) -> tuple[Edit, Span | None] | None:
    """The edit, and the placeholder in its new text. `given` are the values of earlier calls."""
    code, old_names = page.code, {parameter.name for parameter in old}
    if (bound := bound_arguments(old, call)) is None:
        return None
    kept = {parameter.name for parameter in new.parameters}
    positional: list[str] = []
    labelled = [each.span.of(code.text) for each in call.arguments if each.label in kept]
    must_label = False
    for parameter in new.parameters:
        name, optional = parameter.name, parameter.optional
        must_label |= parameter.labelled
        if name in bound:
            value = "" if bound[name].label else bound[name].value.of(code.text)
        elif name in old_names or (optional and not scopes.is_local(code, name, call.inside.start)):
            value = ""
        else:
            value = _new_value(code, call.inside.start, parameter, given.get(name, ""))
        if not value:
            must_label = True
            continue
        is_labelled = must_label or (optional and name not in bound)
        spelled = calls.labelled(code, name, value) if is_labelled else None
        if spelled is None and must_label:
            return None
        (labelled if spelled else positional).append(spelled or value)
    edit = smallest(_with_arguments(page, call, positional + labelled))
    before, _, rest = edit.new.partition(_MARK)
    placeholder = Span(len(before), len(before) + rest.find(_MARK)) if rest else None
    edit = Edit(edit.start, edit.old, edit.new.replace(_MARK, ""))
    return None if edit.old == edit.new else (edit, placeholder)


def exists_at(code: Code, offset: int, expression: str) -> bool:
    """Whether every name that an expression starts from stands for something at a place."""
    tokens, at = tokens_of(expression).texts, 0
    while at < len(tokens):
        word, is_member = tokens[at], at > 0 and tokens[at - 1] in (".", "::", "->")
        if word in SELVES and not is_member:
            if not _has_member(code, offset, "".join(tokens[at + 2 : at + 3])):
                return False
        elif is_name(word) and not is_member and tokens[at + 1 : at + 2] not in (("=",), (":",)):
            is_global = word in LITERAL_WORDS or word in code.language.builtins
            if not (is_global or scopes.is_visible(code, word, offset)):
                return False
        at = group_end(tokens, at) if word in QUOTES else at + 1
    return bool(tokens)


def _new_value(code: Code, offset: int, parameter: Parameter, given: str) -> str:
    """A variable or a field of the parameter's name, or what an earlier call was given."""
    name, placeholder = parameter.name, placeholder_for(code.language, parameter.type)
    if scopes.is_local(code, name, offset):
        return name
    if given != placeholder and exists_at(code, offset, given):
        return given
    if _has_member(code, offset, name):
        own = "self." if code.language.name in ("python", "rust") else "this."
        if classes.has_bare_members(code) or code.language.name != "go":
            return name if classes.has_bare_members(code) else own + name
    bound = scopes.binding(code, offset, scopes.declarations(code, name))
    is_value = bound and not scopes.innermost(code, bound[0].offset, FUNCTIONS)
    return name if is_value else f"{_MARK}{placeholder}{_MARK}"


def _has_member(code: Code, offset: int, name: str) -> bool:
    """Whether the place is in a method whose class declares that member. With no name, any."""
    if (owner := classes.enclosing_class(code, offset)) is None:
        return False
    return not name or bool(classes.members_named(code, name, owner))


def _with_arguments(page: Page, call: Call, arguments: list[str]) -> Edit:
    """Keeps the layout of the call: on one line, or with a line for each argument."""
    spans = [argument.span for argument in call.arguments]
    if arguments == [span.of(page.text) for span in spans]:
        return Edit(call.inside.start, "", "")
    whole = Span(spans[0].start, spans[-1].end) if spans and arguments else call.inside
    margin = indentation(page.line_at(spans[-1].start)) if spans else ""
    stands_alone = spans and spans[-1].start == page.line_start(spans[-1].start) + len(margin)
    separator = f",\n{margin}" if stands_alone else ", "
    # What stood between two arguments, such as a comment, stays where it was.
    gaps = [page.text[one.end : other.start] for one, other in pairwise(spans)]
    gaps = (gaps + [separator] * len(arguments))[: max(len(arguments) - 1, 0)]
    text = "".join(argument + gap for argument, gap in zip(arguments, [*gaps, ""], strict=False))
    return Edit(whole.start, whole.of(page.text), text)
