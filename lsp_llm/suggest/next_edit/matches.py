"""The places of a page where a rule applies, and the edit that it makes at each."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass

from lsp_llm.suggest.next_edit.examples import CONTEXT_LINES, Example
from lsp_llm.suggest.next_edit.likeness import Likeness, likeness
from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.suggest.next_edit.rules import Rule, Wildcard
from lsp_llm.suggest.next_edit.spellings import parts_of, respelled
from lsp_llm.suggest.next_edit.tokens import Tokens, is_name, is_word, smallest, tokens_of
from lsp_llm.text.edit import Edit
from lsp_llm.text.lines import indentation
from lsp_llm.text.snapshot import Span

# How many places of an anchor are looked at, above and below where the user is.
_ABOVE, _BELOW = 8, 20
_ANCHOR_REACH = 12


@dataclass(frozen=True)
class Match:
    """One place, with the example whose surroundings are most like its own."""

    edit: Edit
    start: int
    example: Example
    left: Likeness
    right: Likeness
    carries_names: bool
    """The new text holds names of this place where the example held its own."""

    @property
    def shape(self) -> float:
        return self.left.shape + self.right.shape


def matches(rule: Rule, examples: list[Example], page: Page, near: int) -> Iterator[Match]:
    height = rule.pattern.count("\n") + (not rule.pattern and examples[0].is_whole_lines)
    lines: set[int] = set()
    for anchor in anchors(rule, examples[0], page):
        places = _places(page, anchor, whole=rule.form != "affix")
        middle = bisect_left(places, near)
        for place in places[max(middle - _ABOVE, 0) : middle + _BELOW]:
            lines.update(page.line_start(place, up) for up in range(min(height, 6) + 1))
            if not rule.pattern and height:
                lines.update(page.line_end(place, down) for down in range(CONTEXT_LINES))
    for line in sorted(lines):
        page.code.pause()
        yield from _in_line(rule, examples, page, line, height)


def anchors(rule: Rule, example: Example, page: Page) -> list[str]:
    """Texts to search for: the rarest that a match must hold, or else its nearest neighbours."""
    literals = [
        item if isinstance(item, str) else "".join(item.affixes or ()) for item in rule.pattern
    ]
    lines = [example.line.strip()]
    if needed := {literal for literal in literals if literal.strip()}:
        return [min(sorted(needed)[:12], key=page.text.count), *filter(None, lines)]
    if example.is_whole_lines:
        above, below = example.step.above.strip(), example.step.below.strip()
        lines = [above.rpartition("\n")[2].strip(), below.partition("\n")[0].strip()]
    sides = (side[:_ANCHOR_REACH] for side in (example.left, example.right))
    words = (word for side in sides for word in [*filter(is_word, side)][:2])
    return list(dict.fromkeys((*words, *filter(None, lines))))


def _places(page: Page, anchor: str, *, whole: bool) -> list[int]:
    if whole and anchor.isidentifier():
        return page.code.find(anchor)
    return [found.start() for found in re.finditer(re.escape(anchor), page.text)]


def _in_line(
    rule: Rule, examples: list[Example], page: Page, line: int, height: int
) -> Iterator[Match]:
    first, end = rule.pattern[:1], page.line_end(line)
    if first and isinstance(first[0], str) and page.text.find(first[0], line, end) < 0:
        return
    region = page.line_start(line, CONTEXT_LINES), page.line_end(line, height + CONTEXT_LINES)
    tokens = tokens_of(page.text, *region)
    starts = range(bisect_left(tokens.starts, line), bisect_left(tokens.starts, end))
    needs_neighbour = all(
        isinstance(i, Wildcard) and not any(i.affixes or ()) for i in rule.pattern
    )
    for start in starts[:1] if examples[0].is_whole_lines else starts:
        if not (found := rule.match(tokens.texts, start)):
            continue
        left, right = (*tokens.texts[:start][::-1], "\n"), tokens.texts[found[0] :]
        fitting = [
            (likeness(example.left, left, backwards=True), likeness(example.right, right), example)
            for example in examples[: 1 if rule.form == "copies" else 4]
            if not needs_neighbour or _has_neighbours_of(example, left, right)
        ]
        if fitting:
            best = max(fitting, key=lambda fit: fit[0].shape + fit[1].shape)
            if match := _match(rule, page, tokens, Span(start, found[0]), found[1], *best):
                yield match


def _has_neighbours_of(example: Example, left: tuple[str, ...], right: tuple[str, ...]) -> bool:
    pairs = [(a[0], b[0]) for a, b in ((example.left, left), (example.right, right)) if a and b]
    if left[:2] == example.left[:2] and is_word(left[0]):
        return not right or not is_word(right[0])
    return any(a == b for a, b in pairs) and all(
        a == b or (is_word(a) or a in ")]\"'") == (is_word(b) or b in ")]\"'") for a, b in pairs
    )


def _match(
    rule: Rule,
    page: Page,
    tokens: Tokens,
    found: Span,
    filled: dict[int, Span],
    left: Likeness,
    right: Likeness,
    example: Example,
) -> Match | None:
    counterparts = () if example.is_rename else left.counterparts + right.counterparts
    pieces, carries_names = [], False
    for item in rule.template:
        if isinstance(item, Wildcard):
            first, last = filled[item.number]
            prefix, suffix = item.affixes or ("", "")
            held = page.text[tokens.starts[first] : tokens.end(last - 1)]
            pieces.append(held.removeprefix(prefix).removesuffix(suffix))
        else:
            pieces.append(_carried_over(item, counterparts))
            carries_names |= pieces[-1] != item
    text = "".join(pieces)
    if _is_done(rule, tokens.texts, found, tokens_of(text).texts):
        return None
    if example.is_whole_lines:
        edit = _of_lines(page, tokens, found, text, example, left.shape >= right.shape)
    else:
        edit = smallest(_of_tokens(page, tokens, found, text, example))
    if edit.old == edit.new:
        return None
    return Match(edit, tokens.starts[found.start], example, left, right, carries_names)


def _carried_over(text: str, counterparts: tuple[tuple[str, str], ...]) -> str:
    """The text with this place's names for those that the example took from its surroundings."""

    def carry(word: re.Match[str]) -> str:
        for old, new in counterparts:
            is_copy = word[0] == old or (len(old) > 2 and parts_of(old))
            if is_copy and is_name(old) and (spelled := respelled(word[0], old, new)):
                return spelled
        return word[0]

    return re.sub(r"\w+", carry, text) if counterparts else text


