"""What the user made of earlier proposals: those they dismissed, and those they worked past."""

from dataclasses import dataclass, replace

from lsp_llm.suggest.next_edit.candidate import SURE, Candidate
from lsp_llm.suggest.next_edit.examples import Step
from lsp_llm.suggest.next_edit.tokens import tokens_of
from lsp_llm.suggest.next_edit.weighing import IGNORED, weighed
from lsp_llm.suggest.suggestion import Suggestion
from lsp_llm.text.delta import Delta
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Span

_KEPT = 128
_DISMISSALS_TO_END_A_CHANGE = 2


@dataclass(frozen=True)
class _Verdict:
    uri: str
    span: Span
    change: tuple[str, str]
    occasion: object = None
    """The edit after which it was proposed. None if it was dismissed."""


class Verdicts:
    """Remembers the proposals that should not come back."""

    def __init__(self) -> None:
        self._dismissed: list[_Verdict] = []
        self._shown: list[_Verdict] = []

    def dismiss(self, place: Suggestion, edit: Edit) -> None:
        """`edit` is the change as it was found, before a model wrote any of it."""
        verdict = _Verdict(place.uri, place.span, (edit.old, edit.new))
        self._dismissed = [*self._dismissed[-_KEPT:], verdict]

    def shown(self, candidate: Candidate, newest: Step) -> None:
        occasion = _occasion(newest)
        others = [each for each in self._shown[-_KEPT:] if each.occasion != occasion]
        self._shown = [*others, replace(_verdict_on(candidate), occasion=occasion)]

    def follow(self, change: Delta) -> None:
        """Keeps each at its place. A proposal whose place is edited was taken, in some way."""
        uri = change.after.uri
        for edit in change.edits:
            self._shown = [
                each
                for each in self._shown
                if each.uri != uri or each.span.end < edit.start or edit.old_end < each.span.start
            ]
            for verdicts in (self._dismissed, self._shown):
                verdicts[:] = (
                    replace(each, span=edit.moved(each.span)) if each.uri == uri else each
                    for each in verdicts
                )

    def applied_to(self, found: list[Candidate], newest: Step) -> list[Candidate]:
        """The candidates that are still worth proposing, less sure if their like was ignored."""
        occasion = _occasion(newest)
        ignored = [replace(v, occasion=None) for v in self._shown if v.occasion != occasion]
        just_made = {(example.old, example.new) for example in newest.examples}
        kept = []
        for candidate in found:
            it = _verdict_on(candidate)
            refusals = sum(each.change == it.change for each in self._dismissed)
            if it in self._dismissed or refusals >= _DISMISSALS_TO_END_A_CHANGE:
                continue
            if not candidate.evidence:
                is_wanted_again = tuple(tokens_of(text).texts for text in it.change) in just_made
                chances = 2 if candidate.confidence >= SURE else 1
                kept += [candidate] if is_wanted_again or ignored.count(it) < chances else []
            elif it not in ignored:
                has_ignored_like = refusals or any(each.change == it.change for each in ignored)
                evidence = {**candidate.evidence, IGNORED: bool(has_ignored_like)}
                kept.append(replace(candidate, evidence=evidence, confidence=weighed(evidence)))
        return kept


def _verdict_on(candidate: Candidate) -> _Verdict:
    place, edit = candidate.page.suggestion(candidate.edit), candidate.edit
    return _Verdict(place.uri, place.span, (edit.old, edit.new))


def _occasion(step: Step) -> object:
    """What stays the same about an edit while the user types on in it."""
    return step.page.snapshot.uri, step.span.start, step.before
