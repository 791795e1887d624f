"""A change as a rule that can be applied elsewhere, with wildcards for the parts that differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from lsp_llm.suggest.next_edit.examples import Example
from lsp_llm.suggest.next_edit.spellings import part_starts
from lsp_llm.suggest.next_edit.tokens import (
    CLOSERS,
    OPENERS,
    QUOTES,
    group_end,
    is_balanced,
    is_name,
    is_word,
)
from lsp_llm.text.snapshot import Span
from lsp_llm.text.strings import shared_ends

_JOINERS = (".", "::", "->")


@dataclass(frozen=True)
class Wildcard:
    """Any expression. With `affixes`, any name that begins and ends so; it holds the stem."""

    number: int
    affixes: tuple[str, str] | None = None
    takes_commas: bool = False


@dataclass(frozen=True)
class Rule:
    """Tokens and wildcards to look for, and the text and wildcards to put in their place."""

    pattern: tuple[str | Wildcard, ...]
    template: tuple[str | Wildcard, ...]
    form: Literal["literal", "wildcards", "affix", "spelling", "copies"] = "literal"

    def match(self, tokens: Sequence[str], start: int) -> tuple[int, dict[int, Span]] | None:
        """Where a match that begins at `start` ends, and which tokens fill each wildcard."""
        filled, at = {}, start
        for index, item in enumerate(self.pattern):
            if at >= len(tokens):
                return None
            if isinstance(item, str):
                if tokens[at] != item:
                    return None
                at += 1
                continue
            if not (end := self._wildcard_end(tokens, at, index, item)):
                return None
            filled[item.number], at = Span(at, end), end
        return at, filled

    def _wildcard_end(
        self, tokens: Sequence[str], start: int, index: int, wildcard: Wildcard
    ) -> int | None:
        if wildcard.affixes:
            word, (prefix, suffix) = tokens[start], wildcard.affixes
            fits = is_name(word) and word.startswith(prefix) and word.endswith(suffix)
            return start + 1 if fits and len(word) > len(prefix) + len(suffix) else None
        following = self.pattern[index + 1 : index + 3]
        stop = tuple(following[: 1 + all(isinstance(item, str) for item in following)])
        if index == 0 and start and tokens[start - 1] in _JOINERS:
            return None
        is_at_edge, at = index == 0 or not stop, start
        while at < len(tokens):
            if at > start and stop and tuple(tokens[at : at + len(stop)]) == stop:
                return at
            ends = tokens[at] in (*CLOSERS, "\n", ";") or (
                tokens[at] == "," and not wildcard.takes_commas
            )
            if ends or (is_at_edge and not _goes_on(tokens, start, at)):
                break
            at = group_end(tokens, at)
        return at if at > start and not stop else None


def rules_of(example: Example) -> Iterator[Rule]:
    """The change as it was made, and then the ways to read it more widely."""
    yield _rule(example, [], "literal")
    if example.is_rename:
        yield from _affix_rule(*example.old, *example.new)
    elif not example.new:
        yield from _deletion_rule(example.old)
    elif kept := _kept_runs(example.old, example.new):
        yield _rule(example, kept, "wildcards")


def _goes_on(tokens: Sequence[str], start: int, at: int) -> bool:
    """Whether a token continues an operand such as `self.rows[0].get(key)`."""
    token = tokens[at]
    if at == start or tokens[at - 1] in _JOINERS:
        return is_word(token) or token in QUOTES or token in ("(", "[", "$", "@")
    return token in _JOINERS or token in ("(", "[") or tokens[at - 1] in ("$", "@")


def _rule(
    example: Example, kept: list[tuple[Span, Span]], form: Literal["literal", "wildcards"]
) -> Rule:
    pattern: list[str | Wildcard] = list(example.old)
    wildcards = {
        old: Wildcard(number, takes_commas="," in _top_level(example.old[slice(*old)]))
        for number, (old, _) in enumerate(sorted(kept))
    }
    for old in sorted(wildcards, reverse=True):
        pattern[slice(*old)] = [wildcards[old]]
    if not example.new:
        return Rule(tuple(pattern), (), form)
    tokens, text, (first, last) = example.step.new, example.step.after, example.diff.new
    template: list[str | Wildcard] = []
    at = tokens.starts[first]
    for old, new in sorted(kept, key=lambda pair: pair[1]):
        template += text[at : tokens.starts[first + new.start]], wildcards[old]
        at = tokens.end(first + new.end - 1)
    return Rule(tuple(pattern), (*template, text[at : tokens.end(last - 1)]), form)


def _top_level(tokens: Sequence[str]) -> Iterator[str]:
    at = 0
    while at < len(tokens):
        yield tokens[at]
        at = group_end(tokens, at)


def _kept_runs(old: tuple[str, ...], new: tuple[str, ...]) -> list[tuple[Span, Span]]:
    """The expressions that the change carried over, with where each was and where it went."""
    kept: list[tuple[Span, Span]] = []
    left, right = list(old), list(new)
    while run := _longest_run(left, right):
        size, a, b = run
        start, end = _expression_in(old[a : a + size])
        if start < end:
            kept.append((Span(a + start, a + end), Span(b + start, b + end)))
        else:
            start, end = 0, size
        left[a + start : a + end] = right[b + start : b + end] = [""] * (end - start)
    ends = {old.end for old, _ in kept}
    return [pair for pair in kept if pair[0].start not in ends]


def _longest_run(old: list[str], new: list[str]) -> tuple[int, int, int] | None:
    """Its length, and where it starts in each. Unlike a diff, it finds what changed places."""
    best, ending_at = (0, 0, 0), dict[int, int]()
    for a, token in enumerate(old):
        ending_at = {b: ending_at.get(b - 1, 0) + 1 for b, t in enumerate(new) if t == token != ""}
        for b, size in ending_at.items():
            best = (size, a - size + 1, b - size + 1) if size > best[0] else best
    return best if best[0] else None


def _expression_in(run: tuple[str, ...]) -> tuple[int, int]:
    """The longest part of a run that could stand alone."""
    starts = [at for at, token in enumerate(run) if is_word(token) or token in (*QUOTES, "[")]
    ends = [at + 1 for at, token in enumerate(run) if is_word(token) or token in QUOTES + CLOSERS]
    parts = [(start, end) for start in starts[:4] for end in ends[-6:] if start < end]
    sound = (part for part in parts if is_balanced(run[slice(*part)]))
    whole = (part for part in sound if "\n" not in _top_level(run[slice(*part)]))
    return max(whole, key=lambda part: part[1] - part[0], default=(0, 0))


def _affix_rule(old: str, new: str) -> Iterator[Rule]:
    """`get_rows` to `fetch_rows` may mean `get_` to `fetch_`, and `rows` to `_rows` any name."""
    head, tail = shared_ends(old, new)
    bounds = [0, *part_starts(old), len(old)]
    head = max(at for at in bounds if at <= head)
    tail = max(len(old) - at for at in bounds if len(old) - at <= tail)
    if old in new:
        prefix, _, suffix = new.partition(old)
        yield Rule((wildcard := Wildcard(0, ("", "")),), (prefix, wildcard, suffix), "affix")
    elif tail > max(head, 1):
        yield Rule((wildcard := Wildcard(0, (old[:-tail], "")),), (new[:-tail], wildcard), "affix")
    elif head > 1:
        head = len(old[:head].rstrip("_"))
        yield Rule((wildcard := Wildcard(0, ("", old[head:])),), (wildcard, new[head:]), "affix")


def _deletion_rule(old: tuple[str, ...]) -> Iterator[Rule]:
    """Who deletes `print(rows)` or `, debug=True` may not care for what is printed or passed."""
    pattern: list[str | Wildcard] = []
    at = 0
    while at < len(old):
        end = group_end(old, at)
        if old[at] in OPENERS and end - at > 2 and "\n" not in old[at:end]:
            pattern += old[at], Wildcard(at, takes_commas=True), old[end - 1]
        elif at > 1 and old[at - 1] in ("=", ":") and set(old[end:]) <= {",", ";", "\n"}:
            pattern.append(Wildcard(at))
        else:
            pattern += old[at:end]
        at = end
    if tuple(pattern) != old and any(isinstance(item, str) and is_word(item) for item in pattern):
        yield Rule(tuple(pattern), (), "wildcards")
