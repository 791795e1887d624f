"""Holds the first name after a dot against the members that the receiver is known to have."""

import re
from dataclasses import dataclass
from typing import Self

from lsp_llm.semantics.cursor import CursorFacts
from lsp_llm.semantics.names import Truth
from lsp_llm.suggest.cleanup.surroundings import Surroundings
from lsp_llm.syntax.members import may_create_member

_NAME = re.compile(r"[#$]?[\w$]*")
_ASSIGNMENT = re.compile(r" *(?::[^=\n]*)?=(?!=)")
_MAY_BECOME_ONE = re.compile(r" *(?::[^=\n]*)?")


@dataclass(frozen=True)
class Members:
    """What may follow the dot before the cursor. Without names, anything may."""

    names: frozenset[str] = frozenset()
    typed: str = ""
    may_be_new: bool = False
    """An assignment here would create a member."""

    @classmethod
    def at(cls, place: Surroundings, facts: CursorFacts) -> Self:
        if not (names := facts.known_members):
            return cls()
        typed = place.snapshot.text[facts.member_start : place.offset]
        return cls(names, typed, may_create_member(place.language, place.head))

    @property
    def endings(self) -> tuple[str, ...]:
        """What is left to write of each name that starts with what was typed."""
        fitting = (name for name in self.names if name.startswith(self.typed))
        return tuple(sorted(name.removeprefix(self.typed) for name in fitting))

    def allow(self, written: str, *, is_final: bool) -> Truth:
        """For a model's text at the cursor. It is unknown while more text could decide it."""
        added = found[0] if (found := _NAME.match(written)) else ""
        name, rest = self.typed + added, written[len(added) :]
        if not self.names or not added or name in self.names:
            return "yes"
        if self.may_be_new and _ASSIGNMENT.match(rest):
            return "yes"
        if self.may_be_new:
            is_open = _MAY_BECOME_ONE.fullmatch(rest) is not None
        else:
            is_open = not rest and any(each.startswith(name) for each in self.names)
        return "unknown" if is_open and not is_final else "no"
