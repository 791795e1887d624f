"""Two kinds of fault show in the text itself, so that their repair can be verified.

They are a syntax error and an unknown name. A fix of either must do that, and nothing else.
"""

import re
from collections import Counter
from collections.abc import Iterator

from rapidfuzz.distance import OSA, Indel, Levenshtein

from lsp_llm.edit.hunks import TOKEN, WORD, hunks_between, words_of
from lsp_llm.edit.target import Target
from lsp_llm.syntax.outline import outline
from lsp_llm.text.snapshot import Snapshot
from lsp_llm.text.strings import unix_lines

QUOTED_NAME = re.compile(r"""(?<=['"`\u2018])\w+(?=['"`\u2019])|(?<=: )\w+$""", re.MULTILINE)

_MOST_TOKENS_TO_MEND = _MOST_SIGNS_NAMED = 2
_SHORTEST_MISSPELLING = 4
_MORE_THAN_THE_NAME = "it changes more than the unknown name needs"
_OPERATOR = re.compile(r"[-+*/%.=&|^?!]")
_QUOTED_SIGNS = re.compile(r"""['"`\u2018]([^\w\s]{1,3}?)['"`\u2019]""")
_UNKNOWN_NAME = re.compile(
    r"undefined|not defined|cannot find|undeclared|unresolved|no attribute|does not exist",
    re.IGNORECASE,
)
_ADVICE = re.compile(r"(?:did you mean|maybe you meant|help:|similar name).*", re.IGNORECASE)
_SYNTAX_FAULT = re.compile(r"syntax|expected|closed|closing|unterminated|missing \W", re.IGNORECASE)


def objections_to_repair(target: Target, after: Snapshot, new: str) -> Iterator[str]:
    """What speaks against `new` as a fix of the target's diagnostics."""
    errors = outline(target.snapshot).errors
    is_mended = outline(after).errors < errors
    if is_mended and target.diagnostics:
        yield from _to_mended_syntax(target, new)
    elif errors and not is_mended and _SYNTAX_FAULT.search(target.concern):
        yield "the syntax error is still there"
    if _UNKNOWN_NAME.search(target.concern):
        quoted = QUOTED_NAME.findall(_ADVICE.sub("", target.concern))
        yield from _to_resolved_names(set(quoted) & words_of(target.code), target, after, new)


def _to_mended_syntax(target: Target, new: str) -> Iterator[str]:
    """Each diagnostic is worth a token or two in one place."""
    old, now, faults = TOKEN.findall(target.code), TOKEN.findall(new), len(target.diagnostics)
    places = sum(step.tag != "equal" for step in Levenshtein.opcodes(old, now))
    had, has = (Counter(WORD.findall(each)) for each in (target.code, new))
    reworded = {*(had - has), *(has - had)} - {*QUOTED_NAME.findall(target.concern)}
    if reworded or places > faults or Indel.distance(old, now) > _MOST_TOKENS_TO_MEND * faults:
        yield "it changes more than the syntax error needs"
    elif operator := _guessed_operator(target, new):
        yield f"it mends the syntax with `{operator}`, which the diagnostic does not ask for"


def _guessed_operator(target: Target, new: str) -> str:
    """Any operator makes `a b` parse, each with another meaning. A list of them names none."""
    named = _QUOTED_SIGNS.findall(target.concern)
    allowed = "".join(named) if len(named) <= _MOST_SIGNS_NAMED else ""
    added = Counter(_OPERATOR.findall(new)) - Counter(_OPERATOR.findall(target.code))
    return next((each for each in added if each not in allowed), "")


def _to_resolved_names(names: set[str], target: Target, after: Snapshot, new: str) -> Iterator[str]:
    had, has = (Counter(WORD.findall(each.text)) for each in (target.snapshot, after))
    misspelled = set()
    for name in sorted(names):
        if had[name] > 1 or len(name) < _SHORTEST_MISSPELLING:
            continue
        if meant := [word for word in had if OSA.distance(name, word, score_cutoff=1) == 1]:
            misspelled.add(name)
            if has[name] or not any(has[word] > had[word] for word in meant):
                yield f"`{name}` looks like a misspelling of `{meant[0]}`, which it does not use"
    is_all_that_is_asked = len(target.diagnostics) <= len(names) and not target.instruction
    if not names or not is_all_that_is_asked:
        return
    if misspelled == names:
        if Levenshtein.distance(TOKEN.findall(target.code), TOKEN.findall(new)) > len(names):
            yield _MORE_THAN_THE_NAME
    elif _changes_more_than(names, unix_lines(target.code), new):
        yield _MORE_THAN_THE_NAME


def _changes_more_than(names: set[str], code: str, new: str) -> bool:
    """Lines may define a name or qualify it, as `self.name` does, but lose no other token."""
    for hunk in hunks_between(code, new):
        old, now = (TOKEN.findall("\n".join(lines)) for lines in (hunk.old, hunk.new))
        lost = {old[step.src_pos] for step in Indel.editops(old, now) if step.tag == "delete"}
        if lost - names or names.isdisjoint((*old, *now)):
            return True
    return False
