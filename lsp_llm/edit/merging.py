"""Merges an answer into the code that it is about, definition by definition and line by line.

What the answer leaves out stays if it is a whole definition, lies before or after the answer, or
has a placeholder in its place. Other lines that it leaves out are removed.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile
from typing import NamedTuple

from lsp_llm.edit.alignment import SURELY_ALIKE, align, is_ambiguous, likeness
from lsp_llm.edit.items import Item
from lsp_llm.edit.margins import margin_of, shifted
from lsp_llm.syntax.fragments import jumps
from lsp_llm.syntax.languages import Language
from lsp_llm.text.words import words_of

UNSURE = "it is unclear which lines the answer stands for"
OUTSIDE = "the answer also changes code outside the selection"

_MARKER = r"(?:#+|//+|--|;+|%+|\{?/\*+|<!--|\(\*)"
_CLOSER = r"\s*(?:\*/\}?|-->|\*\))?"
_DOTS = r"(?:\.\.\.+|…+)"
_COMMENT = re.compile(rf"{_MARKER}\s")
_ELLIPSIS = re.compile(rf"{_MARKER}\s*[(\[（]?\s*{_DOTS}.*|[(\[]?{_DOTS}(?:[)\],;]*|\s+\(?\w.*)")
_ASIDE = re.compile(rf"{_MARKER}\s*(?:[(\[（].*[)\]）]|.*{_DOTS}){_CLOSER}")
_STUB = re.compile(rf"[:{{=]\s*(?:{_MARKER}\s*)?{_DOTS}{_CLOSER}\s*[}};]*$")


class _Match(NamedTuple):
    old: Item
    new: Item


class _Gap(NamedTuple):
    """The items of both sides that lie between two matches, or beyond the first or last."""

    old: list[Item]
    new: list[Item]
    left: _Match | None
    right: _Match | None
    is_open: bool
    """Whether the answer may have started after it, or stopped before it."""
    is_whole: bool
    """Whether the answer looks like all of a definition."""


@dataclass
class Merge:
    """One way to read an answer, and the doubts that came up."""

    language: Language
    is_anywhere: bool = False
    """Nothing is selected, so the answer may be about any part of the file."""
    literally: bool = False
    """Removes all that is selected and not in the answer, and changes what is not selected."""
    verbatim: bool = False
    """Takes the answer's blanks and special characters as they are."""
    doubts: list[str] = field(default_factory=list)

    def merged(
        self, old: list[Item], new: list[Item], *, is_part: bool = False, ends: bool = True
    ) -> list[Item]:
        """The items of one file, class or function.

        `is_part`: the answer has only some of them. `ends`: it ends here, so it may have stopped.
        """
        chosen = _names([each for each in old if each.is_selected])
        is_part |= not self.literally and bool(chosen - _names(new))
        # One that has just some of the definitions does not mean to reorder them.
        reorders = not is_part and not (_names(new) - chosen) & _names(old)
        new = new if reorders else _in_order_of(old, new)
        is_part |= not all(each.is_selected or each.role == "comment" for each in old)
        known = {each.key for each in old}
        hiding = {
            at for at, each in enumerate(new) if each.key not in known and self._may_hide(each)
        }
        new = self._indented(old, new, hiding)
        gaps = range(len(new)) if is_part else hiding
        pairs = align(old, new, gaps, by_depth=True)
        if not _names(new) and is_ambiguous(old, new, gaps, pairs):
            self.doubts.append(UNSURE)
        placeholders, paired = {new[at] for at in hiding}, {index for _, index in pairs}
        moved = _names([each for index, each in enumerate(new) if index not in paired])
        has_heading = any(each.is_heading for each in new)
        items: list[Item] = []
        for (a, b), (y, z) in pairwise([(-1, -1), *pairs, (len(old), len(new))]):
            left = _Match(old[a], new[b]) if a >= 0 else None
            right = _Match(old[y], new[z]) if y < len(old) else None
            skipped = [each for each in old[a + 1 : y] if not reorders or each.name not in moved]
            is_open = not left or (ends and not right)
            gap = _Gap(skipped, new[b + 1 : z], left, right, is_open, has_heading)
            items += (filled := self._filled(gap, placeholders, is_part=is_part))
            if right:
                items.append(
                    replace(
                        self._matched(*right, is_last=z == len(new) - 1),
                        blanks=_blanks_above(right, gap, filled),
                    )
                )
        return [replace(items[0], blanks=old[0].blanks), *items[1:]] if old and items else items

    def _may_hide(self, item: Item) -> bool:
        """Whether a new line could be a placeholder."""
        if item.name or item.role == "string":
            return is_ellipsis(item.key)
        looks_like_one = not self.language.prose and _COMMENT.match(item.key)
        return item.role == "comment" or bool(looks_like_one) or is_ellipsis(item.key)

    def _indented(self, old: list[Item], new: list[Item], hiding: set[int]) -> list[Item]:
        """As its first line that is an old one demands, or else at the old margin."""
        if self.verbatim and margin_of(new):
            return new
        selected = [each for each in old if each.is_selected] or old
        pairs = (_Match(old[at], new[index]) for at, index in align(old, new, hiding))
        first = next((pair for pair in pairs if pair.new.role == "code"), None)
        starts_both = first and first.new is new[0] and first.old is selected[0]
        is_wrapped = first and first.old is selected[0] and not first.old.name
        start, to = margin_of(new), margin_of(selected)
        if first and (starts_both or not (is_wrapped or self.literally)):
            start, to = first.new.indent, first.old.indent
        names = _names(old)  # Each of those finds its own.
        moved = shifted(new, start, to, old)
        return [a if a.name in names else b for a, b in zip(new, moved, strict=True)]

    def _matched(self, old: Item, new: Item, *, is_last: bool) -> Item:
        if not old.is_selected:
            known = {leaf.key for leaf in old.leaves()}
            news = [each for each in new.leaves() if each.key not in known and not _is_stub(each)]
            if old.is_heading or all(map(self._may_hide, news)):
                return old
            self.doubts.append(OUTSIDE)
            if not self.literally:
                return old
        if old.name:
            if len(new.children) == 1 and _is_stub(new) and not _is_stub(old):
                return old
            is_part = old.is_class and not any(each.is_heading for each in new.children)
            was, now = [*old.children], _with_heading_of(old, new)
            return old.holding(self.merged(was, now, is_part=is_part, ends=is_last))
        if old.text.strip() == new.text.strip() and not self.verbatim:
            return replace(new, text=new.indent + old.text.lstrip(" \t"))
        return new

    def _filled(self, gap: _Gap, placeholders: set[Item], *, is_part: bool) -> list[Item]:
        """What stands between two matches."""
        old, new, left, right, *_ = gap
        if above := [] if is_part else list(takewhile(lambda each: not each.is_selected, old)):
            rest = gap._replace(old=old[len(above) :])
            return above + self._filled(rest, placeholders, is_part=False)
        if self.literally and not is_part:
            return new
        if (at := self._placeholder(gap, placeholders)) is not None:
            before, after = new[:at], [each for each in new[at + 1 :] if not is_ellipsis(each.key)]
            for added, kept in ((before, old[:1]), (after, old[-1:])):
                if kept and any(_may_replace(each, kept[0]) for each in added):
                    self.doubts.append(UNSURE)
            return [*before, *old, *after]
        if old and is_part:
            return self._beside(gap)
        if old and gap.is_open and (edge := left or right):
            return self._at_an_end(gap, edge)
        return new

    def _placeholder(self, gap: _Gap, placeholders: set[Item]) -> int | None:
        """Which new line is one. Without an ellipsis, its place must give it away."""
        found = [at for at, each in enumerate(gap.new) if each in placeholders]
        hides_code = any(each.role != "comment" for each in gap.old)
        for at in found:
            line = gap.new[at].key
            is_a_body = line == "..." and not gap.old and self.language.docstrings
            if (is_ellipsis(line) and not is_a_body) or (hides_code and _ASIDE.fullmatch(line)):
                return at
        # A comment that means what it says comes before its code, and not in place of any.
        is_alone_at_the_end = found[-1:] == [len(gap.new) - 1] and len(gap.new) - 2 not in found
        if not (hides_code and is_alone_at_the_end):
            return None
        is_reworded = gap.old[-1].role == "comment" and len(gap.new) > 1
        # The next line may have taken over their work, and need their variables no longer.
        freed = words_of(gap.right.old.key) - words_of(gap.right.new.key) if gap.right else set()
        is_replaced = not freed.isdisjoint(words_of(*(each.key for each in gap.old)))
        said = {word for word in words_of(gap.new[-1].key) if len(word) > len("code")}
        is_about_next = gap.right and said & words_of(gap.right.new.key)
        return None if is_reworded or is_replaced or is_about_next else found[-1]

    def _beside(self, gap: _Gap) -> list[Item]:
        """Keeps the old items, and puts the new ones next to what the answer has them next to."""
        old, new, left, right, *_ = gap
        if not new:
            return old
        if left and (left.old.name or not new[0].name):
            at = 0
        elif right and (right.old.name or not new[0].name):
            at = len(old)
        else:
            members = [index + 1 for index, each in enumerate(old) if each.name]
            selected = [index for index in members if old[index - 1].is_selected]
            at = (selected or members or [0 if left else len(old)])[-1]
        neighbour = old[min(at, len(old) - 1)]
        has_lines = any(not each.name and each.role == "code" for each in new)
        if has_lines and not neighbour.name and (neighbour.is_selected or (left and right)):
            self.doubts.append(UNSURE)
        if at and not new[0].blanks:
            usual = ("",) * (1 if new[0].indent else self.language.blank_lines)
            blanks = right.old.blanks if right and at == len(old) else usual
            new = [replace(new[0], blanks=blanks), *new[1:]]
        return [*old[:at], *new, *old[at:]]

    def _at_an_end(self, gap: _Gap, edge: _Match) -> list[Item]:
        """The answer may start late or stop early, or may have rewritten its block to that end."""
        (was, now), step = edge, 1 if gap.left else -1
        old, new = gap.old[::step], gap.new[::step]  # From the match outwards.
        depth = len(margin_of(new or [now]))
        near = list(takewhile(lambda e: len(e.indent) >= depth or e.role != "code", old))
        outermost, is_sure = (new or [now])[-1], was.name or was.is_heading
        taken = words_of(now.key, *(each.key for each in new)) - words_of(was.key)

        def is_absorbed(lines: list[Item]) -> bool:
            own = words_of(*(each.key for each in lines)) - words_of(was.key)
            return bool(own) and (own <= taken or 2 * len(own & taken) >= max(len(own), 4))

        is_level = near and outermost.indent == near[0].indent
        is_cut_off = gap.left and is_level and taken and jumps(outermost.key)
        is_rewritten = (new and is_level and len(near) == 1) or is_absorbed(near)
        loses_exit = jumps(old[-1].key) and not any(jumps(each.key) for each in (now, *new))
        if is_cut_off or (is_rewritten and (new or not is_sure) and not loses_exit):
            return [*new, *old[len(near) :]][::step]
        is_guess = likeness(was.key, now.key) < SURELY_ALIKE and not was.is_faulty
        is_guess |= is_absorbed(near[:1]) or was.indent != now.indent
        # To leave out just the last line of a function is more likely meant than a slip.
        is_last_line = gap.left and gap.is_whole and len(old) == 1 and len(old[0].key) > len("done")
        if (new and near) or (is_guess and not is_sure) or (is_last_line and not loses_exit):
            self.doubts.append(UNSURE)
        return [*new, *old][::step]


