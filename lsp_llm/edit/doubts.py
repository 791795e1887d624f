"""The reasons not to apply an edit unasked. Each check gives its reason, or nothing.

They look at the code alone. No wording of a request makes an edit safe.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.fuzz import ratio

from lsp_llm.edit import comments
from lsp_llm.edit.blocks import surroundings
from lsp_llm.edit.gaps import is_ellipsis
from lsp_llm.edit.restoring import INVISIBLE
from lsp_llm.edit.target import Target
from lsp_llm.engine.loops import REPEATS, most_repeats
from lsp_llm.syntax.code import Code
from lsp_llm.syntax.definitions import outside_functions
from lsp_llm.syntax.fragments import jumps
from lsp_llm.syntax.languages import language_of
from lsp_llm.syntax.mentions import Mention, mention_at
from lsp_llm.syntax.outline import outline
from lsp_llm.text.diff import differences
from lsp_llm.text.lines import whole_lines
from lsp_llm.text.snapshot import Snapshot, Span
from lsp_llm.text.words import TOKEN, WORD, words_of

LOOPS = "the answer repeats itself"
LEAVES_OUT = "the answer leaves code out"
NOT_A_VERSION = "the answer is not a new version of the code"
_LEAST_WORDS_KEPT = 0.2
_FEWEST_WORDS_TO_COMPARE = 4
_SAME_LINE = 80
"""The percentage of itself that a line keeps through a small change."""
_CALL = re.compile(r"\w!?\(")
_CHATTER = re.compile(
    r"(?:I'm sorry|I am sorry|Sorry,|I apologi[sz]e|I can(?:not|'t)|As an AI|Unfortunately,"
    r"|Traceback \(most|\w*(?:Error|Exception): \w+ |error(?:\[\w+\])?: "
    r"|(?:\$ |sudo )?(?:pip3?|npm|yarn|apt|apt-get|brew|gem|cargo|go) (?:install|add|get) )"
)


class Difference(NamedTuple):
    """Lines of code that differ in more than their blanks and comments."""

    lines: range
    """Their numbers in the old document. For an insertion it is empty, at the next line."""
    old: list[str]
    new: list[str]


class Revision:
    """A target and its document's new text, both with `\\n` line ends, for the checks to read."""

    def __init__(self, target: Target, text: str, lines: Span) -> None:
        """`lines` are those that were selected or have changed."""
        window = surroundings(target.snapshot.text, lines)
        text = text[window.start : window.end + len(text) - len(target.snapshot.text)]
        self.target = target.within(window)
        self.before, self.after = self.target.snapshot, replace(target.snapshot, text=text)
        self.old = Span(lines.start - window.start, lines.end - window.start)
        self.new = Span(self.old.start, self.old.end + len(text) - len(self.before.text))
        self.old_code, self.new_code = self.old.of(self.before.text), self.new.of(text)
        self.first_line = text.count("\n", 0, self.old.start)

    @cached_property
    def differences(self) -> list[Difference]:
        was, now = (
            {number: line for number, line in enumerate(side, self.first_line) if line.strip()}
            for side in (_bare_lines(self.before, self.old), _bare_lines(self.after, self.new))
        )
        numbers = [*was, self.first_line + self.old_code.count("\n") + 1]
        old, new = list(was.values()), list(now.values())
        one, other = ([" ".join(TOKEN.findall(line)) for line in each] for each in (old, new))
        return [
            Difference(
                range(numbers[a], numbers[z - 1] + 1 if z > a else numbers[a]), old[a:z], new[b:y]
            )
            for (a, z), (b, y) in differences(one, other)
        ]

    def keeps(self, share: float) -> bool:
        """Whether the new code has this share of the old words, if those are enough to tell."""
        old = words_of(*_bare_lines(self.before, self.old))
        return len(old) < _FEWEST_WORDS_TO_COMPARE or len(
            old & words_of(self.new_code)
        ) >= share * len(old)

    @cached_property
    def mentions(self) -> dict[str, set[Mention]]:
        """What each word of the old lines is, where it stands."""
        code = Code(language_of(self.before), self.old_code)
        found: dict[str, set[Mention]] = {}
        counts = Counter[str]()
        for word in WORD.finditer(self.old_code):
            counts[word[0]] += 1
            if counts[word[0]] <= 4:
                found.setdefault(word[0], set()).add(mention_at(code, word.start()))
        return found


def doubts_about_addition(before: Snapshot, text: str, code: str) -> Iterator[str]:
    """What speaks against new code, which gives a file this text."""
    if _is_chatter(code, before.text):
        yield "the answer is not code"
    if most_repeats(code) >= REPEATS:
        yield LOOPS
    yield from _to_the_file(before, replace(before, text=text))


def doubts_about_revision(
    revision: Revision, may_drop: frozenset[str] = frozenset()
) -> Iterator[str]:
    """The gravest first. The lines in `may_drop` are known to be needless."""
    old, new = revision.old_code, revision.new_code
    if leaves_code_out(new, old):
        yield LEAVES_OUT
    if most_repeats(new) >= max(REPEATS, 2 * most_repeats(old)):
        yield LOOPS
    if _is_chatter(new, old) or not _is_a_version(revision):
        yield NOT_A_VERSION
    yield from _to_the_file(revision.before, revision.after)
    yield from _dropped_code(revision, may_drop)
    yield from _dropped_comments(revision)
    if len(INVISIBLE.findall(new)) < len(INVISIBLE.findall(old)) and not revision.target.faults:
        yield "it drops a zero-width character"


