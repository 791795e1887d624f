"""Finds the candidates for the next edit from edits and syntax alone, with no model."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Protocol

from lsp_llm.suggest.next_edit.arguments import exists_at
from lsp_llm.suggest.next_edit.chores import chores, new_definitions
from lsp_llm.suggest.next_edit.examples import AcceptedText, Example, Step
from lsp_llm.suggest.next_edit.imports import missing_imports, unused_imports
from lsp_llm.suggest.next_edit.learned_rules import LearnedRule, learned_rules
from lsp_llm.suggest.next_edit.leftovers import leftovers
from lsp_llm.suggest.next_edit.next_edit import NextEdit
from lsp_llm.suggest.next_edit.overrides import mended_overrides
from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.suggest.next_edit.pairs import other_ends
from lsp_llm.suggest.next_edit.repeats import repeats
from lsp_llm.suggest.next_edit.siblings import extended_lists, newcomer
from lsp_llm.suggest.next_edit.signatures import (
    ChangedSignature,
    changed_signature,
    mended_calls,
    missing_async,
)
from lsp_llm.suggest.next_edit.tokens import depth_change, is_name
from lsp_llm.syntax import calls
from lsp_llm.syntax.mentions import mention_at
from lsp_llm.text.recent import RecentEdit
from lsp_llm.text.snapshot import Snapshot, Span

_MAX_PROPOSALS, _MAX_OTHER_PAGES, _KEPT_PAGES = 3, 24, 32
_KEPT_SEARCHES = 8
"""A page that so many searches have not read is dropped: its tree is some 30 times its text."""
# For how many edits a new name is followed up, and its import.
_SIBLING_STEPS, _IMPORT_STEPS = 8, 3


class Project(Protocol):
    """The files that a search may reach."""

    def files_holding(self, word: str, limit: int) -> list[Snapshot]: ...

    def locate(self, snapshot: Snapshot) -> tuple[str, str]: ...


@dataclass(frozen=True)
class Situation:
    """Where the user is, and what they did last."""

    snapshot: Snapshot
    cursor: int
    edits: Sequence[RecentEdit]
    """The newest first."""
    documents: Mapping[str, Snapshot]
    """Those that the edits were made in."""
    taken: Sequence[AcceptedText] = ()


@dataclass(frozen=True)
class _Lead:
    """A reason to change something: how to search a page, and the words that lead to others."""

    search: Callable[[Page], Iterable[NextEdit]]
    words: Sequence[str] = ()


class Finder:
    """Keeps the pages that it has read, so that each is parsed again only where it changed."""

    def __init__(self, pause: Callable[[], None] | None = None) -> None:
        self._pause = pause
        self._pages: dict[str, tuple[Page, int]] = {}
        """Each with the number of the last search that read it."""
        self._searches = 0

    def search(self, situation: Situation, project: Project) -> "Search":
        self._searches += 1
        self._pages = {
            uri: (page, number)
            for uri, (page, number) in self._pages.items()
            if self._searches - number <= _KEPT_SEARCHES
        }
        return Search(situation, project, self._page)

    def _page(self, snapshot: Snapshot, around: int) -> Page:
        page, _ = self._pages.pop(snapshot.uri, (None, 0))
        is_whole = page is not None and page.window == (0, len(snapshot.text))
        if not (page and is_whole and page.snapshot == snapshot):
            page = Page(snapshot, around, page, self._pause)
        self._pages[snapshot.uri] = page, self._searches
        if len(self._pages) > _KEPT_PAGES:
            del self._pages[next(iter(self._pages))]
        return page


class Search:
    """One look for candidates. They come in small batches, so that a key can stop it at once."""

    def __init__(
        self, situation: Situation, project: Project, read: Callable[[Snapshot, int], Page]
    ) -> None:
        self._project, self._read = project, read
        self._path_of: Callable[[Page], str] = lambda page: project.locate(page.snapshot)[1]
        self.page = read(situation.snapshot, situation.cursor)
        self._pages = {situation.snapshot.uri: self.page}
        self.steps: list[Step] = []
        for edit in situation.edits:
            if edit.uri not in self._pages:
                self._pages[edit.uri] = read(situation.documents[edit.uri], edit.span.start)
            if all(map((page := self._pages[edit.uri]).holds, edit.span)):
                self.steps.append(Step.of(edit, page, len(self.steps), situation.taken))
        self._cursor = self.page.offset_of(situation.cursor)
        self.near = partial(_near, self.steps, self.page, self._cursor)
        self._leads: list[_Lead] = []
        """Those that lead elsewhere. None holds `self`: a cycle would keep old syntax trees."""

    @property
    def is_settled(self) -> bool:
        """Whether the user has finished their last edit, as far as can be told."""
        return not (_is_unfinished(self.steps[0]) or _is_on_its_way(self.steps))

    @property
    def has_broken_the_syntax(self) -> bool:
        """Then the checker's errors are in the wrong places, and most will go by themselves."""
        recent = (step for step in self.steps[:_IMPORT_STEPS] if step.is_intact)
        return any((now := each.page.code.errors) and now > each.earlier.errors for each in recent)

    @property
    def names(self) -> set[str]:
        """Those whose declarations the latest edits removed, or whose headers they are in."""
        names = set()
        for step in self.steps[:_SIBLING_STEPS]:
            was = Span(step.span.start, step.span.start + len(step.before))
            gone = filter(is_name, set(step.old.texts) - set(step.new.texts))
            for name in gone if step.is_intact else ():
                if any(
                    mention_at(step.earlier, at).declares for at in step.earlier.find(name, was)
                ):
                    names.add(name)
            if signature := calls.signature_in(step.page.code, step.span):
                names.add(signature.name)
        return names

    def here(self) -> Iterator[list[NextEdit]]:
        """The candidates on the page that the user is at."""
        if self.steps[0].page is self.page:
            yield list(other_ends(self.steps[0], self.page))
        for lead in self._find_leads() if self.is_settled else ():
            if lead and lead.words:
                self._leads.append(lead)
            yield list(lead.search(self.page)) if lead else []

    def elsewhere(self) -> Iterator[list[NextEdit]]:
        """After `here`, the candidates of one other file after another, or far in a large one."""
        for lead in self._leads:
            for page in islice(self._pages_of(lead), _MAX_OTHER_PAGES):
                yield list(lead.search(page))

    @property
    def latest_place(self) -> int:
        """In the document: the cursor if it is in the newest edit, or else where work goes on."""
        page, newest = self.page, self.steps[0]
        is_in_it = newest.page is page and self._cursor in range(*newest.span)
        at = self._cursor if is_in_it or self._cursor == len(page.text) == newest.span.end else None
        return page.location(Span(self.near(page) if at is None else at, 0)).span.start

    def page_of(self, found: NextEdit) -> Page:
        page, at = self._pages.get(found.snapshot.uri), found.edit.start
        is_known = page and page.snapshot == found.snapshot and page.holds(at)
        return page if page and is_known else Page(found.snapshot, at, pause=self.page.code.pause)

    def exists_at(self, found: NextEdit, value: str) -> bool:
        """Whether a value for the placeholder names only what is there."""
        page = self._pages[found.snapshot.uri]
        at = found.edit.start
        return page.holds(at) and exists_at(page.code, page.offset_of(at), value)

    def _find_leads(self) -> Iterator[_Lead | None]:
        changes = []
        for step in self.steps:
            if change := changed_signature(step):
                changes.append(change)
                yield _Lead(partial(mended_overrides, change), [change.new.name])
                yield _Lead(partial(mended_calls, change, self.steps), [change.new.name])
            if step.age < _SIBLING_STEPS and (new := newcomer(step)):
                yield _Lead(partial(extended_lists, new), new.siblings[:1])
            for each in new_definitions(step) if step.age < _SIBLING_STEPS else ():
                yield _Lead(partial(chores, each, self._path_of), each.words)
            if step.age < _IMPORT_STEPS and step.page is self.page:
                yield _Lead(partial(self._imports, step))
                yield _Lead(partial(unused_imports, step))
                yield _Lead(partial(leftovers, step, self.near(self.page)))
                yield _Lead(partial(missing_async, step))
            yield None
        headers = [each.step for each in changes if each.changes_arguments]
        for learned in learned_rules(self.steps, partial(_is_an_argument_of, changes)):
            # One function's new parameter says nothing of another's.
            if learned.rename or learned.examples[1:] or learned.examples[0].step not in headers:
                yield _Lead(partial(_repeats, learned, self.steps, self.near), _words_of(learned))

    def _pages_of(self, lead: _Lead) -> Iterator[Page]:
        seen: set[Page] = set()
        for page in (page for word in lead.words for page in self._others_with(word)):
            if page not in seen:
                seen.add(page)
                yield page

    def _imports(self, step: Step, _page: Page) -> Iterator[NextEdit]:
        return missing_imports(step, self._others_with, self._path_of)

    def _others_with(self, word: str) -> Iterator[Page]:
        text, window = self.page.snapshot.text, self.page.window
        beyond = text.find(word, window.end), text.rfind(word, 0, window.start)
        pause = self.page.code.pause
        yield from (Page(self.page.snapshot, at, pause=pause) for at in beyond if at >= 0)
        for snapshot in self._project.files_holding(word, _MAX_OTHER_PAGES):
            if snapshot.uri not in self._pages:
                self._pages[snapshot.uri] = self._read(snapshot, snapshot.text.find(word))
            page = self._pages[snapshot.uri]
            if page is not self.page and page.code.language.is_akin_to(self.page.code.language):
                yield page


