"""The separate changes in a recent edit, each with the code that stood around it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from lsp_llm.suggest.next_edit.next_edit import Kind
from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.suggest.next_edit.tokens import Tokens, is_balanced, is_name, is_word, tokens_of
from lsp_llm.syntax.code import Code
from lsp_llm.text.diff import differences
from lsp_llm.text.edit import Edit
from lsp_llm.text.recent import RecentEdit
from lsp_llm.text.snapshot import Span

CONTEXT_LINES = 2
_MAX_TOKENS = 240


class TokenDiff(NamedTuple):
    """Which tokens of the old lines gave way to which of the new."""

    old: Span
    new: Span


class Trace(NamedTuple):
    """What an example took out and put in, and where that is on the page."""

    old: tuple[str, ...]
    new: tuple[str, ...]
    span: Span


class AcceptedText(NamedTuple):
    """Text that the user did not type, but took from a proposal."""

    uri: str
    span: Span
    kind: Kind


@dataclass(frozen=True, eq=False)
class Step:
    """A recent edit, placed on its page."""

    page: Page
    span: Span
    before: str
    after: str
    age: int
    """How many edits came after it."""
    taken: tuple[tuple[Span, Kind], ...] = ()
    """The proposals that were taken in its lines."""

    @classmethod
    def of(cls, edit: RecentEdit, page: Page, age: int, taken: Sequence[AcceptedText]) -> "Step":
        within = tuple(
            (Span(*map(page.offset_of, span)), kind)
            for uri, span, kind in taken
            if uri == edit.uri and edit.span.start <= span.end and span.start <= edit.span.end
        )
        span = Span(*map(page.offset_of, edit.span))
        return cls(page, span, edit.before, edit.after, age, within)

    @cached_property
    def earlier(self) -> Code:
        """The page as it would be without this edit."""
        code, undo = self.page.code, Edit(self.span.start, self.after, self.before)
        return Code(code.language, undo.applied_to(code.text), code)

    @property
    def is_intact(self) -> bool:
        """Whether no later edit has changed its lines."""
        return self.span.of(self.page.text) == self.after

    @cached_property
    def old(self) -> Tokens:
        return tokens_of(self.before)

    @cached_property
    def new(self) -> Tokens:
        return tokens_of(self.after)

    @cached_property
    def above(self) -> str:
        return self.page.text[
            self.page.line_start(self.span.start, CONTEXT_LINES) : self.span.start
        ]

    @cached_property
    def below(self) -> str:
        return self.page.text[self.span.end : self.page.line_end(self.span.end, CONTEXT_LINES - 1)]

    @cached_property
    def traces(self) -> list[Trace]:
        return [Trace(each.old, each.new, each.span) for each in self.examples]

    @property
    def examples(self) -> "list[Example]":
        """Made anew, since they refer to the step, and a cycle would keep its syntax tree."""
        return [Example(self, diff) for diff in _diffs(self.old.texts, self.new.texts)]


@dataclass(frozen=True, eq=False)
class Example:
    """One change that the user made, which they may want again elsewhere."""

    step: Step
    diff: TokenDiff

    @cached_property
    def old(self) -> tuple[str, ...]:
        return self.step.old.texts[slice(*self.diff.old)]

    @cached_property
    def new(self) -> tuple[str, ...]:
        return self.step.new.texts[slice(*self.diff.new)]

    @property
    def is_whole_lines(self) -> bool:
        return not (self.step.before and self.step.after)

    @property
    def taken_as(self) -> Kind | None:
        """The kind of proposal that made it. None if the user typed it."""
        own = self.span  # A blank may lie between a deletion and the token after it.
        near = (k for s, k in self.step.taken if s.start <= own.end + 1 and own.start <= s.end + 1)
        return next(near, None)

    @property
    def is_rename(self) -> bool:
        return len(self.old) == len(self.new) == 1 and all(map(is_name, self.old + self.new))

    @cached_property
    def left(self) -> tuple[str, ...]:
        """The tokens before it, the nearest first."""
        own = self.step.new.texts[: self.diff.new.start]
        return ("\n", *tokens_of(self.step.above).texts, *own)[::-1]

    @cached_property
    def right(self) -> tuple[str, ...]:
        return self.step.old.texts[self.diff.old.end :] + tokens_of(self.step.below).texts

    @cached_property
    def line(self) -> str:
        """The old line in which it began."""
        before, starts = self.step.before, self.step.old.starts
        start = starts[min(self.diff.old.start, len(starts) - 1)] if starts else 0
        return before[before.rfind("\n", 0, start) + 1 :].partition("\n")[0]

    @cached_property
    def span(self) -> Span:
        """Where its new tokens are on the page. If they were changed since, where they were."""
        step, (first, last) = self.step, self.diff.new
        if first == len(step.new.starts):
            return Span(step.span.end, step.span.end)
        start = step.new.starts[first]
        text = step.after[start : step.new.end(last - 1)] if last > first else ""
        start += step.span.start
        if not step.page.text.startswith(text, start):
            start = step.page.text.find(text, *step.span)
        return Span(start, start + len(text)) if start >= 0 else Span(step.span[0], step.span[0])


@lru_cache(maxsize=128)
def _diffs(old: tuple[str, ...], new: tuple[str, ...]) -> list[TokenDiff]:
    """The differences, with those joined that make no sense apart."""
    if max(len(old), len(new)) > _MAX_TOKENS:
        return []
    diffs: list[TokenDiff] = []
    for ends in differences(old, new):
        diff = _slid(TokenDiff(*ends), old, new, diffs[-1] if diffs else None)
        while diffs and _belong_together(diffs[-1], diff, old, new):
            first = diffs.pop()
            diff = TokenDiff(
                Span(first.old.start, diff.old.end), Span(first.new.start, diff.new.end)
            )
        diffs.append(diff)
    return [diff for diff in diffs if {*old[slice(*diff.old)], *new[slice(*diff.new)]} != {"\n"}]


def _slid(
    diff: TokenDiff, old: tuple[str, ...], new: tuple[str, ...], last: TokenDiff | None
) -> TokenDiff:
    """Turns the insertion of `), g(` into that of `, g()`, which has the same result."""
    if (diff.old.start < diff.old.end) == (diff.new.start < diff.new.end):
        return diff
    tokens, (start, end) = (old, diff.old) if diff.old.start < diff.old.end else (new, diff.new)
    room = diff.old.start - (last.old.end if last else 0)
    for by in range(room + 1):
        if is_balanced(tokens[start - by : end - by]):
            return TokenDiff(*(Span(span.start - by, span.end - by) for span in diff))
        if by == room or tokens[start - by - 1] != tokens[end - by - 1]:
            break
    return diff


def _belong_together(
    one: TokenDiff, other: TokenDiff, old: tuple[str, ...], new: tuple[str, ...]
) -> bool:
    gone, come = old[slice(*one.old)], new[slice(*one.new)]
    then_gone, then_come = old[slice(*other.old)], new[slice(*other.new)]
    between = old[one.old.end : other.old.start]
    if not (is_balanced(gone) and is_balanced(come)):
        return True
    if any(map(is_word, set(gone) & set(then_come) | set(come) & set(then_gone))):
        return True
    is_word_swap = len(gone) == len(come) == 1 or len(then_gone) == len(then_come) == 1
    return len(between) == 1 and between[0] in ".:" and not is_word_swap
