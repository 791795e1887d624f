"""Brings the calls of a function into line with its changed parameters, or with its `async`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from lsp_llm.semantics.names import Declared, Truth, refers_to
from lsp_llm.semantics.references import ReferenceQuery
from lsp_llm.suggest.next_edit.arguments import bound_arguments, mended_arguments
from lsp_llm.suggest.next_edit.examples import Step
from lsp_llm.suggest.next_edit.next_edit import LIKELY, SURE, NextEdit
from lsp_llm.suggest.next_edit.page import Page
from lsp_llm.suggest.next_edit.tokens import smallest
from lsp_llm.syntax import awaiting, calls
from lsp_llm.syntax.calls import Call, Parameter, Signature
from lsp_llm.text.edit import Edit
from lsp_llm.text.snapshot import Span

_MAX_CALLS = 60


@dataclass(frozen=True)
class ChangedSignature:
    """A function's header before and after a recent edit."""

    step: Step
    old: tuple[Parameter, ...]
    """Those that were only renamed have their new names."""
    before: Signature
    new: Signature

    @property
    def became_async(self) -> bool:
        return self.new.is_async and not self.before.is_async

    @property
    def changes_arguments(self) -> bool:
        names, new_names = ([p.name for p in each] for each in (self.old, self.new.parameters))
        is_replaced = len(names) == len(new_names) and set(names) != set(new_names)
        return names != new_names and not is_replaced

    @cached_property
    def target(self) -> Declared:
        return Declared(self.step.page.file, self.new.named_at, self.new.name)

    @cached_property
    def overloads(self) -> list[Signature]:
        return calls.overloads_of(self.step.page.code, self.new)

    def is_called_at(self, page: Page, offset: int, call: Call) -> Truth:
        """Types choose among overloads that take the same number of arguments."""
        found = refers_to(page.file, offset, [self.target])
        fits_another = any(bound_arguments(o.parameters, call) is not None for o in self.overloads)
        return "unknown" if found == "yes" and fits_another else found

    def question(self, page: Page, offset: int) -> ReferenceQuery:
        own, called = map(self.step.page.word_at, (self.new.own_name_at, self.new.named_at))
        return ReferenceQuery(page.word_at(offset), own, owner=called)


def changed_signature(step: Step) -> ChangedSignature | None:
    """Also for a parameter that was only renamed, which the calls that name it must follow."""
    if not step.is_intact or not (new := calls.signature_in(step.page.code, step.span)):
        return None
    old = calls.signature_in(
        step.earlier, Span(step.span.start, step.span.start + len(step.before))
    )
    if not old or old.start != new.start:
        return None
    renamed = {each.old[0]: each.new[0] for each in step.examples if each.is_rename}
    was = tuple(p._replace(name=renamed.get(p.name, p.name)) for p in old.parameters)
    change = ChangedSignature(step, was, old, new)
    has_renamed = was != old.parameters and calls.labelled(step.page.code, "a", "b")
    return change if change.changes_arguments or change.became_async or has_renamed else None


def mended_calls(change: ChangedSignature, steps: list[Step], page: Page) -> Iterator[NextEdit]:
    later = steps[: steps.index(change.step)]
    given = _given_so_far(change, later)
    for at in page.code.find(change.new.name)[:_MAX_CALLS]:
        page.code.pause()
        if not (call := calls.call_at(page.code, at)):
            continue
        found = list(_mended(change, page, at, call, given, later))
        if found and (truth := change.is_called_at(page, at, call)) != "no":
            question = change.question(page, at) if truth == "unknown" else None
            yield replace(found[0], question=question)


def missing_async(step: Step, page: Page) -> Iterator[NextEdit]:
    """An `await` that is new in a function needs that function to be `async`."""
    if step.is_intact and step.new.texts.count("await") > step.old.texts.count("await"):
        for at in page.code.find("await", step.span)[:1]:
            if edit := awaiting.making_async(page.code, at):
                yield NextEdit(page.change(edit), "signature", SURE)


def _mended(
    change: ChangedSignature,
    page: Page,
    offset: int,
    call: Call,
    given: dict[str, str],
    later: list[Step],
) -> Iterator[NextEdit]:
    new = change.new.parameters
    renamed = {each.old[0]: each.new[0] for each in change.step.examples if each.is_rename}
    for argument in call.arguments:
        if renamed.get(argument.label, "") in (each.name for each in new):
            edit = Edit(argument.span.start, argument.label, renamed[argument.label])
            yield NextEdit(page.change(edit), "signature", SURE)
    # A call whose arguments were put in another order looks like one that still waits for it.
    is_done = len(change.old) == len(new) and any(_changes(step, page, call) for step in later)
    is_due = change.changes_arguments and not call.spreads and not is_done
    if is_due and (mended := mended_arguments(page, call, change.old, change.new, given)):
        confidence = SURE if bound_arguments(new, call) is None else LIKELY
        yield NextEdit(page.change(mended[0]), "signature", confidence, placeholder=mended[1])
    if change.became_async and (awaited := awaiting.awaited(page.code, offset)):
        yield NextEdit(page.change(smallest(awaited)), "signature", SURE)


def _changes(step: Step, page: Page, call: Call) -> bool:
    return step.page is page and any(
        call.inside.start <= trace.span.end and trace.span.start <= call.inside.end
        for trace in step.traces
    )


def _given_so_far(change: ChangedSignature, later: list[Step]) -> dict[str, str]:
    """What the user has passed for each parameter since the change, the latest winning."""
    given: dict[str, str] = {}
    for step in reversed(later):
        code = step.page.code
        for at in code.find(change.new.name, step.span):
            call = calls.call_at(code, at)
            bound = (call and bound_arguments(change.new.parameters, call)) or {}
            given |= {name: each.value.of(code.text) for name, each in bound.items()}
    return given
