"""A typist who makes a commit's changes key by key, and takes proposals while they are right."""

import re
import time
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple, Protocol

from rapidfuzz.distance import Levenshtein

from benchmarks.next_edit.commits import Case, changes
from lsp_llm.suggest.next_edit.tokens import smallest
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Span

_TOKEN = re.compile(r"\w+|[^\S\n]+|.", re.DOTALL)
_symbols: dict[str, str] = {}


class Proposal(NamedTuple):
    """An edit in a file. One that changes nothing is a jump."""

    path: str
    edit: Edit
    placeholder: Span | None = None

    def typed_over(self) -> Edit:
        """The edit once a key has replaced its placeholder."""
        start, end = self.placeholder or (0, 0)
        return replace(self.edit, new=self.edit.new[:start] + self.edit.new[end:])


class System(Protocol):
    def begin(self, case: Case) -> None: ...

    def edit(self, path: str, edit: Edit) -> None: ...

    def ask(self, path: str, cursor: int) -> Proposal | None:
        """The first proposal."""


@dataclass
class Tally:
    later: int = 0
    """The changes after each case's first."""
    made: int = 0
    shown: int = 0
    right: int = 0
    led: int = 0
    """Of the right ones, those that spared no change: jumps, and placeholders to type over."""
    waits: list[float] = field(default_factory=list)


def replay(case: Case, system: System, tally: Tally, skipped: int = 0) -> None:
    """Goes from top to bottom. With `skipped`, that many changes of each file are left to last."""
    texts = dict(case.before)
    total, typed = sum(len(changes(texts[path], case.after[path])) for path in texts), 0
    system.begin(case)

    def make(path: str, edit: Edit) -> None:
        texts[path] = edit.applied_to(texts[path])
        system.edit(path, edit)

    for path in case.before:
        while remaining := changes(texts[path], case.after[path]):
            edit = smallest(remaining[skipped if skipped < len(remaining) else 0])
            for key in keys(edit):
                make(path, key)
            typed += 1
            here = path
            while True:
                asked = time.monotonic()
                proposal = system.ask(here, edit.new_end)
                tally.waits.append(time.monotonic() - asked)
                tally.shown += proposal is not None
                if not proposal or proposal[0] not in texts:
                    break
                here, edit, _ = proposal
                if not is_right(texts[here], edit, case.after[here]):
                    leads = leads_the_way(texts[here], proposal, case.after[here])
                    tally.right, tally.led = tally.right + leads, tally.led + leads
                    break
                tally.right += 1
                make(here, edit)
    tally.later += total - 1
    tally.made += max(total - typed, 0)


def keys(edit: Edit) -> list[Edit]:
    """The old text is deleted at once, and the new is typed a character at a time."""
    deletion = [Edit(edit.start, edit.old, "")] if edit.old else []
    return deletion + [Edit(at, "", key) for at, key in enumerate(edit.new, edit.start)]


def is_right(text: str, edit: Edit, goal: str) -> bool:
    """Whether an edit lies on a shortest way to the goal, counted in tokens."""
    start, step, end = map(_symbols_of, (text, edit.applied_to(text), goal))
    whole, first, rest = (
        Levenshtein.distance(one, other, score_hint=32)
        for one, other in ((start, end), (start, step), (step, end))
    )
    return first > 0 and first + rest == whole


def leads_the_way(text: str, proposal: Proposal, goal: str) -> bool:
    """Whether a jump is to a line that is yet to change, or all but a placeholder is right."""
    edit = proposal.edit
    if edit.old or edit.new:
        return bool(proposal.placeholder) and is_right(text, proposal.typed_over(), goal)
    return any(each.start <= edit.start < each.old_end for each in changes(text, goal))


def _symbols_of(text: str) -> str:
    return "".join(map(_symbols_of_line, text.splitlines(keepends=True)))


@cache
def _symbols_of_line(line: str) -> str:
    """One character for each token, since rapidfuzz compares strings fastest."""
    return "".join(_symbols.setdefault(token, chr(len(_symbols))) for token in _TOKEN.findall(line))
