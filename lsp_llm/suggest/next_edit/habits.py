"""The recent changes, grouped by the rules that they follow."""

from dataclasses import dataclass, field, replace
from functools import cached_property

from lsp_llm.suggest.next_edit.examples import Example, Step
from lsp_llm.suggest.next_edit.renames import Rename
from lsp_llm.suggest.next_edit.rules import Rule, rules_of
from lsp_llm.suggest.next_edit.spellings import parts_of
from lsp_llm.suggest.next_edit.tokens import is_name, tokens_of

_MAX_HABITS = 12
_MAX_AGE = 8
"""For each of its examples, a habit lasts through this many other edits."""


@dataclass
class Habit:
    """A rule, with the examples that follow it, the newest first."""

    rule: Rule
    examples: list[Example] = field(default_factory=list)

    @cached_property
    def rename(self) -> Rename | None:
        is_rename = self.examples[0].is_rename and self.rule.form != "affix"
        return Rename(self.examples) if is_rename else None

    @property
    def age(self) -> int:
        return self.examples[0].step.age

    @property
    def is_alive(self) -> bool:
        """Whether it is worth a search.

        That new text copies names, or that any name is to get an affix, shows only in two examples.
        """
        fits_any_name = any(
            getattr(item, "affixes", None) == ("", "") for item in self.rule.pattern
        )
        needs_two = self.rule.form == "copies" or fits_any_name
        is_shown = not needs_two or len({each.new for each in self.examples}) > 1
        return is_shown and self.age <= _MAX_AGE * len(self.examples)


def habits_of(steps: list[Step]) -> list[Habit]:
    """What the user has been doing, the latest first."""
    habits: dict[object, Habit] = {}
    for step in steps:
        for example in step.examples:
            for rule in rules_of(example):
                key = _key(rule), example.is_whole_lines
                habits.setdefault(key, Habit(rule)).examples.append(example)
            if masked := _without_copies(example):
                rule = replace(next(rules_of(example)), form="copies")
                key = (example.old, masked), example.is_whole_lines
                habits.setdefault((key, rule.form), Habit(rule)).examples.append(example)
    alive = (habit for habit in habits.values() if habit.is_alive)
    return list(alive)[:_MAX_HABITS]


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
