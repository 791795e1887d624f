"""Whether another mention of a renamed word means the same thing, and so should follow."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from lsp_llm.semantics.names import Declared, Truth, refers_to
from lsp_llm.semantics.references import ReferenceQuery
from lsp_llm.suggest.next_edit.examples import Example, Step
from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.suggest.next_edit.spellings import parts_of
from lsp_llm.syntax import classes, modules, scopes
from lsp_llm.syntax.mentions import Mention, is_in_import, is_shorthand, mention_at
from lsp_llm.text.edit import Edit

Relation = Truth | Literal["comment", "string", "spelling"]
"""How a word stands to what was renamed: whether it refers to it, or else what it is."""

_MIN_DISTINCT_LENGTH = 7
_MOST_TARGETS = 12


@dataclass(frozen=True)
class Rename:
    """The examples in which one word gave way to another, the newest first."""

    examples: list[Example]
    steps: list[Step]

    @property
    def old(self) -> str:
        return self.examples[0].old[0]

    @property
    def new(self) -> str:
        return self.examples[0].new[0]

    @cached_property
    def mention(self) -> Mention:
        return self.targets[0].mention if self.targets else _mention_of(self.examples[-1])

    @cached_property
    def targets(self) -> list[Declared]:
        """What has the new name at its declaration, the oldest first. Its uses are now wrong."""
        examples = [each for each in reversed(self.examples) if _declares(each)][:_MOST_TARGETS]
        renamed = (each for each in examples if not self._leaves_the_old_one(each))
        return [Declared(each.step.page.file, each.span.start, self.old) for each in renamed]

    @cached_property
    def takes_a_name_in_use(self) -> bool:
        """Then following it would make one thing of two."""
        return any(map(self._clashes, self.targets))

    @cached_property
    def is_likely_a_slip(self) -> bool:
        """Whether one use got a name that stands for nothing, or one copy a name of its own."""
        example = self.examples[0]
        code, at = example.step.page.code, example.span.start
        if self.targets or len(self.examples) > 1 or self.mention.kind in ("text", "keyword"):
            return False
        if self.mention.declares:
            return True
        if self.mention.kind == "variable":
            return scopes.is_visible(code, self.old, at) and not self.new_is_known
        owner = classes.class_of_member(code, at)
        return owner is not None and [
            bool(classes.members_named(code, name, owner)) for name in (self.old, self.new)
        ] == [True, False]

    @cached_property
    def new_is_known(self) -> bool:
        """Whether the new name stands for something where the user first wrote it."""
        example = self.examples[-1]
        code = example.step.page.code
        return self.new in code.language.builtins or any(
            mention_at(code, at).declares for at in code.find(self.new)[:32]
        )

    @cached_property
    def begins_a_known_name(self) -> bool:
        """The user may be on the way to typing that one."""
        longer = rf"{re.escape(self.new)}(?<!\w.{{{len(self.new)}}})\w"
        return re.search(longer, self.examples[0].step.page.text) is not None

    @property
    def is_local(self) -> bool:
        found = (scopes.declaration_at(each.file.code, each.offset) for each in self.targets)
        return all(each and each.scope for each in found)

    @property
    def is_distinct(self) -> bool:
        """Whether the old name is unlikely to be in use for something else as well."""
        return len(parts_of(self.old)) > 1 or len(self.old) >= _MIN_DISTINCT_LENGTH

    @cached_property
    def typed_relations(self) -> set[Relation]:
        """How the places that the user changed by hand stand to the first declaration."""
        typed = [each for each in self.examples if not each.taken_as][:6]
        return {
            _relation(each.step.page, each.span.start, self.targets[:1])
            for each in typed
            if not (self.targets and each.span.start == self.targets[0].offset)
        }

    def relation(self, page: Page, offset: int, word: str) -> Relation:
        """For the word at a place, which is some spelling of the old name."""
        found = _relation(page, offset, self.targets)
        return "spelling" if word != self.old and found not in ("comment", "string") else found

    def may_be_repeated(self, page: Page, offset: int, relation: Relation) -> bool:
        """Whether the user may want a word changed that is not known to mean what they renamed.

        They show that by changing such a word themselves.
        """
        if not self.targets:
            # A use that was changed says nothing against the declaration.
            is_use = self.mention.kind != "text" and not self.mention.declares
            return not (is_use and mention_at(page.code, offset).declares)
        if relation in self.typed_relations or "no" in self.typed_relations:
            return True
        first = self.targets[0]
        if is_in_import(first.file.code, first.offset) and page.file.path != first.file.path:
            return relation == "unknown"  # Another file may import the same.
        return relation == "comment" and (self.is_distinct or self._is_in_scope(page, offset))

    def is_begun_at_uses(self, page: Page, offset: int) -> bool:
        """Whether the user has given two uses of this variable a name that nothing declares."""
        code, declared = page.code, scopes.declarations(page.code, self.old)
        typed = [e.span.start for e in self.examples if e.step.page is page and not e.taken_as]
        if self.targets or len(typed) < 2 or mention_at(code, offset).kind != "variable":
            return False
        own, *others = (scopes.binding(code, at, declared) for at in (offset, *typed))
        is_ours = own and not is_in_import(code, own[0].offset) and others == [own] * len(typed)
        is_unknown = self.new not in code.language.builtins
        return bool(is_ours) and is_unknown and not scopes.is_visible(code, self.new, typed[0])

    def is_declared_twin(self, page: Page, offset: int, word: str) -> bool:
        """As `MAX_LEN` is for `max_len=MAX_LEN`: this file's own name, in another case."""
        code = page.code
        return (
            parts_of(word) == parts_of(self.old) != (self.old.lower(),)
            and any(t.file.code is code and word in page.line_at(t.offset) for t in self.targets)
            and mention_at(code, offset) == ("variable", True)
            and not is_in_import(code, offset)
        )

    def following(self, page: Page, edit: Edit) -> Edit | None:
        """The edit of a mention that means what was renamed. None if it would mean another."""
        code, is_member = page.code, self.mention.kind == "member"
        if is_shorthand(code, edit.start):
            key, value = (self.new, self.old) if is_member else (self.old, self.new)
            edit = Edit(edit.start, edit.old, f"{key}: {value}")
        if is_member or mention_at(code, edit.start).kind != "variable":
            return edit
        # Without its `global`, the old name would be a local one in the lines that are left.
        if scopes.is_global_for_others(code, edit.start):
            return None
        bound = scopes.binding(code, edit.start, scopes.declarations(code, self.new))
        renamed = {each.offset for each in self.targets if each.file.code is code}
        return edit if not bound or renamed & {each.offset for each in bound} else None

    def question(self, page: Page, edit: Edit) -> ReferenceQuery:
        first = self.targets[0]
        home = next(each.step.page for each in self.examples if each.step.page.file == first.file)
        owner = first.owner
        return ReferenceQuery(
            page.location(edit.span),
            home.word_at(first.offset),
            was_renamed=True,
            owner=home.word_at(owner.offset) if owner else None,
        )

    def _is_in_scope(self, page: Page, offset: int) -> bool:
        own = (each for each in self.targets if each.file.code is page.code)
        found = filter(None, (scopes.declaration_at(page.code, each.offset) for each in own))
        return any(each.scope and offset in range(*each.scope) for each in found)

    def _leaves_the_old_one(self, example: Example) -> bool:
        """Whether the old name is still declared first, or by the line that this is a copy of."""
        page, at = example.step.page, example.span.start
        code = page.code
        if own := scopes.declaration_at(code, at):
            bound = scopes.binding(code, at, [own, *scopes.declarations(code, self.old)])
            others = [each.offset for each in bound if each != own]
        elif (owner := classes.class_of_member(code, at)) is not None:
            others = classes.members_named(code, self.old, owner)
        else:
            return False
        is_copy = (page.line_at(other).strip() == example.line.strip() for other in others)
        return any(other < at for other in others) or any(is_copy)

    def _clashes(self, target: Declared) -> bool:
        code = target.file.code
        own = scopes.declaration_at(code, target.offset)
        if own:
            inner = scopes.declarations(code, self.new)
            places = [
                at
                for at in code.find(self.new, own.scope)[:64]
                if mention_at(code, at).kind == "variable"
                and own in scopes.binding(code, at, inner)
            ]
        else:
            owner = classes.class_of_member(code, target.offset)
            places = [] if owner is None else classes.members_named(code, self.new, owner)
        written = [
            range(*step.span)
            for step in self.steps
            if step.page.code is code
            and step.new.texts.count(self.new) > step.old.texts.count(self.new)
        ]
        return any(not any(at in lines for lines in written) for at in places)


def _relation(page: Page, offset: int, targets: list[Declared]) -> Relation:
    code = page.code
    if mention_at(code, offset).kind == "text":
        return "comment" if code.is_commentary_at(offset) else "string"
    if not targets:
        return "unknown"
    found = refers_to(page.file, offset, targets)
    if (
        found != "yes"
        and mention_at(code, offset).kind == "member"
        and classes.is_abstract(code, offset)
    ):
        # What was renamed may be its implementation.
        base = [Declared(page.file, offset, targets[0].name)]
        is_base = refers_to(targets[0].file, targets[0].offset, base)
        return found if is_base == "no" else is_base
    return found


def _mention_of(example: Example) -> Mention:
    is_there = example.span.start < example.span.end
    return mention_at(example.step.page.code, example.span.start) if is_there else Mention("text")


def _declares(example: Example) -> bool:
    """A name that a module only passes on counts too, since others import it from there."""
    code, mention = example.step.page.code, _mention_of(example)
    if mention.declares or mention.kind != "variable":
        return mention.declares
    is_aliased = code.text.startswith(" as ", example.span.end)
    return not is_aliased and modules.origin_at(code, example.span.start) is not None
