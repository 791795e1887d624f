"""What surrounds the cursor, read once for all the text that a model writes there."""

import re
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from lsp_llm.syntax.delimiters import CLOSING_BRACKETS, Delimiter, left_open, take_opener
from lsp_llm.syntax.languages import Language
from lsp_llm.syntax.vicinity import Vicinity, vicinity_of
from lsp_llm.text.lines import indentation, line_before
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import unix_lines

_BEFORE, _AFTER = 3000, 1500
_CLOSERS = re.compile(r"""(?:</[\w.:-]*>|\*/|-->|[/=]>|\b(?:then|do)\b|[\s)\]}>"'`$;,:{])*+""")
_GAPS = (
    (re.compile(r"""[^\w)\]}"'`]"""), re.compile(r"\s*[)\]},;]")),
    (re.compile(r"[\s(\[]"), re.compile(r"\s")),
    (re.compile(r"[.<]"), re.compile(r"[\s(\[.>]")),
)
"""The character before the cursor and the text after it, where an operand or a name is missing."""


class Enclosure(NamedTuple):
    """A pair that is open at the cursor, and whether the text after the cursor closes it."""

    opener: Delimiter
    closed: bool


@dataclass(frozen=True)
class Surroundings:
    """The cursor's surroundings. All text here has `\\n` line ends."""

    snapshot: Snapshot
    offset: int
    vicinity: Vicinity
    above: list[str]
    head: str
    """The cursor's line up to the cursor."""
    rest: str
    """The cursor's line from the cursor on."""
    below: list[str]
    """The lines that follow, without blank ones or trailing spaces."""
    enclosures: list[Enclosure]
    """The outermost first."""
    deleted: tuple[str, ...] = ()
    """Texts that would bring back what the user has just deleted here."""

    @cached_property
    def indent_unit(self) -> str:
        """One level of indentation; empty if the document does not tell."""
        return _indent_unit([*self.above, self.head, *self.below])

    @property
    def language(self) -> Language:
        return self.vicinity.language

    @property
    def mid_line(self) -> bool:
        return bool(self.rest.strip())

    @cached_property
    def is_amid_text(self) -> bool:
        """Whether the line goes on with more than closers, and perhaps a comment."""
        closers = _CLOSERS.match(self.rest)
        beyond, marker = self.rest[closers.end() if closers else 0 :], self.language.comment[:2]
        is_comment = bool(marker) and beyond.startswith(marker.strip()) and beyond != self.rest
        return bool(beyond) and not is_comment

    @cached_property
    def is_gap(self) -> bool:
        """Whether the line plainly lacks something here, as in `f(|, b)` and `x = | + 1`."""
        if not self.is_amid_text:
            return True
        if inside := self.inside:
            is_after_gap = inside.opener.end == 0 or self.head[-1:].isspace()
            return is_after_gap and self.rest.startswith((" ", inside.opener.closer))
        return any(left.match(self.head[-1:]) and right.match(self.rest) for left, right in _GAPS)

    @property
    def inside(self) -> Enclosure | None:
        """The string or comment that the cursor is directly in."""
        return next((each for each in self.enclosures[-1:] if each.opener.is_text), None)

    @property
    def in_prose(self) -> bool:
        """Whether the cursor is in a comment, a docstring or a document that is not code."""
        inside = self.inside
        return self.language.prose or bool(inside and self.language.is_commentary(inside.opener))

    @property
    def is_empty_body(self) -> bool:
        """Whether the cursor is alone in the body of a definition, but for a docstring."""
        is_first = self.language.opens_body(self.previous_line)
        depth_below = len(indentation("".join(self.below[:1])))
        return self._is_on_empty_line and is_first and depth_below < len(self.head)

    @property
    def starts_block(self) -> bool:
        """Whether several lines are clearly wanted here."""
        return self.is_empty_body or self._is_under_comment

    @property
    def _is_under_comment(self) -> bool:
        marker = self.language.comment[:2].strip()
        above = "".join(self.above[-1:]).strip()
        is_comment = bool(marker) and (above.startswith(marker) or above.endswith("*/"))
        return self._is_on_empty_line and is_comment and not above.startswith("#!")

    @property
    def _is_on_empty_line(self) -> bool:
        return not (self.head.strip() or self.mid_line or self.inside or self.language.prose)

    @property
    def previous_line(self) -> str:
        """The nearest line above that is not blank."""
        return next((line for line in reversed(self.above) if line.strip()), "")


