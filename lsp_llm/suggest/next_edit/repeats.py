"""Does again what the user has just done: renames and other repeated changes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rapidfuzz.distance import Indel

from lsp_llm.suggest.next_edit.examples import Step
from lsp_llm.suggest.next_edit.learned_rules import LearnedRule
from lsp_llm.suggest.next_edit.matches import Match, matches
from lsp_llm.suggest.next_edit.next_edit import LIKELY, SURE, Kind, NextEdit
from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.suggest.next_edit.renames import Relation, Rename
from lsp_llm.suggest.next_edit.rules import Rule
from lsp_llm.suggest.next_edit.spellings import respelled, spellings_in
from lsp_llm.suggest.next_edit.tokens import QUOTES, is_name, is_word, tokens_of
from lsp_llm.suggest.next_edit.weighing import PLAIN, weighed
from lsp_llm.syntax import scopes
from lsp_llm.syntax.mentions import mention_at
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import shared_length

_MAX_SPELLINGS, _MAX_WEIGHED = 6, 6
_LINES_IN_SIGHT = 5
_ALIKE = 0.7
"""The likeness, out of 2, from which a place counts as one of the same kind."""


def repeats(learned: LearnedRule, steps: list[Step], page: Page, near: int) -> Iterator[NextEdit]:
    """Where on a page the rule may go on. `near` is where the user is, or would arrive."""
    if (rename := learned.rename) and (rename.is_likely_a_slip or rename.takes_a_name_in_use):
        return
    for rule in (learned.rule, *_other_spellings(learned, page)):
        found = [
            m
            for m in matches(rule, learned.examples, page, near)
            if not _is_own_work(m, steps, page)
        ]
        if rule.form == "affix":  # Whether a word that was renamed should follow is not a guess.
            renamed = {example.old[0] for example in learned.examples}
            found = [each for each in found if each.edit.old.strip() not in renamed]
        survey = _Survey(learned, rule, steps, page, near, found)
        for match in survey.shortlist():
            page.code.pause()
            yield from survey.candidate(match)


def _other_spellings(learned: LearnedRule, page: Page) -> Iterator[Rule]:
    if (rename := learned.rename) and rename.is_distinct:
        for word in spellings_in(page.text, rename.old)[:_MAX_SPELLINGS]:
            new = respelled(word, rename.old, rename.new)
            is_done = len(rename.new) > len(rename.old) and respelled(word, rename.new, rename.old)
            if new and word != rename.old and not is_done:
                yield Rule((word,), (new,), "spelling")


def _is_own_work(match: Match, steps: list[Step], page: Page) -> bool:
    """Whether the edit would change what the user just wrote, or undo a change of theirs."""
    edit = match.edit
    undone = tokens_of(edit.new).texts, tokens_of(edit.old).texts
    return any(
        (trace.old, trace.new) == undone
        or (
            step.page is page
            and edit.start <= trace.span.end
            and trace.span.start <= edit.old_end
            and (trace.new or not edit.old)
        )
        for step in steps
        for trace in step.traces
    )


@dataclass
class _Survey:
    """All matches of one rule on one page. Each is weighed in the light of the others."""

    learned: LearnedRule
    rule: Rule
    steps: list[Step]
    page: Page
    near: int
    found: list[Match]

    def shortlist(self) -> list[Match]:
        """The nearest and the most alike, since weighing one asks the parser."""
        ahead = sorted(self.found, key=lambda m: (m.start < self.near, abs(m.start - self.near)))
        alike = sorted(ahead, key=lambda match: -match.shape)
        if self.learned.rename:
            ahead.sort(key=lambda match: self._relation(match) != "yes")
        return list({id(m): m for m in ahead[:_MAX_WEIGHED] + alike[:_MAX_WEIGHED]}.values())

    def candidate(self, match: Match) -> Iterator[NextEdit]:
        page, rename, evidence = self.page, self.learned.rename, {}
        if rename:
            relation = self._relation(match)
            if relation in ("yes", "unknown") and rename.targets:
                if edit := rename.following(page, match.edit):
                    question = rename.question(page, edit) if relation == "unknown" else None
                    yield NextEdit(page.change(edit), "rename", SURE, question=question)
                if relation == "yes":
                    return
            elif rename.is_begun_at_uses(page, match.start) or (
                relation == "spelling"
                and rename.is_declared_twin(page, match.start, match.edit.old)
            ):
                yield NextEdit(page.change(match.edit), "rename", LIKELY)
                return
            if not rename.may_be_repeated(page, match.start, relation):
                return
            evidence = _of_rename(rename, relation)
        evidence |= self._of_rule(match) | self._of_likeness(match) | self._of_place(match)
        evidence[PLAIN] = self._is_plain(match, evidence)
        kind: Kind = "rename" if rename else "repeat"
        yield NextEdit(page.change(match.edit), kind, weighed(evidence), evidence)

    def _is_plain(self, match: Match, evidence: dict[str, float]) -> bool:
        """Whether this is simply the next place, close by, for a change that is telling."""
        if self.page.text.count("\n", self.near, match.start) > _LINES_IN_SIGHT:
            return False
        doubts = "above", "other file", "other role", "not the last edit", "peers passed over"
        if any(evidence.get(doubt) for doubt in (*doubts, "peers between", "brings foreign names")):
            return False
        if evidence["second example"]:
            has_pattern = evidence["words in the pattern"] or match.shape > _ALIKE
            return bool(has_pattern) and not evidence["lacks what the examples share"]
        signs = (
            "wildcards rule",
            "replaces tokens",
            "words in the pattern",
            "only change in the edit",
        )
        return all(map(evidence.get, signs)) and not evidence["example is text"]

    def _relation(self, match: Match) -> Relation:
        assert self.learned.rename
        return self.learned.rename.relation(self.page, match.start, match.edit.old.strip())

    @cached_property
    def _visited(self) -> range:
        """The stretch that the user has worked through since its first example."""
        since = self.steps[: 1 + self.steps.index(self.learned.examples[-1].step)]
        places = [step.span.start for step in since if step.page is self.page]
        return range(min(places, default=0), max(places, default=0))

    def _of_rule(self, match: Match) -> dict[str, float]:
        example, count = match.example, len(self.learned.examples)
        action = "inserts" if not example.old else "replaces" if example.new else "deletes"
        what = "name" if self.learned.rename else "lines" if example.is_whole_lines else "tokens"
        words = [item for item in self.rule.pattern if isinstance(item, str) and is_word(item)]
        varied = len({example.old for example in self.learned.examples}) > 1
        return {
            "base": 1,
            f"{action} {what}": 1,
            f"{self.rule.form} rule": 1,
            "second example": len({example.step for example in self.learned.examples}) > 1,
            "examples": math.log(count),
            "varied examples": varied,
            "wildcards, one example": self.rule.form == "wildcards" and count == 1,
            "wildcards, unvaried": self.rule.form != "literal" and not varied and count > 1,
            "only change in the edit": len(example.step.traces) == 1,
            "share of the recent edits": self._share_of_recent_edits,
            "keeps old words": bool(example.old)
            and set(filter(is_word, example.old)) <= set(example.new),
            "length of the old text": math.log1p(len(example.old)),
            "age": math.log1p(self.learned.age),
            "not the last edit": self.learned.age > 0,
            "words in the pattern": math.log1p(len(words)),
            "length of the pattern": math.log1p(sum(map(len, words))) / 2,
            "only marks in the pattern": bool(example.old) and not words,
            "changes a number": any(word.isdigit() for word in words),
            "changes in the edit": math.log(len(example.step.traces)),
            "length of the new text": math.log1p(len(example.new)),
            "carries names": match.carries_names,
            "brings foreign names": self._brings_foreign_names(match),
        }

    def _of_likeness(self, match: Match) -> dict[str, float]:
        left, right, example, page = match.left, match.right, match.example, self.page
        line = _similarity(example.line, page.line_at(match.start))
        start = page.line_start(match.start)
        end = (
            start
            if example.is_whole_lines and not example.old
            else page.line_end(max(match.edit.old_end - 1, start))
        )
        above = _similarity(example.step.above, page.text[page.line_start(start, 2) : start])
        below = _similarity(example.step.below, page.text[end : page.line_end(end, 1)])
        roles = [example.step.page.code.role_at(example.span.start), page.code.role_at(match.start)]
        constructs = [
            example.step.page.code.constructs_around(example.span),
            page.code.constructs_around(Span(match.start, max(match.edit.old_end, match.start))),
        ]
        adds_a_string = example.new[:1] != example.old[:1] and not set(example.new[:1]).isdisjoint(
            QUOTES
        )
        side = "pattern" if any(isinstance(item, str) for item in self.rule.pattern) else "gap"
        return {
            f"{side}: left shape": left.shape,
            f"{side}: right shape": right.shape,
            f"{side}: worse shape": min(left.shape, right.shape),
            f"{side}: same tokens": math.log1p(left.same + right.same),
            f"{side}: same words": math.log1p(left.same_words + right.same_words),
            f"{side}: line": line,
            f"{side}: same line": line == 1,
            f"{side}: lines around": (above + below) / 2,
            "same left neighbour": left.same > 0,
            "same right neighbour": right.same > 0,
            "lacks what the examples share": self._lacks_shared_context(match),
            "other role": roles[0] != roles[1] and not adds_a_string,
            "example is text": roles[0] != "code",
            "same construct": constructs[0][:1] == constructs[1][:1],
            "same constructs": constructs[0] == constructs[1],
            f"{side}: rare neighbours": self._rarity(match),
            f"{side}: context that the examples share": self._shared_context(match),
        }

    def _of_place(self, match: Match) -> dict[str, float]:
        page, start = self.page, match.start
        peers = [m for m in self.found if m is not match and m.shape >= match.shape - 0.1]
        passed = sum(m.start in self._visited for m in peers)
        if not any(step.page is page for step in self.steps[:1]):
            return {"other file": 1, "matches": math.log(len(self.found))}
        lines = page.text.count("\n", *sorted((start, self.near)))
        function = scopes.function_at(page.code, self.near)
        return {
            "matches": math.log(len(self.found)),
            "better matches": math.log1p(sum(m.shape > match.shape + 0.1 for m in peers)),
            "peers passed over": math.log1p(passed),
            "peers above": math.log1p(sum(m.start < self._visited.start for m in peers)),
            "matches between": math.log1p(sum(self.near < m.start < start for m in self.found)),
            "peers between": math.log1p(sum(self.near < m.start < start for m in peers)),
            "passed over": start in self._visited,
            "above": start < self.near and lines > 0,
            "lines away": math.log1p(lines) / 2,
            "on the same line": lines == 0,
            "in the same function": function is not None and function.start <= start < function.end,
        }

    @cached_property
    def _share_of_recent_edits(self) -> float:
        following = {example.step for example in self.learned.examples}
        return sum(step in following for step in self.steps[:4]) / 4

    def _rarity(self, match: Match) -> float:
        """How few other matches have as much in common with the example on one side."""
        left = sum(m.left.same >= match.left.same for m in self.found)
        right = sum(m.right.same >= match.right.same for m in self.found)
        return math.log(len(self.found) / min(left, right))

    def _shared_context(self, match: Match) -> float:
        """How much this place has of what stands around all the examples. Less if it lacks some."""
        first, *others = self.learned.examples[:4]
        if not others:
            return 0
        left = min(shared_length(first.left[:8], other.left) for other in others)
        right = min(shared_length(first.right[:8], other.right) for other in others)
        has = min(left, match.left.same) + min(right, match.right.same)
        return math.log1p(has) - math.log1p(left + right - has)

    def _lacks_shared_context(self, match: Match) -> bool:
        """Whether all the examples have a neighbour in common that this place has not."""
        examples = self.learned.examples
        return len(examples) > 1 and (
            (len({e.left[:1] for e in examples}) == 1 and not match.left.same)
            or (len({e.right[:1] for e in examples}) == 1 and not match.right.same)
        )

    def _brings_foreign_names(self, match: Match) -> bool:
        """Whether the new text uses a variable of the example's function that is unknown here."""
        example = match.example
        names = [name for name in tokens_of(match.edit.new).texts[:12] if is_name(name)]
        code = example.step.page.code
        return any(
            at < example.span.end
            and mention_at(code, at) == ("variable", False)
            and scopes.is_local(code, name, at)
            and not scopes.is_visible(self.page.code, name, match.start)
            for name in names[:3]
            for at in code.find(name, example.span)[:1]
        )


def _of_rename(rename: Rename, relation: Relation) -> dict[str, float]:
    state = "declared" if rename.targets else "known" if rename.new_is_known else "fresh"
    return {
        f"rename: {relation}": 1,
        f"rename: {state}, {relation}": 1,
        f"rename: of a {rename.mention.kind}": 1,
        "rename: begins a known name": rename.begins_a_known_name,
        "rename: distinct": rename.is_distinct,
        "rename: spreading": relation in rename.typed_relations,
        "rename: similar names": _similarity(rename.old.lower(), rename.new.lower()),
    }


def _similarity(one: str, other: str) -> float:
    return Indel.normalized_similarity(" ".join(one.split()), " ".join(other.split()))
