"""What the user made of earlier proposals: those they took, undid, dismissed or worked past."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from lsp_llm.suggest.next_edit.examples import AcceptedText, Step
from lsp_llm.suggest.next_edit.next_edit import SURE, NextEdit
from lsp_llm.suggest.next_edit.tokens import tokens_of
from lsp_llm.suggest.next_edit.weighing import IGNORED, weighed
from lsp_llm.text.delta import Delta
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Span

_KEPT = 128
_DISMISSALS_TO_END_A_CHANGE = 2


@dataclass(frozen=True)
class _Record:
    """A proposal, known by its place and by the change as a rule found it."""

    uri: str
    span: Span
    texts: tuple[str, str]
    occasion: object = None
    """The edit after which it was shown."""

    @classmethod
    def of(cls, found: NextEdit) -> Self:
        edit = found.edit
        return cls(found.snapshot.uri, edit.span, (edit.old, edit.new or found.message))

    def after(self, delta: Delta) -> Self:
        return replace(self, span=delta.moved(self.span)) if self.uri == delta.after.uri else self


class Feedback:
    """Remembers the proposals that were taken, and those that should not come back."""

    def __init__(self) -> None:
        self._offered: list[tuple[NextEdit, _Record]] = []
        self._shown: list[_Record] = []
        self._dismissed: list[_Record] = []
        self._taken: list[tuple[AcceptedText, str, _Record]] = []
        """Each with the text that it replaced."""

    @property
    def taken(self) -> list[AcceptedText]:
        return [each for each, _, _ in self._taken]

    def offer(self, offered: Sequence[tuple[NextEdit, NextEdit]], newest: Step) -> None:
        """Each proposal, with what it was before a model wrote any of it. The first is shown."""
        self._offered = [(each, _Record.of(found)) for each, found in offered]
        occasion = _occasion(newest)
        others = [each for each in self._shown[-_KEPT:] if each.occasion != occasion]
        self._shown = [*others, replace(self._offered[0][1], occasion=occasion)]

    def dismiss(self, proposal: NextEdit) -> None:
        known = (record for each, record in self._offered if each.change == proposal.change)
        self._dismissed = [*self._dismissed[-_KEPT:], next(known, _Record.of(proposal))]

    def follow(self, delta: Delta) -> NextEdit | None:
        """Keeps each at its place. Returns the proposal that the delta makes, if it makes one."""
        if not delta.edits:
            return None
        uri = delta.after.uri
        self._dismissed = [each.after(delta) for each in self._dismissed]
        # A proposal whose place is edited was taken, in some way.
        self._shown = [
            each.after(delta)
            for each in self._shown
            if each.uri != uri or not any(_meets(edit, each.span) for edit in delta.edits)
        ]
        self._follow_taken(delta)
        offered, self._offered = self._offered, []
        for proposal, record in offered:
            if _makes(delta, proposal):
                edit = proposal.edit
                taken = AcceptedText(uri, Span(edit.start, edit.new_end), proposal.kind)
                self._taken = [*self._taken[-_KEPT:], (taken, edit.old, record)]
                return proposal
        return None

    def filtered(self, found: list[NextEdit], newest: Step) -> list[NextEdit]:
        """Those that are still worth proposing, less sure if their like was ignored."""
        occasion = _occasion(newest)
        ignored = [replace(r, occasion=None) for r in self._shown if r.occasion != occasion]
        just_made = {(example.old, example.new) for example in newest.examples}
        kept = []
        for each in found:
            it = _Record.of(each)
            refusals = 0 if each.is_jump else sum(r.texts == it.texts for r in self._dismissed)
            if it in self._dismissed or refusals >= _DISMISSALS_TO_END_A_CHANGE:
                continue
            if not each.evidence:
                is_wanted_again = tuple(tokens_of(text).texts for text in it.texts) in just_made
                chances = 2 if each.confidence >= SURE else 1
                kept += [each] if is_wanted_again or ignored.count(it) < chances else []
            elif it not in ignored:
                has_ignored_like = refusals or any(other.texts == it.texts for other in ignored)
                evidence = {**each.evidence, IGNORED: bool(has_ignored_like)}
                kept.append(replace(each, evidence=evidence, confidence=weighed(evidence)))
        return kept

    def _follow_taken(self, delta: Delta) -> None:
        """One that is undone counts as dismissed."""
        kept = []
        for taken, old, record in self._taken:
            if taken.uri == delta.after.uri:
                span = delta.moved(taken.span)
                restored = Span(span.start, span.start + len(old))
                is_edited = any(_meets(edit, taken.span) for edit in delta.edits)
                is_undone = span == restored or _growth(delta) == len(old) - (span[1] - span[0])
                if is_edited and is_undone and restored.of(delta.after.text) == old:
                    self._dismissed.append(replace(record, uri=taken.uri, span=restored))
                    continue
                taken = taken._replace(span=span)
            kept.append((taken, old, record))
        self._taken = kept


def _makes(delta: Delta, proposal: NextEdit) -> bool:
    """By the texts, since its file may have been opened only afterwards."""
    edit, file = proposal.edit, proposal.change.files[0]
    return (
        _growth(delta) == len(edit.new) - len(edit.old)
        and delta.after.text.startswith(edit.new, edit.start)
        and (delta.before.text, delta.after.text) == (file.base.text, file.result)
    )


def _growth(delta: Delta) -> int:
    return len(delta.after.text) - len(delta.before.text)


def _meets(edit: Edit, span: Span) -> bool:
    return edit.start <= span.end and span.start <= edit.old_end


def _occasion(step: Step) -> object:
    """What stays the same about an edit while the user types on in it."""
    return step.page.snapshot.uri, step.span.start, step.before
