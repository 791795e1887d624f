"""Merges an answer into the code that it is about, definition by definition and line by line.

What the answer leaves out stays if it is a whole definition, lies before or after the answer, or
has a placeholder in its place. Other lines that it leaves out are removed.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile

from lsp_llm.edit.alignment import align, is_ambiguous
from lsp_llm.edit.elements import Element
from lsp_llm.edit.gaps import Counterparts, Gap, Resolution, is_stub, may_be_a_placeholder
from lsp_llm.edit.margins import margin_of, shifted
from lsp_llm.syntax.languages import Language
from lsp_llm.text.words import words_of

UNSURE = "it is unclear which lines the answer stands for"
OUTSIDE = "the answer also changes code outside the selection"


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
        self, old: list[Element], new: list[Element], *, is_part: bool = False, ends: bool = True
    ) -> list[Element]:
        """The elements of one file, class or function.

        `is_part`: the answer has only some of them. `ends`: it ends here, so it may have stopped.
        """
        selected = _names([each for each in old if each.is_selected])
        is_part |= not self.literally and bool(selected - _names(new))
        # An answer with just some of the definitions does not mean to reorder them.
        reorders = not is_part and not (_names(new) - selected) & _names(old)
        is_part |= not all(each.is_selected or each.role == "comment" for each in old)
        new = self._indented(old, new if reorders else _in_order_of(old, new))
        candidates = {new[at] for at in self._possible_placeholders(old, new)}
        looks_whole = any(each.is_heading for each in new)
        elements: list[Element] = []
        for gap in self._gaps(old, new, is_part=is_part, reorders=reorders):
            if not is_part:  # The comments above a function are seldom selected with it.
                elements += (above := list(takewhile(lambda each: not each.is_selected, gap.old)))
                gap = replace(gap, old=gap.old[len(above) :])
            edge = gap.right if not gap.left else gap.left if ends and not gap.right else None
            if self.literally and not is_part:
                resolution = Resolution(gap.new)
            elif found := gap.around_placeholder(candidates):
                resolution = found
            elif gap.old and is_part:
                resolution = gap.side_by_side()
            else:
                resolution = (
                    gap.at_an_end(edge, looks_whole=looks_whole)
                    if gap.old and edge
                    else Resolution(gap.new)
                )
            elements += resolution.elements
            self.doubts += [UNSURE] * resolution.is_unsure
            if gap.right:
                element = self._version(*gap.right, is_last=gap.right.new is new[-1])
                elements.append(
                    replace(element, blanks=_blanks_above(gap.right, gap, resolution.elements))
                )
        return (
            [replace(elements[0], blanks=old[0].blanks), *elements[1:]]
            if old and elements
            else elements
        )

    def _gaps(
        self, old: list[Element], new: list[Element], *, is_part: bool, reorders: bool
    ) -> Iterator[Gap]:
        may_skip = range(len(new)) if is_part else self._possible_placeholders(old, new)
        pairs = align(old, new, may_skip, by_depth=True)
        if not _names(new) and is_ambiguous(old, new, may_skip, pairs):
            self.doubts.append(UNSURE)
        paired = {index for _, index in pairs}
        moved = _names([each for at, each in enumerate(new) if reorders and at not in paired])
        for (a, b), (y, z) in pairwise([(-1, -1), *pairs, (len(old), len(new))]):
            left = Counterparts(old[a], new[b]) if a >= 0 else None
            right = Counterparts(old[y], new[z]) if y < len(old) else None
            skipped = [each for each in old[a + 1 : y] if each.name not in moved]
            yield Gap(self.language, skipped, new[b + 1 : z], left, right)

    def _possible_placeholders(self, old: list[Element], new: list[Element]) -> set[int]:
        known = {each.key for each in old}
        unknown = ((at, each) for at, each in enumerate(new) if each.key not in known)
        return {at for at, each in unknown if may_be_a_placeholder(self.language, each)}

    def _indented(self, old: list[Element], new: list[Element]) -> list[Element]:
        """As its first line that is an old one demands, or else at the old margin."""
        if self.verbatim and margin_of(new):
            return new
        selected = [each for each in old if each.is_selected] or old
        start, to = margin_of(new), margin_of(selected)
        pairs = align(old, new, self._possible_placeholders(old, new))
        for was, now in [(old[at], new[n]) for at, n in pairs if new[n].role == "code"][:1]:
            # New lines above the first old one may put it into a block.
            is_wrapped = was is selected[0] and not was.name
            if (was is selected[0] and now is new[0]) or not (is_wrapped or self.literally):
                start, to = now.indent, was.indent
        known = _names(old)  # Each of those is indented like its own old version.
        moved = shifted(new, start, to, old)
        return [a if a.name in known else b for a, b in zip(new, moved, strict=True)]

    def _version(self, old: Element, new: Element, *, is_last: bool) -> Element:
        """What becomes of an element that both sides have."""
        if not old.is_selected:
            known = {leaf.key for leaf in old.leaves()}
            news = [each for each in new.leaves() if each.key not in known and not is_stub(each)]
            if old.is_heading or all(may_be_a_placeholder(self.language, each) for each in news):
                return old
            self.doubts.append(OUTSIDE)
            if not self.literally:
                return old
        if old.name:
            if len(new.children) == 1 and is_stub(new) and not is_stub(old):
                return old
            is_part = old.is_class and not any(each.is_heading for each in new.children)
            was, now = [*old.children], _with_heading_of(old, new)
            return old.holding(self.merged(was, now, is_part=is_part, ends=is_last))
        if old.text.strip() == new.text.strip() and not self.verbatim:
            return replace(new, text=new.indent + old.text.lstrip(" \t"))
        return new


def _blanks_above(pair: Counterparts, gap: Gap, resolution: list[Element]) -> tuple[str, ...]:
    """The answer's, unless it says nothing of them, or only of the room between definitions."""
    old, new = pair
    follows_old = resolution[-1] in gap.old if resolution else not gap.left
    is_untouched = not resolution and not gap.old and (old.name or not old.is_selected)
    keeps = follows_old or is_untouched or len(old.blanks) == len(new.blanks)
    return old.blanks if keeps else new.blanks


def _with_heading_of(old: Element, new: Element) -> list[Element]:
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


def _names(elements: Sequence[Element]) -> Counter[str]:
    return Counter(each.name for each in elements if each.name)


def _in_order_of(old: list[Element], new: list[Element]) -> list[Element]:
    counts = _names(old)
    places = {each.name: at for at, each in enumerate(old) if counts[each.name] == 1}
    known = iter(sorted((e for e in new if e.name in places), key=lambda e: places[e.name]))
    return [next(known) if each.name in places else each for each in new]