def is_ellipsis(line: str) -> bool:
    """Whether a line says, in any human language, that code has been left out."""
    return _ELLIPSIS.fullmatch(line.strip()) is not None


def _blanks_above(match: _Match, gap: _Gap, filled: list[Item]) -> tuple[str, ...]:
    """The answer's, unless it says nothing of them, or only of the room between definitions."""
    old, new = match
    follows_old = filled[-1] in gap.old if filled else not gap.left
    is_untouched = not filled and not gap.old and (old.name or not old.is_selected)
    keeps = follows_old or is_untouched or len(old.blanks) == len(new.blanks)
    return old.blanks if keeps else new.blanks


def _with_heading_of(old: Item, new: Item) -> list[Item]:
    """The new contents. A class that only frames some of its members may lack its bases."""
    heading = next((each for each in old.children if each.is_heading), None)
    if not heading or not _names(old.children) - _names(new.children):
        return [*new.children]
    return [
        replace(each, text=each.indent + heading.text.lstrip())
        if each.is_heading and words_of(each.key) <= words_of(heading.key)
        else each
        for each in new.children
    ]


def _names(items: Sequence[Item]) -> Counter[str]:
    return Counter(each.name for each in items if each.name)


def _in_order_of(old: list[Item], new: list[Item]) -> list[Item]:
    counts = _names(old)
    places = {each.name: at for at, each in enumerate(old) if counts[each.name] == 1}
    known = iter(sorted((e for e in new if e.name in places), key=lambda e: places[e.name]))
    return [next(known) if each.name in places else each for each in new]


def _is_stub(item: Item) -> bool:
    return _STUB.search(item.key[-200:]) is not None


def _may_replace(new: Item, old: Item) -> bool:
    is_alike = new.key.split()[0] == old.key.split()[0] or likeness(new.key, old.key) > 0.5
    return not new.name and new.indent == old.indent and is_alike
