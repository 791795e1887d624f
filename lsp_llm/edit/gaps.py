"""Decides on the old lines that an answer leaves out: a slip, a placeholder, or a removal.

It goes by where they are and by punctuation, so a placeholder may be in any human language.
"""

import re
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import NamedTuple

from lsp_llm.edit.alignment import SURELY_ALIKE, likeness
from lsp_llm.edit.elements import Element
from lsp_llm.edit.margins import margin_of
from lsp_llm.syntax.fragments import jumps
from lsp_llm.syntax.languages import Language
from lsp_llm.text.words import words_of

_MARKER = r"(?:#+|//+|--|;+|%+|\{?/\*+|<!--|\(\*)"
_CLOSER = r"\s*(?:\*/\}?|-->|\*\))?"
_DOTS = r"(?:\.\.\.+|…+)"
_COMMENT = re.compile(rf"{_MARKER}\s")
_ELLIPSIS = re.compile(rf"{_MARKER}\s*[(\[（]?\s*{_DOTS}.*|[(\[]?{_DOTS}(?:[)\],;]*|\s+\(?\w.*)")
_ASIDE = re.compile(rf"{_MARKER}\s*(?:[(\[（].*[)\]）]|.*{_DOTS}){_CLOSER}")
_STUB = re.compile(rf"[:{{=]\s*(?:{_MARKER}\s*)?{_DOTS}{_CLOSER}\s*[}};]*$")


class Counterparts(NamedTuple):
    """An old element, and the answer's version of it."""

    old: Element
    new: Element


class Resolution(NamedTuple):
    """What stands in a gap in the end."""

    elements: list[Element]
    is_unsure: bool = False


@dataclass(frozen=True)
class Gap:
    """The elements of both sides that lie between two counterparts, or beyond the first or last."""

    language: Language
    old: list[Element]
    new: list[Element]
    left: Counterparts | None
    right: Counterparts | None

    def around_placeholder(self, candidates: set[Element]) -> Resolution | None:
        """With the old elements in place of the placeholder, if one of the new elements is one."""
        if (at := self._placeholder(candidates)) is None:
            return None
        before = self.new[:at]
        after = [each for each in self.new[at + 1 :] if not is_ellipsis(each.key)]
        sides = (before, self.old[:1]), (after, self.old[-1:])
        is_unsure = any(_may_replace(a, b) for new, old in sides for a in new for b in old)
        return Resolution([*before, *self.old, *after], is_unsure)

    def side_by_side(self) -> Resolution:
        """Keeps the old elements, and puts the new ones beside their neighbours in the answer."""
        old, new, left, right = self.old, self.new, self.left, self.right
        if not new:
            return Resolution(old)
        if left and (left.old.name or not new[0].name):
            at = 0
        elif right and (right.old.name or not new[0].name):
            at = len(old)
        else:
            members = [index + 1 for index, each in enumerate(old) if each.name]
            selected = [index for index in members if old[index - 1].is_selected]
            at = (selected or members or [0 if left else len(old)])[-1]
        if at and not new[0].blanks:
            usual = ("",) * (1 if new[0].indent else self.language.blank_lines)
            blanks = right.old.blanks if right and at == len(old) else usual
            new = [replace(new[0], blanks=blanks), *new[1:]]
        # A new line beside an old one may be meant to replace it.
        neighbour = old[min(at, len(old) - 1)]
        has_lines = any(not each.name and each.role == "code" for each in new)
        is_exposed = not neighbour.name and (neighbour.is_selected or bool(left and right))
        return Resolution([*old[:at], *new, *old[at:]], has_lines and is_exposed)

    def at_an_end(self, edge: Counterparts, *, looks_whole: bool) -> Resolution:
        """The answer may start late or stop early, or may have rewritten its block to that end."""
        (was, now), step = edge, 1 if self.left else -1
        old, new = self.old[::step], self.new[::step]  # From the edge outwards.
        depth = len(margin_of(new or [now]))
        block = list(takewhile(lambda e: len(e.indent) >= depth or e.role != "code", old))
        outermost, is_named = (new or [now])[-1], was.name or was.is_heading
        gained = words_of(now.key, *(each.key for each in new)) - words_of(was.key)

        def is_absorbed(lines: list[Element]) -> bool:
            own = words_of(*(each.key for each in lines)) - words_of(was.key)
            return bool(own) and (own <= gained or 2 * len(own & gained) >= max(len(own), 4))

        is_level = block and outermost.indent == block[0].indent
        is_unreachable = self.left and is_level and gained and jumps(outermost.key)
        is_rewritten = (new and is_level and len(block) == 1) or is_absorbed(block)
        loses_exit = jumps(old[-1].key) and not any(jumps(each.key) for each in (now, *new))
        if is_unreachable or (is_rewritten and (new or not is_named) and not loses_exit):
            return Resolution([*new, *old[len(block) :]][::step])
        is_guess = likeness(was.key, now.key) < SURELY_ALIKE and not was.is_faulty
        is_guess |= is_absorbed(block[:1]) or was.indent != now.indent
        # To leave out just the last line of a function is more likely meant than a slip.
        is_last_line = self.left and looks_whole and len(old) == 1 and not old[0].is_slight
        is_unsure = (
            (new and block) or (is_guess and not is_named) or (is_last_line and not loses_exit)
        )
        return Resolution([*new, *old][::step], bool(is_unsure))

    def _placeholder(self, candidates: set[Element]) -> int | None:
        """Which new element is one. Without an ellipsis, its place must give it away."""
        old, new, right = self.old, self.new, self.right
        found = [at for at, each in enumerate(new) if each in candidates]
        hides_code = any(each.role != "comment" for each in old)
        for at in found:
            line = new[at].key
            is_a_body = line == "..." and not old and self.language.docstrings
            if (is_ellipsis(line) and not is_a_body) or (hides_code and _ASIDE.fullmatch(line)):
                return at
        # A comment that means what it says comes before its code, and not in place of any.
        if not (hides_code and found[-1:] == [len(new) - 1] and len(new) - 2 not in found):
            return None
        was, now = (words_of(each.key) for each in right) if right else (set[str](), set[str]())
        is_reworded = old[-1].role == "comment" and len(new) > 1
        is_about_next = any(len(word) > len("code") for word in words_of(new[-1].key) & now)
        # The next line may have taken over their work, and need their variables no longer.
        is_replaced = (was - now) & words_of(*(each.key for each in old))
        return None if is_reworded or is_about_next or is_replaced else found[-1]


def is_ellipsis(line: str) -> bool:
    """Whether a line says that code has been left out."""
    return _ELLIPSIS.fullmatch(line.strip()) is not None


def may_be_a_placeholder(language: Language, element: Element) -> bool:
    """Models also write them in the comments of another language."""
    is_comment = element.role == "comment" or (not language.prose and _COMMENT.match(element.key))
    return is_ellipsis(element.key) or bool(
        is_comment and not element.name and element.role != "string"
    )


def is_stub(element: Element) -> bool:
    """Whether it is a definition with an ellipsis for its body."""
    return _STUB.search(element.key[-200:]) is not None


def _may_replace(new: Element, old: Element) -> bool:
    is_alike = new.key.split()[0] == old.key.split()[0] or likeness(new.key, old.key) > 0.5
    return not new.name and new.indent == old.indent and is_alike
