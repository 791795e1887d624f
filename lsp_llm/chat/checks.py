"""The reasons not to apply a model's edit. Each check gives its reason, or nothing.

A refusal costs little, since the user still sees the diff. So a doubt is reason enough.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

from rapidfuzz.distance import OSA, Indel
from rapidfuzz.fuzz import ratio

from lsp_llm.chat.actions import Target
from lsp_llm.chat.code import INVISIBLE, elides
from lsp_llm.chat.comments import commentary, instruction
from lsp_llm.chat.loops import REPEATS, most_repeats
from lsp_llm.syntax.definitions import outside_functions
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.outline import adds_errors, outline
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.strings import unix_lines

NEAR_LINES = 2
"""How far from its diagnostic a fix may be. benchmarks/fix.py shows what a change here costs."""
LOOPS = "the answer repeats itself"
_NOT_CODE = "the answer is not a new version of the code"
_LEAST_KEPT_BY_A_FIX, _LEAST_KEPT_BY_A_REWRITE = 0.5, 0.2
_FEWEST_WORDS_TO_COMPARE = 4
_MOST_TOKENS_TO_MEND = _MOST_SIGNS_NAMED = 2
_SAME_COMMENT = 85
"""The percentage that a comment keeps when a word in it is corrected or renamed."""

_WORD = re.compile(r"\w+")
_TOKEN = re.compile(r"\w+|\S")
_OPERATOR = re.compile(r"[-+*/%.=&|^?!]")
_QUOTED_SIGNS = re.compile(r"""['"`\u2018]([^\w\s]{1,3}?)['"`\u2019]""")
_QUOTED_NAME = re.compile(r"""(?<=['"`\u2018])\w+(?=['"`\u2019])|(?<=: )\w+$""", re.MULTILINE)
_CHATTER = re.compile(
    r"(?:I'm sorry|I am sorry|Sorry,|I apologi[sz]e|I can(?:not|'t)|As an AI|Unfortunately,"
    r"|Traceback \(most|\w*(?:Error|Exception): \w+ |error(?:\[\w+\])?: "
    r"|(?:\$ |sudo )?(?:pip3?|npm|yarn|apt|apt-get|brew|gem|cargo|go) (?:install|add|get) )"
)
_ABOUT_COMMENTS = re.compile(r"comment|\bdoc|translat|spell|typo", re.IGNORECASE)
_ABOUT_INVISIBLES = re.compile(r"invisible|zero.width|unicode|\bU\+|character", re.IGNORECASE)
_UNKNOWN_NAME = re.compile(
    r"undefined|not defined|cannot find|undeclared|unresolved|no attribute|does not exist",
    re.IGNORECASE,
)
_ADVICE = re.compile(r"(?:did you mean|maybe you meant|help:|similar name).*", re.IGNORECASE)
_SYNTAX_FAULT = re.compile(r"syntax|expected|closed|closing|unterminated|missing \W", re.IGNORECASE)


class _Hunk(NamedTuple):
    """Lines that differ in more than their blanks."""

    lines: range
    """Their numbers in the old code. For an insertion it is empty, at the line that follows."""
    old: list[str]
    new: list[str]

    def lost_words(self) -> set[str]:
        return _words(*self.old) - _words(*self.new)


def objections_to_addition(before: Snapshot, after: str, code: str) -> Iterator[str]:
    """What speaks against new code, which makes a file's text `after`."""
    if _is_chatter(code, before.text):
        yield "the answer is not code"
    if most_repeats(code) >= REPEATS:
        yield LOOPS
    if adds_errors(before, after):
        yield "it adds syntax errors"
    yield from _defined_again(before, replace(before, text=after))


def objections_to_revision(target: Target, new: str, *, is_fix: bool) -> Iterator[str]:
    """What speaks against `new` in place of the target's code, the gravest first."""
    before, span, old = target.snapshot, target.span, unix_lines(target.code)
    after = replace(before, text=before.text[: span.start] + new + before.text[span.end :])
    new_span = Span(span.start, span.start + len(new))
    if elides(new, old):
        yield "the answer leaves code out"
    if most_repeats(new) >= max(REPEATS, 2 * most_repeats(old)):
        yield LOOPS
    if _is_chatter(new, old) or not _is_a_version(target, new, is_fix=is_fix):
        yield _NOT_CODE
    if adds_errors(before, after.text):
        yield "it adds syntax errors"
    yield from _defined_again(before, after)
    yield from _dropped_comments(target, after, new_span)
    invisibles_lost = len(INVISIBLE.findall(new)) < len(INVISIBLE.findall(old))
    if invisibles_lost and not _ABOUT_INVISIBLES.search(target.concern):
        yield "it drops a zero-width character"
    hunks = _hunks(_without_commentary(before, span), _without_commentary(after, new_span))
    yield from _dropped_code(target, after, hunks, is_fix=is_fix)
    if is_fix:
        yield from _beside_the_point(target, hunks)
        yield from _left_unfixed(target, after, new)


