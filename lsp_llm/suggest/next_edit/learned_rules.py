"""The recent changes, grouped by the rules that they follow."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from lsp_llm.suggest.next_edit.examples import Example, Step
from lsp_llm.suggest.next_edit.renames import Rename
from lsp_llm.suggest.next_edit.rules import Rule, rules_of
from lsp_llm.suggest.next_edit.spellings import parts_of
from lsp_llm.suggest.next_edit.tokens import is_name, tokens_of

_MAX_RULES = 12
_MAX_AGE = 8
"""For each of its examples, a rule lasts through this many other edits."""


@dataclass
class LearnedRule:
    """A rule, with the examples that follow it, the newest first."""

    rule: Rule
    steps: list[Step]
    examples: list[Example] = field(default_factory=list)

    @cached_property
    def rename(self) -> Rename | None:
        is_rename = self.examples[0].is_rename and self.rule.form != "affix"
        return Rename(self.examples, self.steps) if is_rename else None

    @property
    def age(self) -> int:
        return self.examples[0].step.age

    @property
    def is_alive(self) -> bool:
        """Whether it is worth a search.

        That new text copies names, or that names are to get an affix, shows only in two examples.
        """
        needs_two = self.rule.form in ("copies", "affix")
        typed = {each.new for each in self.examples if not each.taken_as}
        # A proposal that was taken confirms the rule behind it, and shows no other.
        is_shown = len(typed) > needs_two or (self.rule.form == "literal" and self.rename)
        return bool(is_shown) and self.age <= _MAX_AGE * len(self.examples)


def learned_rules(steps: list[Step], is_explained: Callable[[Example], bool]) -> list[LearnedRule]:
    """What the user has been doing, the latest first, less what a changed signature explains."""
    groups: dict[object, LearnedRule] = {}
    for step in steps:
        for example in step.examples:
            if example.taken_as not in (None, "rename", "repeat") or is_explained(example):
                continue
            for rule in rules_of(example):
                key = _key(rule), example.is_whole_lines
                groups.setdefault(key, LearnedRule(rule, steps)).examples.append(example)
            if masked := _without_copies(example):
                rule = replace(next(rules_of(example)), form="copies")
                key = (example.old, masked), example.is_whole_lines
                groups.setdefault((key, rule.form), LearnedRule(rule, steps)).examples.append(
                    example
                )
    alive = (learned for learned in groups.values() if learned.is_alive)
    return list(alive)[:_MAX_RULES]


def _without_copies(example: Example) -> tuple[str, ...]:
    """The new tokens, blank where they repeat a name nearby. Empty if none does."""
    nearby = {
        parts_of(t) for side in (example.left, example.right) for t in side[:12] if is_name(t)
    }
    masked = tuple("" if is_name(t) and parts_of(t) in nearby else t for t in example.new)
    return masked if masked != example.new and not example.is_rename else ()


def _key(rule: Rule) -> object:
    template = (tokens_of(i).texts if isinstance(i, str) else i for i in rule.template)
    return rule.pattern, tuple(template)
