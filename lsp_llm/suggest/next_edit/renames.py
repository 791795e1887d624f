"""Whether another mention of a renamed word means the same thing, and so should follow."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from lsp_llm.suggest.next_edit.examples import Example
from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.suggest.next_edit.spellings import parts_of
from lsp_llm.syntax import calls, scopes
from lsp_llm.syntax.scopes import Mention
from lsp_llm.text.snapshot import Span

Relation = Literal["same", "related", "prose", "other", "shadowed"]

_MIN_DISTINCT_LENGTH = 7


@dataclass(frozen=True)
class Rename:
    """The examples in which one word gave way to another, the newest first."""

    examples: list[Example]

    @property
    def old(self) -> str:
        return self.examples[0].old[0]

    @property
    def new(self) -> str:
        return self.examples[0].new[0]

    @cached_property
    def origin(self) -> Example:
        """The example that says most about what was renamed: a declaration, or at least code."""

        def rank(example: Example) -> tuple[bool, bool, bool]:
            mention = _mention_of(example)
            is_import = scopes.is_in_import(example.step.page.code, example.span.start)
            return mention.declares, mention.kind != "text", not is_import

        return max(self.examples[:-4:-1] + self.examples[:3], key=rank)

    @cached_property
    def mention(self) -> Mention:
        return _mention_of(self.origin)

    @cached_property
    def scope(self) -> Span | None:
        if self.mention.kind != "variable":
            return None
        return scopes.scope_of(self._page.code, self.origin.span.start, (self.old, self.new))

    @cached_property
    def is_fresh(self) -> bool:
        """Whether the new name stands only where the user has just put it."""
        written = sum(example.step.page is self._page for example in self.examples)
        return len(self._page.code.find(self.new, self.scope)) <= written

    @cached_property
    def old_is_declared(self) -> bool:
        return scopes.is_declared(
            self._page.code, self.old, self._owner or self.scope, self.mention.kind
        )

    @cached_property
    def begins_a_known_name(self) -> bool:
        """The user may be on the way to typing that one."""
        return (
            re.search(rf"{re.escape(self.new)}(?<!\w.{{{len(self.new)}}})\w", self._page.text)
            is not None
        )

    @cached_property
    def is_begun_at_a_use(self) -> bool:
        """Whether a use has the new name, which nothing declares, and the declaration the old."""
        is_use = self.mention == ("variable", False) and self.old_is_declared
        return is_use and self.is_fresh and not self.begins_a_known_name

    @cached_property
    def is_certain(self) -> bool:
        """Whether the declaration has the new name, which leaves the old one meaning nothing."""
        is_reassigned = self.scope is not None and self.is_fresh
        return self.mention.declares and (not self.old_is_declared or is_reassigned)

    @property
    def is_distinct(self) -> bool:
        """Whether the old name is unlikely to be in use for something else as well."""
        return len(parts_of(self.old)) > 1 or len(self.old) >= _MIN_DISTINCT_LENGTH

    @cached_property
    def _spread(self) -> set[Relation]:
        """How the places that the user has changed stand to the rename."""
        return {self.relation(e.step.page, e.span.start, self.old) for e in self.examples[:6]}

    @property
    def is_spreading(self) -> bool:
        """Whether the user has changed a namesake too, and so means the word and not the thing."""
        return not self._spread.isdisjoint(("other", "shadowed"))

    def rules_out(self, relation: Relation) -> bool:
        """A rename of one thing leaves its namesakes alone, and a common word in prose."""
        if not self.is_certain or self.is_spreading:
            return False
        is_chance = relation in ("prose", "related") and not (self.is_distinct or self.scope)
        return relation in ("other", "shadowed") or (is_chance and relation not in self._spread)

    def relation(self, page: Page, offset: int, word: str) -> Relation:
        """How the word at a place, which is some spelling of the old name, stands to the rename."""
        code, here = page.code, page is self._page
        mention = scopes.mention_at(code, offset)
        if self.scope and not (here and _holds(self.scope, offset)):
            if mention.kind == "label" and word == self.old and self._is_parameter_at(page, offset):
                return "same"
            return "shadowed" if mention.kind == "variable" and word == self.old else "other"
        if mention.kind == "text":
            return "prose"
        if word != self.old:
            return "related"
        if mention.kind == "variable" and self.mention.kind == "variable":
            scope = scopes.scope_of(code, offset, (self.old, self.new))
            is_same = scope == self.scope and (here or not defines(page, self.old))
            return "same" if is_same else "shadowed"
        if self.mention.kind == "member" and mention.kind in ("member", "label"):
            return self._member_relation(page, offset)
        return "same" if self._is_reached_through_its_file(page, offset, mention) else "other"

    @property
    def _page(self) -> Page:
        return self.origin.step.page

    @cached_property
    def _owner(self) -> Span | None:
        """The class whose member was renamed."""
        code, offset = self._page.code, self.origin.span.start
        is_own = self.mention.kind == "member" and scopes.is_own_member(code, offset)
        return scopes.class_at(code, offset) if is_own else None

    def _member_relation(self, page: Page, offset: int) -> Relation:
        if not scopes.is_own_member(page.code, offset):
            has_a_namesake = scopes.is_declared(page.code, self.old, None, "member")
            is_plain = self.is_distinct or page is self._page
            return "same" if is_plain and not has_a_namesake else "related"
        if page is self._page and self._owner and _holds(self._owner, offset):
            return "same"
        other = scopes.class_at(page.code, offset)
        has_its_own = other and scopes.is_declared(page.code, self.old, other, "member")
        return "other" if has_its_own else "same"

    def _is_reached_through_its_file(self, page: Page, offset: int, mention: Mention) -> bool:
        """As in `shapes.area`, or a bare name for a member in Java or C++."""
        if self.mention.kind == "member":
            is_bare = mention == ("variable", False) and scopes.has_bare_members(page.code)
            return is_bare and not scopes.scope_of(page.code, offset, (self.old,))
        return not self.scope and is_qualified_by(self._page, page, offset)

    def _is_parameter_at(self, page: Page, offset: int) -> bool:
        signature = calls.signature_in(self._page.code, self.origin.span)
        return signature is not None and calls.callee_around(page.code, offset) == signature.name


def _mention_of(example: Example) -> Mention:
    if example.span.start == example.span.end:
        return Mention("text")
    return scopes.mention_at(example.step.page.code, example.span.start)


def _holds(span: Span, offset: int) -> bool:
    return span.start <= offset < span.end


def is_qualified_by(home: Page, page: Page, offset: int) -> bool:
    """Whether a name is led by that of the file or the folder that it is defined in."""
    *_, folder, name = f"/{home.snapshot.uri}".split("/")
    owners = filter(None, (folder, name.partition(".")[0]))
    return page.text.endswith(
        tuple(f"{o}{mark}" for o in owners for mark in (".", "::")), 0, offset
    )


def defines(page: Page, name: str) -> bool:
    """Whether a file has a thing of its own by that name, and does not just import one."""
    code = page.code
    return scopes.is_declared(code, name, None) and not any(
        scopes.is_in_import(code, at) for at in code.find(name)[:8]
    )