def _is_chatter(new: str, old: str) -> bool:
    first = new.strip().partition("\n")[0]
    return bool(_CHATTER.match(first)) and first.split()[0] not in old


def _is_a_version(target: Target, new: str, *, is_fix: bool) -> bool:
    old = _words(_without_commentary(target.snapshot, target.span))
    if len(old) < _FEWEST_WORDS_TO_COMPARE or (language_of(target.snapshot).prose and not is_fix):
        return True
    least = _LEAST_KEPT_BY_A_FIX if is_fix and not target.asks_for_removal else 0
    return len(old & _words(new)) >= max(least, _LEAST_KEPT_BY_A_REWRITE) * len(old)


def _defined_again(before: Snapshot, after: Snapshot) -> Iterator[str]:
    had = _definitions(before)
    for (owner, name), count in _definitions(after).items():
        if 0 < had[owner, name] < count:
            yield f"it defines `{name}` a second time"


def _definitions(snapshot: Snapshot) -> Counter[tuple[str, str]]:
    """The owners and names of what is not local to a function."""
    found = outside_functions(outline(snapshot).definitions)
    return Counter((each.owner, each.name) for each in found)


def _dropped_comments(target: Target, after: Snapshot, new_span: Span) -> Iterator[str]:
    if _ABOUT_COMMENTS.search(target.concern):
        return

    def said(snapshot: Snapshot, span: Span) -> list[str]:
        texts = (each.of(snapshot.text) for each in commentary(snapshot, span))
        return [" ".join(_WORD.findall(text)) for text in texts]

    kept = said(after, new_span)
    # The comment that gave the instruction has done its job.
    obeyed = target.request and target.request == instruction(target.snapshot, target.span)
    spent = _words(target.request, "AI LLM TODO FIXME ai llm todo fixme") if obeyed else set()
    all_kept = " ".join(kept)
    for comment in said(target.snapshot, target.span):
        if comment in all_kept or _words(comment) <= spent:
            continue
        if not any(ratio(comment, each) >= _SAME_COMMENT for each in kept):
            yield f"it drops the comment `{_shortened(comment)}`"


def _dropped_code(
    target: Target, after: Snapshot, hunks: list[_Hunk], *, is_fix: bool
) -> Iterator[str]:
    named, may_remove = _words(target.concern), target.asks_for_removal
    had, has = _definitions(target.snapshot), _definitions(after)
    if has.total() < had.total() and (is_fix or not may_remove):
        yield from (f"it drops `{name}`" for _, name in had - has if name not in named)
    added = _words(*(line for hunk in hunks for line in hunk.new))
    for hunk in hunks:
        lost = hunk.lost_words() - added
        shrinks = len(hunk.new) < len(hunk.old) if is_fix else not hunk.new
        concerned = may_remove or (not is_fix and _words(*hunk.old) & named)
        if lost and shrinks and not concerned:
            line = next(line for line in hunk.old if _words(line) & lost)
            yield f"it drops the code `{_shortened(line)}`"


def _beside_the_point(target: Target, hunks: list[_Hunk]) -> Iterator[str]:
    """A fix is at its diagnostic, or at another use of a name that the diagnostic quotes."""
    if not (faulty := target.faulty_lines):
        return
    named = set(_QUOTED_NAME.findall(target.concern))
    lines = unix_lines(target.code).split("\n")
    excused = named | _words(*(lines[number] for number in faulty))
    for hunk in hunks:
        reach = range(hunk.lines.start - NEAR_LINES, hunk.lines.stop + NEAR_LINES)
        if faulty.isdisjoint(reach) and not named & _words(*hunk.old, *hunk.new):
            yield "it changes code far from the diagnostic"
        elif hunk.lost_words() - excused:
            yield "it changes code that the diagnostic is not about"


