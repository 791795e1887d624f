"""Finds what an answer makes of a document, whatever shape the model gave it.

It may be all of the new code, a few lines, a method inside its class, the whole file or a patch.
"""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from rapidfuzz.fuzz import ratio

from lsp_llm.edit import comments
from lsp_llm.edit.alignment import SURELY_ALIKE, align, likeness
from lsp_llm.edit.answers import as_whole_lines, pieces_of_code
from lsp_llm.edit.blocks import REACH, surroundings
from lsp_llm.edit.elements import Element, numbered_lines, text_of, tree_of
from lsp_llm.edit.margins import margin_of, with_first_line_indented, with_indents_of
from lsp_llm.edit.merging import UNSURE, Merge
from lsp_llm.edit.nesting import nested
from lsp_llm.edit.patches import apply_patch, patch_in
from lsp_llm.edit.restoring import restored
from lsp_llm.edit.target import Target
from lsp_llm.syntax.embedded import language_at
from lsp_llm.syntax.fragments import LineStructure, layout_in, layout_of
from lsp_llm.syntax.import_lines import import_spans, without_imports
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.outline import adds_errors, outline
from lsp_llm.text.edit import Edit
from lsp_llm.text.lines import whole_lines
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import shared_length, squeezed
from lsp_llm.text.words import words_of

_MOST_PIECES = 8
_LONGEST_RUN = 100


class Placement(NamedTuple):
    """A document's text with an answer in it."""

    text: str
    imports: Sequence[str] = ()
    """Those of the answer, which are yet to be added."""
    doubt: str = ""


def place_answer(target: Target, answer: str) -> Placement | None:
    """None if the answer has no code, or if nothing is selected and it is no version of any code.

    The target's line ends are `\\n`.
    """
    text = target.snapshot.text
    span = target.span if target.code.strip() else Span(0, len(text))
    window = surroundings(text, span, max(REACH, len(answer)))
    found = _best_reading(target.within(window), answer)
    return found and found._replace(text=text[: window.start] + found.text + text[window.end :])


def _best_reading(target: Target, answer: str) -> Placement | None:
    """What an answer garbles or leaves out is taken for a slip, unless it then changes nothing."""
    pieces = pieces_of_code(answer, target)
    pieces.sort(key=lambda code: -ratio(squeezed(code), squeezed(target.code)))
    file, unchanged = _Placer(target), None
    careful = Merge(file.language, is_anywhere=not target.code.strip())
    literal = replace(careful, literally=True)
    for way in (careful, replace(careful, verbatim=True), literal):
        for code in pieces[:_MOST_PIECES]:
            if not (found := file.placement(code, way)) or not file.is_changed_by(found):
                unchanged = unchanged or found
                continue
            # Keeping a line by mistake, such as a closer, breaks the syntax.
            if way is careful and adds_errors(target.snapshot, found.text):
                other = file.placement(code, literal)
                return other if other and not adds_errors(target.snapshot, other.text) else found
            return found
    return unchanged