def best(search: Search, found: Iterable[NextEdit], most: int = _MAX_PROPOSALS) -> list[NextEdit]:
    """Of those that overlap the surest, in the order that the user comes to them."""
    chosen: list[NextEdit] = []
    for each in sorted(found, key=lambda each: -each.confidence):
        if not any(other.meets(each.snapshot, each.edit.span) for other in chosen):
            chosen.append(each)
    page = search.page
    line = page.location(Span(page.line_start(search.near(page)), 0)).span.start

    def order(each: NextEdit) -> tuple[bool, bool, bool, int]:
        is_here, start = each.snapshot.uri == page.snapshot.uri, each.edit.start
        is_behind = is_here and start < line and each.kind not in ("import", "pair")
        return not is_here, each.is_jump, is_behind, start

    return sorted(chosen, key=order)[:most]


def _is_an_argument_of(changes: list[ChangedSignature], example: Example) -> bool:
    if example.is_rename or not changes:
        return False
    callee = calls.callee_around(example.step.page.code, example.span.start)
    return any(each.new.name == callee for each in changes)


def _near(steps: list[Step], current: Page, cursor: int, page: Page) -> int:
    """Where on a page the work goes on from."""
    newest = steps[0]
    if page is newest.page:
        return newest.traces[0].span.start if newest.traces else newest.span.start
    return cursor if page is current else 0


