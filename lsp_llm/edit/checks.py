"""The reasons not to apply a model's edit. Each check gives its reason, or nothing.

A refusal costs little, since the user still sees the diff. So a doubt is reason enough.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from rapidfuzz.fuzz import ratio

from lsp_llm.edit.code import INVISIBLE, elides
from lsp_llm.edit.comments import commentary, instruction
from lsp_llm.edit.hunks import WORD, Hunk, hunks_between, words_of
from lsp_llm.edit.repairs import QUOTED_NAME, objections_to_repair
from lsp_llm.edit.target import Target
from lsp_llm.engine.loops import REPEATS, most_repeats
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
_SAME_COMMENT = 85
"""The percentage that a comment keeps when a word in it is corrected or renamed."""

_CHATTER = re.compile(
    r"(?:I'm sorry|I am sorry|Sorry,|I apologi[sz]e|I can(?:not|'t)|As an AI|Unfortunately,"
    r"|Traceback \(most|\w*(?:Error|Exception): \w+ |error(?:\[\w+\])?: "
    r"|(?:\$ |sudo )?(?:pip3?|npm|yarn|apt|apt-get|brew|gem|cargo|go) (?:install|add|get) )"
)
_ABOUT_COMMENTS = re.compile(r"comment|\bdoc|translat|spell|typo", re.IGNORECASE)
_ABOUT_INVISIBLES = re.compile(r"invisible|zero.width|unicode|\bU\+|character", re.IGNORECASE)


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
    hunks = hunks_between(_without_commentary(before, span), _without_commentary(after, new_span))
    yield from _dropped_code(target, after, hunks, is_fix=is_fix)
    if is_fix:
        yield from _beside_the_point(target, hunks)
        yield from objections_to_repair(target, after, new)


def _is_chatter(new: str, old: str) -> bool:
    first = new.strip().partition("\n")[0]
    return bool(_CHATTER.match(first)) and first.split()[0] not in old


def _is_a_version(target: Target, new: str, *, is_fix: bool) -> bool:
    old = words_of(_without_commentary(target.snapshot, target.span))
    if len(old) < _FEWEST_WORDS_TO_COMPARE or (language_of(target.snapshot).prose and not is_fix):
        return True
    least = _LEAST_KEPT_BY_A_FIX if is_fix and not target.asks_for_removal else 0
    return len(old & words_of(new)) >= max(least, _LEAST_KEPT_BY_A_REWRITE) * len(old)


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
        return [" ".join(WORD.findall(text)) for text in texts]

    kept = said(after, new_span)
    # The comment that gave the instruction has done its job.
    obeyed = target.instruction and target.instruction == instruction(target.snapshot, target.span)
    spent = words_of(target.instruction, "AI LLM TODO FIXME ai llm todo fixme") if obeyed else set()
    all_kept = " ".join(kept)
    for comment in said(target.snapshot, target.span):
        if comment in all_kept or words_of(comment) <= spent:
            continue
        if not any(ratio(comment, each) >= _SAME_COMMENT for each in kept):
            yield f"it drops the comment `{_shortened(comment)}`"


def _dropped_code(
    target: Target, after: Snapshot, hunks: list[Hunk], *, is_fix: bool
) -> Iterator[str]:
    named, may_remove = words_of(target.concern), target.asks_for_removal
    had, has = _definitions(target.snapshot), _definitions(after)
    if has.total() < had.total() and (is_fix or not may_remove):
        yield from (f"it drops `{name}`" for _, name in had - has if name not in named)
    added = words_of(*(line for hunk in hunks for line in hunk.new))
    for hunk in hunks:
        lost = hunk.lost_words() - added
        shrinks = len(hunk.new) < len(hunk.old) if is_fix else not hunk.new
        concerned = may_remove or (not is_fix and words_of(*hunk.old) & named)
        if lost and shrinks and not concerned:
            line = next(line for line in hunk.old if words_of(line) & lost)
            yield f"it drops the code `{_shortened(line)}`"


def _beside_the_point(target: Target, hunks: list[Hunk]) -> Iterator[str]:
    """A fix is at its diagnostic, or at another use of a name that the diagnostic quotes."""
    if not (faulty := target.faulty_lines):
        return
    named = set(QUOTED_NAME.findall(target.concern))
    lines = unix_lines(target.code).split("\n")
    excused = named | words_of(*(lines[number] for number in faulty))
    for hunk in hunks:
        reach = range(hunk.lines.start - NEAR_LINES, hunk.lines.stop + NEAR_LINES)
        if faulty.isdisjoint(reach) and not named & words_of(*hunk.old, *hunk.new):
            yield "it changes code far from the diagnostic"
        elif hunk.lost_words() - excused:
            yield "it changes code that the diagnostic is not about"


def _without_commentary(snapshot: Snapshot, span: Span) -> str:
    """The code of a span, with each of its lines still in its place."""
    parts: list[str] = []
    position = span.start
    for comment in commentary(snapshot, span):
        parts.append(snapshot.text[position : comment.start])
        parts.append("\n" * unix_lines(comment.of(snapshot.text)).count("\n"))
        position = comment.end
    return unix_lines("".join(parts) + snapshot.text[position : span.end])


def _shortened(text: str, length: int = 50) -> str:
    text = text.strip().replace("`", "'")
    return text if len(text) <= length else text[: length - 1] + "…"
