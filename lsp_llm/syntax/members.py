"""Uses of a type's members, such as `order.total`, where the code at hand says the type."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lsp_llm.text.lines import indentation

_USE = re.compile(r"(?<![\w.>])(\w+)(?:\.|->)(?!__)([^\W\d]\w*)(?![\w]|\s*=(?!=))")
_SELVES = ("self", "this")
_TYPE = r"([A-Z]\w*)"
_TYPE_HEADER = re.compile(
    rf"^([ \t]*)(?:\w+ )*(?:class|struct|impl(?:<.*?>)?(?: \S+ for)?) {_TYPE}", re.MULTILINE
)


class MemberUse(NamedTuple):
    """One use of a member, and the name of the type that it should belong to."""

    start: int
    """Where the member's name starts in the new text; negative if it is partly typed."""
    end: int
    kind: str
    member: str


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