def leaves_code_out(code: str, original: str) -> bool:
    known = {line.strip() for line in original.split("\n")}
    return any(is_ellipsis(line) for line in code.split("\n") if line.strip() not in known)


def _is_chatter(new: str, old: str) -> bool:
    known = set(map(str.strip, old.split("\n")))
    first = next((line for line in map(str.strip, new.split("\n")) if line not in known), "")
    return bool(_CHATTER.match(first)) and first.split()[0] not in old


def _is_a_version(revision: Revision) -> bool:
    """Several lines, of which none is left, must be mostly the same words."""
    old = [line for line in _bare_lines(revision.before, revision.old) if words_of(line)]
    if language_of(revision.before).prose:
        return True
    is_all_new = len(old) > 2 and set(map(str.strip, old)).isdisjoint(
        map(str.strip, revision.new_code.split("\n"))
    )
    return revision.keeps(0.5 if is_all_new else _LEAST_WORDS_KEPT)


def _to_the_file(before: Snapshot, after: Snapshot) -> Iterator[str]:
    if outline(after).errors > outline(before).errors:
        yield "it adds syntax errors"
    had = _definitions(before)
    for (owner, name), count in _definitions(after).items():
        if 0 < had[owner, name] < count:
            yield f"it defines `{name}` a second time"


def _definitions(snapshot: Snapshot) -> Counter[tuple[str, str]]:
    """The owners and names of what is not local to a function."""
    found = outside_functions(outline(snapshot).definitions)
    return Counter((each.owner, each.name) for each in found)


def _dropped_code(revision: Revision, may_drop: frozenset[str]) -> Iterator[str]:
    """Lines that nothing replaces, or that give way to fewer which no longer do what they did."""
    added = words_of(*(line for each in revision.differences for line in each.new))
    left = words_of(*_bare_lines(revision.after, revision.new))
    rewritten = words_of(*(line for each in revision.differences if each.new for line in each.old))

    def is_a(word: str, kind: Mention) -> bool:
        return kind in revision.mentions.get(word, ())

    def is_lost(line: str, *, is_replaced: bool) -> bool:
        lost = {word for word in words_of(line) - added if not is_a(word, Mention("keyword"))}
        own = {word for word in lost if is_a(word, Mention("variable", True))}
        if is_replaced:
            return any(not word[0].isdigit() for word in lost - own)
        # A variable may go once its users do without it, or with the lines that only pass it on.
        is_inlined = words_of(line.partition("=")[0]) & (own & rewritten - left)
        is_unused = own - left and not _CALL.search(line)
        leaves_block = jumps(line) and not words_of(line) <= added
        return leaves_block or (bool(lost) and not (is_inlined or is_unused))

    for _, old, new in revision.differences:
        dropped = [
            line for line in old if line not in may_drop and is_lost(line, is_replaced=bool(new))
        ]
        if len(dropped) > len(new):
            yield f"it drops the code `{_shortened(dropped[0])}`"


def _dropped_comments(revision: Revision) -> Iterator[str]:
    """A comment may be reworded, or go with its code. The instruction's has done its job."""
    target, text = revision.target, revision.before.text
    runs = comments.runs_in(revision.before, revision.old)
    if comments.instruction(revision.before, target.span) == target.instruction:
        spent = comments.instruction_span(revision.before, target.span) or Span(0, 0)
        runs = [run for run in runs if not spent.start <= run.start < spent.end]
    new_runs = comments.runs_in(revision.after, revision.new)
    was = [" ".join(WORD.findall(run.of(text))) for run in runs]
    now = [" ".join(WORD.findall(run.of(revision.after.text))) for run in new_runs]
    all_kept = " ".join(now)
    lines = [line.strip() for line in _bare_lines(revision.after, revision.new)]
    for (a, z), (b, y) in differences(was, now):
        for run, said in zip(runs[a:z], was[a:z], strict=True):
            if said in all_kept or (z - a == y - b == 1) or words_of(said) & words_of(*now[b:y]):
                continue
            beside = text[whole_lines(text, run).start : run.start].strip()
            code = beside or text[run.end : revision.old.end].lstrip().partition("\n")[0]
            if not code or process.extractOne(code, lines, scorer=ratio, score_cutoff=_SAME_LINE):
                yield f"it drops the comment `{_shortened(said)}`"


def _bare_lines(snapshot: Snapshot, span: Span) -> list[str]:
    """The lines of a span without their comments and docstrings."""
    parts: list[str] = []
    position = span.start
    for comment in comments.commentary(snapshot, span):
        parts += snapshot.text[position : comment.start], "\n" * snapshot.text.count("\n", *comment)
        position = comment.end
    return ("".join(parts) + snapshot.text[position : span.end]).split("\n")


def _shortened(text: str, length: int = 50) -> str:
    text = text.strip().replace("`", "'")
    return text if len(text) <= length else text[: length - 1] + "…"
