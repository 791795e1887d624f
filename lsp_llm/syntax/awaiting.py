"""The edits that an asynchronous function asks of its callers."""

import re

from lsp_llm.syntax import calls, scopes, trees
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.mentions import CALLABLES, receiver_of
from lsp_llm.text.edit import Edit

_NEEDS_BRACKETS = ("attribute", "member_expression", "subscript", "subscript_expression")
_USES_A_PROMISE = re.compile(r"\s*\??\.(?:then|catch|finally|await)\b")
_KEYWORD = re.compile(r"\b(?:def|function|fn)\b")
_CANNOT_WAIT = re.compile(r"(?:def __init__|constructor|lambda|get |set |fn main)")


def awaited(code: Code, name: int) -> Edit | None:
    """Awaits the call of the name at a place. None if it is awaited, or cannot be."""
    call = calls.call_node(code, name)
    if not call or not (outer := call.parent) or _USES_A_PROMISE.match(code.text, call.end_byte):
        return None
    around = (each.type for each in trees.ancestors(outer))
    if next(kind for kind in around if kind != "parenthesized_expression").startswith("await"):
        return None
    caller = scopes.innermost(code, name, CALLABLES)
    if _CANNOT_WAIT.match(code.text, caller.start_byte) if caller else code.language.family != "js":
        return None
    text = code.text_of(call)
    if code.language.name == "rust":
        return Edit(call.end_byte, "", ".await")
    if code.language.lineage not in ("python", "js"):
        return None
    is_receiver = outer.type in _NEEDS_BRACKETS and outer.children[0] == call
    is_receiver |= call.next_sibling is not None and receiver_of(outer.children[-1]) == call
    return Edit(call.start_byte, text, f"(await {text})" if is_receiver else f"await {text}")


def making_async(code: Code, offset: int) -> Edit | None:
    """Makes the function around a place asynchronous. None if it is, or cannot be."""
    function = scopes.innermost(code, offset, CALLABLES)
    if not function or code.language.lineage not in ("python", "js", "rust"):
        return None
    if calls.is_async(code, function) or _CANNOT_WAIT.match(code.text, function.start_byte):
        return None
    name = function.child_by_field_name("name")
    keyword = name and _KEYWORD.search(code.text, function.start_byte, name.start_byte)
    start = keyword.start() if keyword else name.start_byte if name else function.start_byte
    return Edit(start, "", "async ")
