"""Keeps the value of each secret through an edit, whatever a model wrote in its place."""

import re
from pathlib import PurePosixPath

from rapidfuzz.fuzz import ratio

from lsp_llm.edit.placement import Placement
from lsp_llm.edit.proposal import changed_lines
from lsp_llm.edit.target import Target
from lsp_llm.secrets.gate import secrets_in
from lsp_llm.syntax.languages import Language, language_of
from lsp_llm.syntax.quoting import literals_in, quotes_at, respelled
from lsp_llm.text.lines import whole_lines
from lsp_llm.text.snapshot import Span
from lsp_llm.text.words import words_of

CHANGES_A_SECRET = "it would change a secret, and the instruction does not give the new value"
_REMOVES_A_SECRET = "it removes a secret"
_AROUND = 4000
"""How far from a value the name may be that shows it to be a secret."""
_LOOKUP = re.compile(r"\$\{?\w|\{\{|#\{|\{\w[\w.]*[}\[(]|%\(?\w+[%)]|%[sv]\b|!\w+ ")
_BEFORE_A_KEY = re.compile(r"\w(?:\(|\[|\.fetch )\s*\w{0,2}[\"'`]+\Z")


def with_secrets(target: Target, placement: Placement) -> Placement | None:
    """With the real value wherever a placeholder stands for one. None if that cannot be done."""
    old, new, doubt = target.snapshot.text, placement.text, placement.doubt
    language = language_of(target.snapshot)
    was, now = changed_lines(old, new)
    start, code = max(was.start - _AROUND, 0), now.of(new)
    found = secrets_in(old[start : was.end + _AROUND], PurePosixPath(target.path).name)
    spans = (Span(start + each.start - was.start, start + each.end - was.start) for each in found)
    before, done = was.of(old), 0
    for secret in spans:
        if not 0 <= secret.start < secret.end <= len(before):
            continue
        value, line = secret.of(before), whole_lines(before, secret).of(before).strip()
        if (at := code.find(line, max(code.rfind("\n", 0, done), 0))) >= 0:
            done = at + line.find(value) + len(value)
            continue
        place = _place_of(before, secret, code, done)
        if place and place.of(code) != value and _is_given(place.of(code), target.instruction):
            continue
        if not place and value in code:
            continue
        if not place:
            if _has_a_stand_in(before, secret, code, target):
                return None
            doubt = doubt or _REMOVES_A_SECRET
            continue
        if (spelled := _spelled(language, before, secret, code, place)) is None:
            return None
        code, done = code[: place.start] + spelled + code[place.end :], place.start + len(spelled)
    return placement._replace(text=new[: now.start] + code + new[now.end :], doubt=doubt)


def _spelled(language: Language, old: str, secret: Span, new: str, place: Span) -> str | None:
    quotes = quotes_at(language, old, secret), quotes_at(language, new, place)
    return respelled(language, secret.of(old), *quotes)


def _place_of(old: str, secret: Span, new: str, start: int) -> Span | None:
    """Where the new code has the secret, or a value in its place."""
    value, line = secret.of(old), whole_lines(old, secret)
    lead, trail = old[line.start : secret.start], old[secret.end : line.end]
    word = (re.findall(r"\w{3,}", lead) or [""])[-1]

    def fit(place: Span) -> tuple[bool, float]:
        now = new[new.rfind("\n", 0, place.start) + 1 : place.start]
        return word in re.findall(r"\w{3,}", now)[-2:], ratio(now[-40:], lead[-40:])

    kept = re.compile(re.escape(value)).finditer(new, start)
    places = [Span(*each.span()) for each in kept]
    if whole := [
        each for each in places if _is_whole(new, each, trail) and (len(value) > 7 or fit(each)[0])
    ]:
        return max(whole, key=fit)
    values = [each for each in _values_like(lead, trail, old, new) if each.start >= start]
    values = [each for each in values if not _LOOKUP.search(each.of(new).replace("{{", ""))]
    named = [each for each in values if fit(each)[0]]
    return max(named, key=fit) if named else None


def _is_whole(text: str, value: Span, trail: str) -> bool:
    """Whether a value ends where the secret did, and is not the start of a longer one."""
    following = text[value.end : value.end + 1]
    return following in f"\"'`\n {trail[:1]}" and not text[value.start - 1 : value.start].isalnum()


def _values_like(lead: str, trail: str, old: str, new: str) -> list[Span]:
    """The new values that stand as the secret did: in a string with the same start, or bare."""
    line = f"{lead} {trail}"
    own = [
        each.content
        for each in literals_in(line)
        if each.content.start <= len(lead) < each.content.end
    ]
    inner = lead[own[0].start :] if own else lead.lstrip()
    closer = trail[: own[0].end - len(lead) - 1][:1] if own else trail[:2]
    values = []
    if inner.strip():
        end = rf"(?={re.escape(closer)})" if closer else "(?=[\"'`])" if own else "$"
        shape = rf"(?m){re.escape(inner[-12:])}([^\"'`\n].*?){end}"
        values += [Span(*found.span(1)) for found in re.finditer(shape, new)]
    if not (own and (inner or closer)):
        strings = (each.content for each in literals_in(new))
        values += [
            each
            for each in strings
            if (
                _BEFORE_A_KEY.search(lead)
                or not _BEFORE_A_KEY.search(new[max(each.start - 12, 0) : each.start])
            )
            and new[each.start - 1 : each.end + 1] not in old
        ]
    return values


def _is_given(value: str, instruction: str) -> bool:
    return bool(value) and re.search(rf"(?<!\w){re.escape(value)}(?!\w)", instruction) is not None


def _has_a_stand_in(old: str, secret: Span, new: str, target: Target) -> bool:
    """Whether the line that replaces the secret's has a made-up value, and no look-up."""
    line = whole_lines(old, secret).of(old)
    lines = [each for each in new.split("\n") if each not in old.split("\n")]
    successor = max(lines, key=lambda each: ratio(each, line), default="")
    if ratio(successor.strip(), line.replace(secret.of(old), "").strip()) < 40:
        return False
    known = words_of(target.snapshot.text, target.instruction)
    strings = [
        content.of(successor)
        for _, _, content in literals_in(successor)
        if not _BEFORE_A_KEY.search(successor[: content.start])
    ]
    made_up = [each for each in strings if each and each not in old and not _LOOKUP.search(each)]
    bare = re.findall(r"[=:(,]\s*([A-Za-z_]\w*)\s*(?:[,;)]|$)", successor)
    is_unknown = any(new.count(name) == 1 and name.isupper() and name not in known for name in bare)
    return is_unknown or any(not _is_given(each, target.instruction) for each in made_up)
