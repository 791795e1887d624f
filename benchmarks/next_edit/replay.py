"""A typist who makes a commit's changes key by key, and takes proposals while they are right."""

import time
from dataclasses import dataclass, field
from typing import Protocol

from benchmarks.next_edit.commits import Case
from lsp_llm.evaluation.places import changes
from lsp_llm.evaluation.proposed_edit import ProposedEdit, is_right, leads_the_way
from lsp_llm.suggest.next_edit.tokens import smallest
from lsp_llm.text.edit import Edit


class System(Protocol):
    def begin(self, case: Case) -> None: ...

    def edit(self, path: str, edit: Edit) -> None: ...

    def ask(self, path: str, cursor: int) -> ProposedEdit | None:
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
