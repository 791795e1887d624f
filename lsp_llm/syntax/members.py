"""Members and calls near the cursor, read from the text alone, since a key waits for it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lsp_llm.syntax.languages import Language
from lsp_llm.text.lines import indentation
from lsp_llm.text.snapshot import Span

_USE = re.compile(r"(?<![\w.>])(\w+)(?:\.|->)(?!__)([^\W\d]\w*)(?![\w]|\s*=(?!=))")
_SELVES = ("self", "this")
_TYPE = r"([A-Z]\w*)"
_TYPE_HEADER = re.compile(
    rf"^([ \t]*)(?:\w+ )*(?:class|struct|impl(?:<.*?>)?(?: \S+ for)?) {_TYPE}", re.MULTILINE
)
_ACCESS = re.compile(r"(?:([\w$]+)|[)\]>\"'`])\s*(?:[?!]?\.|->|::)([#$]?[\w$]*)\Z")
_OWN_MEMBER = re.compile(r"\s*(?:self|cls|this|module|exports)\.[#$]?[\w$]*")
_CALLEE = re.compile(r"[\w$]+\Z")
_REACH = 300


class Access(NamedTuple):
    """A dot, with the name that is being typed after it."""

    receiver: Span
    """The name before the dot. Empty after a call, an index or a string."""
    member_start: int


class MemberUse(NamedTuple):
    """One use of a member, and the name of the type that it should belong to."""

    start: int
    """Where the member's name starts in the new text; negative if it is partly typed."""
    end: int
    kind: str
    member: str


def access_before(text: str, offset: int) -> Access | None:
    reach = max(offset - _REACH, 0)
    if not (found := _ACCESS.search(text[reach:offset])) or (found[1] or "x")[0].isdigit():
        return None
    start, end = found.span(1) if found[1] else (0, 0)
    return Access(Span(reach + start, reach + end), reach + found.start(2))


def may_create_member(language: Language, line: str) -> bool:
    """Whether a line that is typed up to a member may go on to assign one that does not exist."""
    return language.lineage in ("python", "js") and _OWN_MEMBER.fullmatch(line) is not None


def call_before(text: str, offset: int) -> Span | None:
    """The name before the innermost parenthesis that is open at a place."""
    depth = 0
    for at in range(offset - 1, max(offset - _REACH, 0) - 1, -1):
        depth += (text[at] in ")]}") - (text[at] in "([{")
        if depth < 0:
            found = _CALLEE.search(text, max(at - _REACH // 4, 0), at) if text[at] == "(" else None
            return Span(*found.span()) if found else None
    return None


def word_around(text: str, offset: int) -> Span | None:
    """The name that a cursor is in, or at either end of."""
    words = re.compile(r"\w+").finditer(text, max(offset - _REACH, 0), offset + _REACH)
    return next(
        (Span(*each.span()) for each in words if each.start() <= offset <= each.end()), None
    )


def member_uses(before: str, new: str) -> Iterator[MemberUse]:
    """The members that `new` reads or calls. An assignment may create one, so it is left out."""
    text = before + new
    for use in _USE.finditer(text, text.rfind("\n", 0, len(before)) + 1):
        if use.end() > len(before) and (kind := _type_of(use[1], text[: use.start()])):
            yield MemberUse(use.start(2) - len(before), use.end() - len(before), kind, use[2])


def _type_of(name: str, earlier: str) -> str:
    """By the name's last declaration or assignment. Empty if that does not name one plain type."""
    if name in _SELVES:
        depth = len(indentation(earlier.rpartition("\n")[2] + "x"))
        around = [kind for margin, kind in _TYPE_HEADER.findall(earlier) if len(margin) < depth]
        return str(around[-1]) if around else ""
    declared = re.compile(
        rf"(?<![\w.]){name}(?:(?:: ?&?(?:mut )?| \*?){_TYPE}(?=[,)]| ?[=;]|$)"
        rf"| :?= (?:new |&)?{_TYPE}(?=\(| ?\{{)[^.\n]*$| :?= | in | of |,.*\bin )"
        rf"|\b{_TYPE}[ *&]+{name}(?=[,;)]| =)",
        re.MULTILINE,
    )
    found = declared.findall(earlier)
    return "".join(found[-1]) if found else ""
