"""The reasons to doubt a fix. It should do what its diagnostics ask, and nothing else.

A syntax error and an unknown name show in the code itself, so their repair can be verified.
"""

import re
from collections import Counter
from collections.abc import Iterator

from rapidfuzz.distance import OSA, Indel, Levenshtein

from lsp_llm.edit.doubts import NOT_A_VERSION, Revision, doubts_about_revision
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.mentions import Mention, is_in_import, mention_at
from lsp_llm.syntax.outline import outline
from lsp_llm.text.change import FileChange
from lsp_llm.text.edit import Edit
from lsp_llm.text.lines import whole_lines
from lsp_llm.text.words import TOKEN, WORD, words_of

NEAR_LINES = 2
"""How far from its diagnostic a fix may be. benchmarks/fix.py shows what a change here costs."""
_LEAST_WORDS_KEPT = 0.5
_MOST_TOKENS_TO_MEND = _MOST_SIGNS_NAMED = 2
_SHORTEST_MISSPELLING = 4
_MOST_USES_LOOKED_AT = 32
_FAR = "it changes code far from the diagnostic"
_MORE_THAN_THE_NAME = "it changes more than the unknown name needs"
_OPERATOR = re.compile(r"[-+*/%.=&|^?!]")
_QUOTED_NAME = re.compile(r"""(?<=['"`\u2018])\w+(?=['"`\u2019])|(?<=: )\w+$""", re.MULTILINE)
_QUOTED_SIGNS = re.compile(r"""['"`\u2018]([^\w\s]{1,3}?)['"`\u2019]""")


def doubts_about_fix(revision: Revision) -> Iterator[str]:
    fix = _Fix(revision)
    needless = fix.needless_lines()
    yield from doubts_about_revision(revision, needless)
    if not needless and not revision.keeps(_LEAST_WORDS_KEPT):
        yield NOT_A_VERSION
    yield from fix.beside_the_point()
    yield from fix.about_the_syntax()
    yield from fix.about_unknown_names()


class _Fix:
    def __init__(self, revision: Revision) -> None:
        self._revision, self._target = revision, revision.target
        text = revision.before.text
        self._code = Code(language_of(revision.before), text)
        self._said = "\n".join(self._target.diagnostics)
        self._marked = {
            each.of(text) for each in self._target.faults if WORD.fullmatch(each.of(text))
        }
        self._quoted = set(_QUOTED_NAME.findall(self._said))
        self._names = (self._quoted | self._marked) & words_of(revision.old_code)
        first = text.count("\n", 0, self._target.span.start)
        self._faulty = {first + number for number in self._target.faulty_lines}

    def needless_lines(self) -> frozenset[str]:
        """Those that only declare a name which a diagnostic is about, and which nothing uses."""
        text, left = self._code.text, words_of(self._revision.after.text)
        found = (at for name in self._names - left for at in self._declarations(name))
        spans = (outline(self._revision.before).statements_at(at)[:1] for at in found)
        lines = (whole_lines(text, span).of(text) for each in spans for span in each)
        return frozenset(line for each in lines for line in each.split("\n"))

    def beside_the_point(self) -> Iterator[str]:
        """A fix is at its diagnostic, or at another use of a name that the diagnostic quotes."""
        revision, faulty = self._revision, self._faulty
        if not faulty:
            return
        lines = revision.before.text.split("\n")
        excused = self._names | words_of(*self.needless_lines(), *(lines[n] for n in faulty))
        for numbers, old, new in revision.differences:
            reach = range(numbers.start - NEAR_LINES, numbers.stop + NEAR_LINES)
            if faulty.isdisjoint(reach) and not (self._names | self._quoted) & words_of(*old, *new):
                yield _FAR
            elif words_of(*old) - words_of(*new) - excused:
                yield "it changes code that the diagnostic is not about"
        if not revision.differences:
            edit = Edit(revision.old.start, revision.old_code, revision.new_code)
            for line, removed, _ in FileChange(revision.before, (edit,)).hunks():
                if any(
                    min(abs(n - each) for each in faulty) > NEAR_LINES
                    for n in (line, line + len(removed))
                ):
                    yield _FAR

    def about_the_syntax(self) -> Iterator[str]:
        """Each diagnostic is worth a token or two in one place."""
        revision, count = self._revision, len(self._target.diagnostics)
        if outline(revision.after).errors >= outline(revision.before).errors:
            if any(self._code.errors_in(each) for each in self._target.faults) and not self._names:
                yield "the syntax error is still there"
            return
        old, now = TOKEN.findall(revision.old_code), TOKEN.findall(revision.new_code)
        places = sum(step.tag != "equal" for step in Levenshtein.opcodes(old, now))
        had, has = (Counter(filter(WORD.match, each)) for each in (old, now))
        reworded = {*(had - has), *(has - had)} - self._quoted
        is_large = places > count or Indel.distance(old, now) > _MOST_TOKENS_TO_MEND * count
        if count and (reworded or is_large):
            yield "it changes more than the syntax error needs"
        # Any operator makes `a b` parse, each with another meaning. A list of them names none.
        named = _QUOTED_SIGNS.findall(self._said)
        allowed = "".join(named) if len(named) <= _MOST_SIGNS_NAMED else ""
        for sign in Counter(filter(_OPERATOR.match, now)) - Counter(old) if count else ():
            if sign not in allowed:
                yield f"it mends the syntax with `{sign}`, which the diagnostic does not ask for"

    def about_unknown_names(self) -> Iterator[str]:
        revision, target = self._revision, self._target
        had, has = (Counter(WORD.findall(each.text)) for each in (revision.before, revision.after))
        names, misspelled = set(), set()
        for name in sorted(filter(self._is_undeclared, self._names)):
            is_rare = had[name] == 1 and len(name) >= _SHORTEST_MISSPELLING
            meant = (
                [w for w in had if OSA.distance(name, w, score_cutoff=1) == 1] if is_rare else []
            )
            # A message may also quote a built-in, as in one about its arguments.
            if meant or self._quoted == {name} or name in self._marked & self._quoted:
                names.add(name)
            if meant:
                misspelled.add(name)
                if has[name] or not any(has[word] > had[word] for word in meant):
                    yield (
                        f"`{name}` looks like a misspelling of `{meant[0]}`, which it does not use"
                    )
        if not names or len(target.diagnostics) > len(names) or target.instruction:
            return
        old, now = TOKEN.findall(revision.old_code), TOKEN.findall(revision.new_code)
        if misspelled == names and Levenshtein.distance(old, now) > len(names):
            yield _MORE_THAN_THE_NAME
        # Lines may define a name or qualify it, as `self.name` does, but lose no other token.
        for _, *sides in revision.differences:
            old, now = (TOKEN.findall("\n".join(lines)) for lines in sides)
            lost = {old[step.src_pos] for step in Indel.editops(old, now) if step.tag == "delete"}
            if lost - names or names.isdisjoint((*old, *now)):
                yield _MORE_THAN_THE_NAME

    def _declarations(self, name: str) -> list[int]:
        uses = self._code.find(name)[:_MOST_USES_LOOKED_AT]
        return [
            at for at in uses if mention_at(self._code, at).declares or is_in_import(self._code, at)
        ]

    def _is_undeclared(self, name: str) -> bool:
        uses = self._code.find(name, self._revision.old)
        kinds = {mention_at(self._code, at) for at in uses[:_MOST_USES_LOOKED_AT]}
        is_marked_member = name in self._marked and Mention("member") in kinds
        return (is_marked_member or Mention("variable") in kinds) and not self._declarations(name)