def _repeats(
    learned: LearnedRule, steps: list[Step], near: Callable[[Page], int], page: Page
) -> Iterator[NextEdit]:
    return repeats(learned, steps, page, near(page))


def _words_of(learned: LearnedRule) -> list[str]:
    """What another file must hold for a rule to go on there. One example is seldom enough."""
    rename = learned.rename
    if rename and rename.targets:
        return [] if rename.is_local else [rename.old]
    names = [item for item in learned.rule.pattern if isinstance(item, str) and is_name(item)]
    return [max(names, key=len)] if names and len(learned.examples) > 1 and not learned.age else []


def _is_on_its_way(steps: list[Step]) -> bool:
    """Whether the newest edit has typed only the start of what an earlier one put in its place."""
    return any(
        one.old == other.old != () and "".join(other.new)[:-1].startswith("".join(one.new))
        for one in steps[0].examples
        for step in steps[1:3]
        for other in step.examples
        if one.new and other.new
    )


def _is_unfinished(step: Step) -> bool:
    """Whether the user is still in the middle of an edit, as far as the syntax shows."""
    if depth_change(step.old.texts) != depth_change(step.new.texts):
        return step.page.code.root is None or step.page.code.errors_in(step.span) > 0
    code = step.page.code
    if not step.is_intact or not (errors := code.errors_in(step.span)):
        return False
    return errors > step.earlier.errors_in(
        Span(step.span.start, step.span.start + len(step.before))
    )