class _Placer:
    """A document, and the lines of it that an answer is about: all, if none is selected."""

    def __init__(self, target: Target) -> None:
        self._target, self._text = target, target.snapshot.text
        own = language_of(target.snapshot)
        self.language = own if own.prose else language_at(target.snapshot, target.span.start)
        self._is_embedded = self.language != own
        chosen = target.span if target.code.strip() else Span(0, len(self._text))
        self._scope = whole_lines(self._text, chosen)
        self._old = self._scope.of(self._text)

    def placement(self, code: str, way: Merge) -> Placement | None:
        merge, patch = replace(way, doubts=[]), patch_in(code, self._old)
        found = apply_patch(self._target, self._scope, patch, merge) if patch else None
        # The new text of a patch that fits nowhere may still be like the code.
        code = "\n".join(step.new for step in patch) if patch else code
        if not (found := found or self._with_code(code, merge)):
            return None
        text, imports = found
        if not merge.verbatim:
            text = restored(self._text, text, self._target.instruction)
        return Placement(text, imports, next(iter(merge.doubts), ""))

    def is_changed_by(self, placement: Placement) -> bool:
        """It is no change to drop the comment that gave the instruction."""
        was, now = self._text, placement.text
        said = comments.instruction_span(self._target.snapshot, self._target.span)
        is_obeyed = (
            comments.instruction(self._target.snapshot, self._target.span)
            == self._target.instruction
        )
        if said and is_obeyed and said.of(was) not in now:
            was = was[: said.start] + was[said.end :]
            was, now = (re.sub(r"(?<!\s)\s*\n", "\n", each).strip("\n") for each in (was, now))
        return was != now or any(each not in was for each in placement.imports)

    @cached_property
    def _layout(self) -> LineStructure:
        return layout_in(outline(self._target.snapshot), self._text)

    @cached_property
    def _lines(self) -> dict[int, Element]:
        faulty = {number for each in self._target.faults for number in self._numbers(each)}
        return numbered_lines(self._text, self._layout, self._numbers(self._scope), faulty)

    def _numbers(self, span: Span) -> range:
        first = self._text.count("\n", 0, span.start)
        return range(first, first + self._text.count("\n", *span) + 1)

    def _with_code(self, code: str, merge: Merge) -> tuple[str, list[str]] | None:
        if not code.strip():
            return None
        code, imports = as_whole_lines(code, self._target), list[str]()
        code = with_first_line_indented(self.language, self._old, self._within_the_file(code))
        if not merge.verbatim:
            code = with_indents_of(self._old, code)
        elif squeezed(code) == squeezed(self._old):
            # All that it does may be to indent otherwise, and then the margin changes too.
            edit = Edit(self._scope.start, self._old, with_indents_of(code, self._old))
            if edit.new != edit.old:
                return edit.applied_to(self._text), imports
        if self._takes_imports_apart(code, merge):
            code, imports = without_imports(self.language, code)
        text = self._merged(code, merge) if code.strip() else self._text
        return None if text is None else (text, imports)

    def _within_the_file(self, code: str) -> str:
        """Of the whole file, with all else as it is, the selected part."""
        before = self._text[: self._scope.start].lstrip("\n")
        after = self._text[self._scope.end :].rstrip()
        inner = code[len(before) : len(code) - len(after)]
        is_whole = code.startswith(before) and code.endswith(after) and inner.strip()
        return (
            inner.strip("\n") if is_whole and len(squeezed(before + after)) > len("done") else code
        )

    def _takes_imports_apart(self, code: str, merge: Merge) -> bool:
        """Not if the answer is about the lines that have the imports, and may change them."""
        spans = import_spans(self.language, code)
        if not spans or self._is_embedded:
            return False
        statements = [span.of(code) for span in spans]
        given = {each.name for each in layout_of(self.language, code).definitions}
        if not given and spans[0].start:  # Among statements, it is as local as they are.
            return False
        if merge.is_anywhere:
            own = {each.name for each in self._layout.definitions}
            return not (len(own) > 1 and own <= given and import_spans(self.language, self._old))
        is_local = not set(statements).isdisjoint(map(str.strip, self._old.split("\n")))
        return not is_local and not import_spans(self.language, textwrap.dedent(self._old))

    def _merged(self, code: str, merge: Merge) -> str | None:
        """By definitions if both sides have them, and else by lines."""
        layout, text = layout_of(self.language, code), self._text
        new = numbered_lines(code, layout)
        if self._goes_by_definitions(layout):
            old = tree_of(self._lines, self._layout.definitions)
            cursor = self._lines.get(self._numbers(self._target.span).start)
            if elements := nested(
                old, tree_of(new, layout.definitions), merge, cursor, self._target.instruction
            ):
                merged = text_of(merge.merged(old, elements, is_part=merge.is_anywhere))
                return merged + text[whole_lines(text, Span(0, len(text))).end :]
        selected = [each for each in self._lines.values() if each.is_selected]
        lines = self._without_context(selected, list(new.values()))
        is_new = merge.literally or (layout.definitions and not layout.errors)
        if merge.is_anywhere and (is_new or not _is_a_version(selected, lines, merge)):
            return None
        first, *rest = merge.merged(selected, lines) or [Element("")]
        merged = text_of([replace(first, blanks=()), *rest])
        return text[: self._scope.start] + merged + text[self._scope.end :]

    def _goes_by_definitions(self, answer: LineStructure) -> bool:
        """Not if the selection has one that is local, or that a syntax error hides."""
        names, known = ({each.name for each in side.definitions} for side in (answer, self._layout))
        unseen = words_of(self._target.code) if self._layout.errors else set()
        is_hidden = (names - known) & (unseen | self._layout.local_names & words_of(self._old))
        if not names or self._is_embedded or (is_hidden and not names & known):
            return False
        return not answer.errors or answer.errors <= min(
            self._layout.errors, layout_of(self.language, self._old).errors
        )

    def _without_context(self, old: list[Element], new: list[Element]) -> list[Element]:
        """Without what the answer repeats of the lines around the selection."""
        numbers, whole = self._numbers(self._scope), " ".join(each.key for each in old)
        before = [each for at, each in self._lines.items() if at < numbers.start]
        after = [each for at, each in reversed(self._lines.items()) if at >= numbers.stop]
        head = _overlap(new, before)
        tail = _overlap(new[head:][::-1], after)
        # A lone closer after the code is the answer's own, unless its opener goes too.
        tail *= bool(head) or len("".join(each.key for each in new[-tail:])) > len("done")
        cuts = [new[start : len(new) - end] for start in (0, head) for end in (0, tail)]
        cuts.append(_without_openers(new, before, margin_of(old)))
        return max(cuts, key=lambda lines: ratio(" ".join(each.key for each in lines), whole))


def _overlap(lines: list[Element], before: list[Element]) -> int:
    """How many leading lines are mostly from before, and end as those do."""
    keys, theirs = [each.key for each in lines[:-1]], [each.key for each in before][::-1]
    outside, known, runs = set(theirs), 0, {0: 0}
    for count, key in enumerate(keys, 1):
        known += key in outside
        if [key] == theirs[:1] and 2 * known > count:
            runs[count] = shared_length(keys[count - 1 :: -1][:_LONGEST_RUN], theirs)
    return max(runs, key=runs.__getitem__)


def _without_openers(lines: list[Element], before: list[Element], depth: str) -> list[Element]:
    """Without the first lines of the blocks that the selection is in, and their closers."""
    openers = set()
    for each in reversed(before):
        if len(each.indent) < len(depth) and each.role == "code":
            depth = each.indent
            openers.add(each.key)
    while len(lines) > 1 and lines[0].key in openers:
        lines = lines[1 : len(lines) - (lines[-1].indent == lines[0].indent)]
    return lines


def _is_a_version(old: list[Element], new: list[Element], merge: Merge) -> bool:
    """Whether some lines are a version of lines in the file, and not new code."""
    pairs = [(old[at], new[index]) for at, index in align(old, new)]
    if not pairs or pairs[0][1] is not new[0] or 2 * len(pairs) < len(new):
        return False
    if any(was.key == now.key and len(words_of(was.key)) > 1 for was, now in pairs):
        return True
    merge.doubts.append(UNSURE)
    return all(likeness(was.key, now.key) >= SURELY_ALIKE for was, now in pairs)