def _is_done(rule: Rule, tokens: tuple[str, ...], found: Span, new: tuple[str, ...]) -> bool:
    """Whether the place already reads as the rule would leave it."""
    old = tokens[slice(*found)]
    if rule.form == "affix":
        prefix, suffix = (
            p if isinstance(p, str) else "" for p in (rule.template[0], rule.template[-1])
        )
        return old[0].startswith(prefix) and old[0].endswith(suffix) and bool(prefix or suffix)
    return len(new) > len(old) and any(
        tokens[found.start - lead : found.start - lead + len(new)] == new
        for lead in range(min(len(new) - len(old), found.start) + 1)
    )


def _of_tokens(page: Page, tokens: Tokens, found: Span, text: str, example: Example) -> Edit:
    """Keeps the blanks around the place, unless the example changed those around its own."""
    step = example.step
    old_lead, old_trail = _blanks(step.before, step.old, example.diff.old)
    new_lead, new_trail = _blanks(step.after, step.new, example.diff.new)
    lead, trail = _blanks(page.text, tokens, found)
    start = tokens.starts[found.start] - len(lead)
    end = tokens.end(found.end - 1) + len(trail) if found.start < found.end else start + len(lead)
    text = _reindented(
        text, indentation(example.line), indentation(page.line_at(start + len(lead)))
    )
    is_first = not found.start or tokens.texts[found.start - 1] == "\n"
    if not text:
        keeps_lead = is_first or (new_lead == old_lead != old_trail)
        new = lead if keeps_lead else trail if new_lead == old_trail else new_lead
    elif found.start == found.end:
        if is_first or new_lead == old_lead != new_trail:
            new = lead + text + new_trail
        else:
            new = new_lead + text + (lead if new_trail == old_lead else new_trail)
    else:
        new = lead if is_first or new_lead == old_lead else new_lead
        new += text + (trail if new_trail == old_trail else new_trail)
    return Edit(start, page.text[start:end], new)


def _of_lines(
    page: Page, tokens: Tokens, found: Span, text: str, example: Example, follows_above: bool
) -> Edit:
    start = page.line_start(tokens.starts[found.start])
    if not text:
        return Edit(start, page.text[start : tokens.end(found.end - 1)], "")
    step = example.step
    if follows_above:
        known, here = step.above.rstrip(), page.text[page.line_start(start, 2) : start].rstrip()
        known, here = known.rpartition("\n")[2], here.rpartition("\n")[2]
    else:
        known, here = step.below.lstrip("\n"), page.text[start : start + 200].lstrip("\n")
    lines = _reindented(f"\n{indentation(step.after)}{text}", indentation(known), indentation(here))
    return Edit(start, "", lines[1:])


def _blanks(text: str, tokens: Tokens, span: Span) -> tuple[str, str]:
    """The blanks before and after some tokens. Around none, both are the same."""

    def before(index: int) -> str:
        if index >= len(tokens.starts):
            return ""
        return text[tokens.end(index - 1) if index else 0 : tokens.starts[index]][-200:]

    return before(span.start), before(span.end)


def _reindented(text: str, old: str, new: str) -> str:
    return re.sub(rf"\n{old}(?=[ \t]*\S)", f"\n{new}", text) if old != new else text
