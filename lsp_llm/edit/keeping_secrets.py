"""Keeps the value of each secret through an edit, whatever a model wrote in its place."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from rapidfuzz.fuzz import ratio

from lsp_llm.edit.placement import Placement
from lsp_llm.edit.proposal import changed_lines
from lsp_llm.edit.target import Target
from lsp_llm.secrets.gate import secrets_in
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.quoting import literals_in, quotes_at, respelled
from lsp_llm.text.lines import line_before, whole_lines
from lsp_llm.text.snapshot import Span
from lsp_llm.text.words import WORD, words_of

CHANGES_A_SECRET = "it would change a secret, and the instruction does not give the new value"
_REMOVES_A_SECRET = "it removes a secret"
_AROUND = 4000
"""How far from a value the name may be that shows it to be a secret."""
_SHORTEST_DISTINCTIVE = 8
_NAME = re.compile(r"\w{3,}")
_INTERPOLATION = re.compile(
    r"\$\{?\w|\{\{[ .]|#\{|(?<!\{)\{\w[\w.]*[}\[(]|%\(?\w+[%)]|%[sv]\b|!\w+ "
)
_BEFORE_A_KEY = re.compile(r"\w(?:\(|\[|\.fetch )\s*\w{0,2}[\"'`]+\Z")


def with_secrets(target: Target, placement: Placement) -> Placement | None:
    """With the real value wherever a placeholder stands for one. None if that cannot be done."""
    language, doubt = language_of(target.snapshot), placement.doubt
    was, now = changed_lines(target.snapshot.text, placement.text)
    old, new, done = was.of(target.snapshot.text), now.of(placement.text), 0
    for span in _secrets_within(was, target):
        secret = _Secret(old, span)
        if f"\n{secret.line}\n" in f"\n{new}\n" and new.count(secret.line) >= old.count(
            secret.line
        ):
            continue
        if not (place := secret.place_in(new, done)):
            if new.count(secret.value) >= old.count(secret.value):
                continue
            if secret.has_a_stand_in(new, target):
                return None
            doubt = doubt or _REMOVES_A_SECRET
            continue
        value: str | None = place.of(new)
        if value == secret.value or not secret.is_replaced_by(place.of(new), target.instruction):
            quotes = quotes_at(language, old, span), quotes_at(language, new, place)
            value = respelled(language, secret.value, *quotes)
        if value is None:
            return None
        new, done = new[: place.start] + value + new[place.end :], place.start + len(value)
    text = placement.text[: now.start] + new + placement.text[now.end :]
    return placement._replace(text=text, doubt=doubt)


def _secrets_within(lines: Span, target: Target) -> Iterator[Span]:
    """Counted from the start of these lines. One of several lines, as a key, comes line by line."""
    text, start = target.snapshot.text, max(lines.start - _AROUND, 0)
    for each in secrets_in(text[start : lines.end + _AROUND], PurePosixPath(target.path).name):
        inside = max(start + each.start, lines.start), min(start + each.end, lines.end)
        for found in re.compile(r"\S.*").finditer(text, *inside):
            yield Span(found.start() - lines.start, found.end() - lines.start)


class _Secret:
    """A value in the old code, and what stands around it on its line."""

    def __init__(self, old: str, span: Span) -> None:
        line = whole_lines(old, span)
        self._old, self.value, self.line = old, span.of(old), line.of(old)
        self._lead, self._trail = old[line.start : span.start], old[span.end : line.end]
        self._name = (_NAME.findall(self._lead) or [""])[-1]

    def place_in(self, new: str, start: int) -> Span | None:
        """Where the new code has it from `start` on, or a value in its place."""

        def fit(place: Span) -> tuple[bool, float]:
            lead = line_before(new, place.start)
            return self._name in _NAME.findall(lead)[-2:], ratio(lead[-40:], self._lead[-40:])

        # Not the start of a longer value.
        ending = re.escape(self._trail[:1])
        whole = re.compile(rf"(?<![^\W_]){re.escape(self.value)}(?![^\s\"'`{ending}])")
        kept = [Span(*found.span()) for found in whole.finditer(new, start)]
        values = (each for each in self._values_like_it(new) if each.start >= start)
        others = [each for each in values if not _INTERPOLATION.search(each.of(new))]
        named = [each for each in (*kept, *others) if fit(each)[0]]
        moved = kept if len(self.value) >= _SHORTEST_DISTINCTIVE else []
        return max(
            sorted(named or moved, key=lambda e: (e.start, e not in kept)), key=fit, default=None
        )

    def is_replaced_by(self, value: str, instruction: str) -> bool:
        """Whether the user gave this value. A word such as `password` is theirs by chance."""
        is_said = re.search(rf"(?<!\w){re.escape(value)}(?!\w)", instruction)
        is_generic = value.lower() in f"{self._lead} secret password token key".lower()
        return bool(is_said) and not is_generic

    def has_a_stand_in(self, new: str, target: Target) -> bool:
        """Whether the line that replaces its own has a made-up value, and no way to look one up."""
        known = set(self._old.split("\n"))
        lines = [each for each in new.split("\n") if each.strip() and each not in known]
        rest = (self._lead + self._trail).strip()
        line = max(lines, key=lambda each: ratio(each.strip(), rest), default="")
        if not rest or (ratio(line.strip(), rest) < 40 and not (self._name and self._name in line)):
            return bool(line) and not rest
        for _, _, content in literals_in(line):
            value = content.of(line)
            is_code = _BEFORE_A_KEY.search(line[: content.start]) or _INTERPOLATION.search(value)
            if not (
                is_code or value in self._old or self.is_replaced_by(value, target.instruction)
            ):
                return True
        given = re.search(rf"{self._name}\W?\s*[=:]\s*([^,;]+)", line) if self._name else None
        if not given or _INTERPOLATION.search(given[1]) or re.search(r"\w[.(\[]\W?\w", given[1]):
            return False
        name = (WORD.findall(given[1]) or [""])[0]
        return name not in words_of(target.snapshot.text, target.instruction, new.replace(line, ""))

    def _values_like_it(self, new: str) -> list[Span]:
        """The new values that stand as it did: after the same text, or as a whole string."""
        lead, trail = self._lead, self._trail
        around = (each.content for each in literals_in(f"{lead} {trail}"))
        string = next((each for each in around if each.start <= len(lead) < each.end), None)
        before = lead[string.start :] if string else lead.lstrip()
        after = trail[: string.end - len(lead) - 1][:1] if string else trail[:2]
        values = []
        if before.strip():
            end = rf"(?={re.escape(after)})" if after else "(?=[\"'`])" if string else "$"
            shape = rf"(?m){re.escape(before[-12:])}([^\"'`\n].*?){end}"
            values += [Span(*found.span(1)) for found in re.finditer(shape, new)]
        if not (string and (before or after)):
            for _, _, each in literals_in(new):
                is_a_key = _BEFORE_A_KEY.search(new, max(each.start - 12, 0), each.start)
                is_new = new[each.start - 1 : each.end + 1] not in self._old
                values += [each] if is_new and (not is_a_key or _BEFORE_A_KEY.search(lead)) else []
        return values