def _left_unfixed(target: Target, after: Snapshot, new: str) -> Iterator[str]:
    """Two kinds of fault show in the text itself, so that their repair can be verified."""
    before = target.snapshot
    mended = outline(before).errors - outline(after).errors
    is_said = _SYNTAX_FAULT.search(target.concern) and outline(before).errors
    if is_said or (mended > 0 and target.diagnostics):
        if mended <= 0:
            yield "the syntax error is still there"
        elif not _only_mends_syntax(target, new):
            yield "it changes more than the syntax error needs"
        elif operator := _guessed_operator(target, new):
            yield f"it mends the syntax with `{operator}`, which the diagnostic does not ask for"
    if not _UNKNOWN_NAME.search(target.concern):
        return
    had, has = (Counter(_WORD.findall(each.text)) for each in (before, after))
    unknown = _QUOTED_NAME.findall(_ADVICE.sub("", target.concern))
    if _rewords_more_than(set(unknown), target, new):
        yield "it changes more than the unknown name needs"
    for name in set(unknown) & _words(target.code):
        if had[name] > 1 or len(name) < len("name"):
            continue
        meant = [word for word in had if OSA.distance(name, word, score_cutoff=1) == 1]
        if meant and (has[name] or not any(has[word] > had[word] for word in meant)):
            yield f"`{name}` looks like a misspelling of `{meant[0]}`, which it does not use"


def _rewords_more_than(unknown: set[str], target: Target, new: str) -> bool:
    """Whether a line loses other tokens than these names. It may gain some, as in `self.name`."""
    if not unknown or len(target.diagnostics) > len(unknown):
        return False
    for hunk in _hunks(unix_lines(target.code), new):
        old, now = (_TOKEN.findall("\n".join(lines)) for lines in (hunk.old, hunk.new))
        lost = {old[step.src_pos] for step in Indel.editops(old, now) if step.tag == "delete"}
        if unknown & {*old} and lost - unknown and not target.asks_for_removal:
            return True
    return False


def _only_mends_syntax(target: Target, new: str) -> bool:
    """Whether the edit is a token or two for each diagnostic, and rewords nothing else."""
    steps = Indel.distance(_TOKEN.findall(target.code), _TOKEN.findall(new))
    reworded = (_words(new) ^ _words(target.code)) - _words(target.concern)
    return steps <= _MOST_TOKENS_TO_MEND * len(target.diagnostics) and not reworded


def _guessed_operator(target: Target, new: str) -> str:
    """Any operator makes `a b` parse, each with another meaning. A list of them names none."""
    named = _QUOTED_SIGNS.findall(target.concern)
    allowed = "".join(named) if len(named) <= _MOST_SIGNS_NAMED else ""
    added = Counter(_OPERATOR.findall(new)) - Counter(_OPERATOR.findall(target.code))
    return next((each for each in added if each not in allowed), "")


def _without_commentary(snapshot: Snapshot, span: Span) -> str:
    """The code of a span, with each of its lines still in its place."""
    parts: list[str] = []
    position = span.start
    for comment in commentary(snapshot, span):
        parts.append(snapshot.text[position : comment.start])
        parts.append("\n" * unix_lines(comment.of(snapshot.text)).count("\n"))
        position = comment.end
    return unix_lines("".join(parts) + snapshot.text[position : span.end])


def _hunks(old: str, new: str) -> list[_Hunk]:
    numbered = [(number, line) for number, line in enumerate(old.split("\n")) if line.strip()]
    numbers = [number for number, _ in numbered] + [old.count("\n") + 1]
    was, now = [line for _, line in numbered], list(filter(str.strip, new.split("\n")))
    one, other = ([tuple(_TOKEN.findall(line)) for line in each] for each in (was, now))
    return [
        _Hunk(range(numbers[a], numbers[z - 1] + 1 if z > a else numbers[a]), was[a:z], now[b:y])
        for kind, a, z, b, y in SequenceMatcher(None, one, other).get_opcodes()
        if kind != "equal"
    ]


def _words(*texts: str) -> set[str]:
    return {word for text in texts for word in _WORD.findall(text)}


def _shortened(text: str, length: int = 50) -> str:
    text = text.strip().replace("`", "'")
    return text if len(text) <= length else text[: length - 1] + "…"