def surroundings_at(snapshot: Snapshot, offset: int, deleted: tuple[str, ...] = ()) -> Surroundings:
    before = snapshot.text[max(offset - _BEFORE, 0) : offset]
    after = snapshot.text[offset : offset + _AFTER]
    *above, head = unix_lines(before).split("\n")
    rest, *below = unix_lines(after).split("\n")
    vicinity = vicinity_of(snapshot, offset)
    return Surroundings(
        snapshot=snapshot,
        offset=offset,
        vicinity=vicinity,
        above=above,
        head=head,
        rest=rest,
        below=[line.rstrip() for line in below if line.strip()],
        enclosures=_enclosures(vicinity),
        deleted=deleted,
    )


def _enclosures(vicinity: Vicinity) -> list[Enclosure]:
    found = vicinity.read().delimiters
    earlier = [each for each in found if each.start < 0]
    openers, closers = left_open(earlier), _unopened(found[len(earlier) :])
    innermost = openers[-1] if openers else None
    if innermost and innermost.kind == "string" and not _ends(innermost, closers, vicinity.after):
        # An unfinished string would hide the brackets after it.
        size = len(innermost.closer)
        found = vicinity.read(innermost.closer).delimiters
        closers = _unopened([each.shifted(-size) for each in found if each.start >= size])
        closers = [closer for closer in closers if not closer.is_text]

    closed = [False] * len(openers)
    statements, waiting = _statement_starts(earlier, vicinity.before), deque(closers)
    takes_tags = True
    for index, opener in reversed(list(enumerate(openers))):
        takes_tags &= opener.kind == "tag"
        while waiting and waiting[0].kind == "tag" and not takes_tags:
            waiting.popleft()
        if waiting and _fits(opener, waiting[0], statements[opener], vicinity):
            closed[index] = waiting.popleft().closer != "\n"
    # In `f(g(|)` the one closer may as well be f's, which leaves g to the suggestion.
    line_start = -len(line_before(vicinity.before, len(vicinity.before)))
    for inner in range(len(openers) - 1, 0, -1):
        first, second = openers[inner - 1], openers[inner]
        if first.start >= line_start and first.closer == second.closer and not closed[inner - 1]:
            del closed[inner - 1]
            closed.append(False)
    return list(map(Enclosure, openers, closed))


def _unopened(delimiters: list[Delimiter]) -> list[Delimiter]:
    """The closers of what was opened before these."""
    opened: list[Delimiter] = []
    closers = []
    for delimiter in delimiters:
        if delimiter.opens:
            opened.append(delimiter)
        elif not take_opener(opened, delimiter):
            closers.append(delimiter)
    return closers


def _ends(string: Delimiter, closers: list[Delimiter], after: str) -> bool:
    """Whether the next quote ends this string, and is not the start of one on a later line."""
    if not closers or closers[0].closer != string.closer or closers[0].start == closers[0].end:
        return False
    body, beyond = after[: closers[0].start], after[closers[0].end :]
    opens = re.match(r"\w", beyond) or re.search(r"(?:[=(] ?|:\n\s*)[rbf]?\Z", body[-80:])
    return "\n" not in body or not opens


def _statement_starts(earlier: list[Delimiter], before: str) -> dict[Delimiter, int]:
    """For each opener, a place on its statement's first line: a condition may be wrapped."""
    starts = {}
    opened: list[Delimiter] = []
    first = previous = -len(before)
    for each in earlier:
        if "\n" in before[previous : each.start]:
            first = each.start
        previous = each.start
        if each.opens:
            starts[each] = first
            opened.append(each)
        elif opener := take_opener(opened, each):
            first = min(first, opener.start)
    return starts


def _fits(opener: Delimiter, closer: Delimiter, statement: int, code: Vicinity) -> bool:
    """Goes by indentation too, or an outer block's end would pass for a missing inner one."""
    if closer.closer != opener.closer:
        return False
    if opener.is_text or "\n" not in code.after[: closer.start]:
        return True
    line = line_before(code.after, closer.end)
    leads = line.lstrip().startswith((*CLOSING_BRACKETS, closer.closer))
    depth = len(indentation(line_before(code.before, len(code.before) + statement) + "x"))
    return len(indentation(line)) >= depth + (not leads)


def _indent_unit(lines: list[str]) -> str:
    indented = [line for line in lines if indentation(line) and not line.lstrip().startswith("*")]
    indents = {indentation(line) for line in indented if line.strip()} or set(indented)
    kinds = {indent[0] for indent in indents}
    if kinds == {" "}:
        return min(indents, key=len)[:4]
    return "\t" if kinds == {"\t"} else ""
